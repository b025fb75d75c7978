"""The Transformer beside an LSTM and a convolutional model, of like size and on the same batches.

    python benchmarks/recurrent.py                   # single captions, each model to its end
    python benchmarks/recurrent.py --tune            # the best of half, once and twice each rate
    python benchmarks/recurrent.py --join 6          # up to six captions as one sentence
    python benchmarks/recurrent.py --join 6 --cores  # tokens a second, by the number of cores
    python benchmarks/recurrent.py --corpus a.en a.fr --valid wmt14:en-fr --tokens 20e6
    python benchmarks/recurrent.py --tune --trial-tokens 1e6  # choose each rate from short runs

All train in float32 with Adam, in the same loop, and are compared by the source's length and by
cost. With no budget, each trains until validation stops improving. The same command again resumes.
"""

import argparse
import hashlib
import json
import math
import random
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

import torch
from convolutional import ConvS2S
from lstm import Lstm
from measuring import print_table, spread, training_records

from dragoman import DragomanError, Translator, train
from dragoman.data.corpus import Pair, open_corpus
from dragoman.model import devices
from dragoman.scoring.metrics import bleu, bleu_of
from dragoman.scoring.significance import paired_bootstrap
from dragoman.studies.scores_by_length import group_by_length
from dragoman.system.figures import figure_saver, new_figure
from dragoman.system.files import write_text
from dragoman.system.machine import available_cores
from dragoman.training.metrics import read_history

WARM_UP_STEPS = 100
VALID_PAIRS = 300  # at each validation. The baselines decode with no cache, so more would be slow
TIMED_STEPS, ROUNDS = 40, 3
CLASSES = {"Transformer": None, "LSTM": Lstm, "ConvS2S": ConvS2S}
RATES = {"Transformer": 0.0025, "LSTM": 0.002, "ConvS2S": 0.002}
"""For training to convergence. docs/reference/experiments.md says how they were chosen."""
TUNING_FACTORS = (1, 0.5, 2)


def joined(pairs: list[Pair], max_joined: int) -> list[Pair]:
    """Joins 1 to `max_joined` pairs into one, so that a word lies far from its translation."""
    rng, runs, start = random.Random(0), [], 0
    while start < len(pairs):
        run = pairs[start : start + rng.randint(1, max_joined)]
        runs.append((" ".join(source for source, _ in run), " ".join(target for _, target in run)))
        start += len(run)
    return runs


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:8]


def validations(folder: Path) -> list[dict]:
    return [record for record in read_history(folder) if "valid_loss" in record]


class Experiment:
    def __init__(self, arguments: argparse.Namespace):
        self.arguments, self.corpus, join = arguments, arguments.corpus, arguments.join
        corpus = open_corpus(arguments.corpus, "train")
        if not (arguments.valid or corpus.valid_name):
            raise DragomanError(f"{corpus.name} has no validation pairs. Name some with --valid.")
        if join > 1:  # otherwise the corpus need not fit in memory
            self.corpus = joined(corpus.read(), join)
        self.valid = joined(open_corpus(arguments.valid or arguments.corpus, "valid").read(), join)
        self.test = self.valid
        if arguments.test:
            self.test = joined(open_corpus(arguments.test, "test").read(), join)
        self.sources, self.references = zip(*self.test, strict=True)

        self.budget = {"epochs": arguments.epochs}
        if arguments.tokens:
            self.budget = {"steps": self.steps_for(arguments.tokens)}
        self.device = devices.choose_device(arguments.device, None)
        study = digest(arguments.corpus, self.valid, self.budget, self.config(0))
        self.out = arguments.out / f"join-{join}-{study}"
        self.out.mkdir(parents=True, exist_ok=True)

    def steps_for(self, tokens: float) -> int:
        return math.ceil(tokens / self.arguments.batch_tokens)

    def config(self, rate: float) -> dict:
        training = {
            "optimizer": "adam",
            "adam_rate": rate,
            "weight_decay": 0,
            "r_drop": 0,
            "clip_norm": 1,
            "warmup_steps": WARM_UP_STEPS,
            "batch_tokens": self.arguments.batch_tokens,
            "precision": "float32",
            "compile": False,
            "valid_pairs": VALID_PAIRS,
        }
        # A large corpus would give these to the Transformer alone.
        training |= {"embedding_decay": 0, "sampled_tokens": 0}
        model = {"vocab_size": self.arguments.vocabulary, "init": "small"}
        return {"preset": self.arguments.preset, "model": model, "training": training}

    def train(self, kind: str, rate: float, folder: Path, **options: object) -> None:
        options |= {"model": CLASSES[kind], "config": self.config(rate), "quiet": True}
        train(self.corpus, out=folder, device=self.arguments.device, **options)

    def trained(self, kind: str, rate: float) -> Path:
        folder = self.out / f"{kind}-{rate:g}"
        self.train(kind, rate, folder, valid=self.valid, **self.budget)
        return folder

    def loss_with(self, kind: str, rate: float) -> float:
        """The lowest validation loss of a whole run, or with --trial-tokens, of a short one."""
        if tokens := self.arguments.trial_tokens:
            folder = self.out / f"{kind}-{rate:g}-trial-{tokens:.0f}"
            self.train(kind, rate, folder, valid=self.valid, steps=self.steps_for(tokens))
        else:
            folder = self.trained(kind, rate)
        return min(record["valid_loss"] for record in validations(folder))

    def result(self, kind: str) -> dict:
        tuning = self.arguments.tune, self.arguments.trial_tokens
        name = f"{kind}-{digest(self.test, *tuning)}.json"
        if not (path := self.out / name).exists():
            write_text(path, json.dumps(self.run(kind)))
        run = json.loads(path.read_bytes())
        print(f"{kind}, validation loss by learning rate: {run['losses']}", flush=True)
        return run

    def run(self, kind: str) -> dict:
        """The result of the rate with the lowest validation loss."""
        rates = [
            factor * RATES[kind] for factor in (TUNING_FACTORS if self.arguments.tune else [1])
        ]
        losses = {rate: self.loss_with(kind, rate) for rate in rates}
        rate = min(rates, key=losses.__getitem__)
        folder = self.trained(kind, rate)
        translator = Translator.load(
            folder, model=CLASSES[kind], engine="torch", device=self.arguments.device
        )
        history = validations(folder)
        return {
            "parameters": sum(weight.numel() for weight in translator.module.parameters()),
            "rate": rate,
            "losses": losses,
            "translations": translator.translate(self.sources, raw=True),
            # At each validation:
            "tokens": [record["tokens"] for record in history],
            "epochs": [record["epoch"] for record in history],
            "curve": [record["valid_bleu"] for record in history],
        }

    def tokens_a_second(self, kind: str, threads: int | None = None) -> float:
        """Of a short run of its own, so that the long ones may share a machine, or have another."""
        # Only the steps are timed, and validating an untrained LSTM would take far longer.
        valid = [min(self.valid, key=lambda pair: len(pair[0]))]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            self.train(kind, RATES[kind], folder, threads=threads, steps=TIMED_STEPS, valid=valid)
            return statistics.median(r["tokens_per_second"] for r in training_records(folder))

    def compare(self) -> None:
        runs = {kind: self.result(kind) for kind in self.arguments.models}
        print()
        self.compare_by_cost(runs)
        self.compare_by_length(runs)
        print(f"The figures are in {self.out}.")

    def compare_by_cost(self, runs: dict[str, dict]) -> None:
        """As in the paper's Table 2, cost is the time of training, times the device's capacity."""
        capacity = devices.matrix_rate(self.device, torch.float32)
        first = next(iter(runs.values()))
        rows, speeds = [], {kind: self.tokens_a_second(kind) for kind in runs}
        for kind, run in runs.items():
            translations, tokens = run["translations"], run["tokens"][-1]
            seconds = tokens / speeds[kind]
            p = paired_bootstrap(first["translations"], translations, self.references)
            rows.append(
                [
                    *(kind, f"{run['parameters']:,}", f"{run['rate']:g}", f"{tokens:,}"),
                    *(f"{run['epochs'][-1]:.1f}", f"{seconds / 60:.1f}"),
                    f"{seconds * capacity:.1e}",
                    f"{bleu(translations, self.references)[0]:.1f}",
                    "" if run is first else f"{p:.3f}",
                ]
            )
        machine = devices.describe(self.device, torch.float32)
        print(f"{machine}: {capacity:.1e} operations a second\n")
        header = ["", "Parameters", "Learning rate", "Target tokens", "Epochs", "Minutes"]
        print_table([*header, "Cost in FLOPs", "BLEU", "p, against the first"], rows)

        with figure_saver(self.out / "cost.png") as save:
            figure = new_figure(5, 3.4)
            axes = figure.subplots()
            for kind, run in runs.items():
                costs = [tokens / speeds[kind] * capacity for tokens in run["tokens"]]
                axes.semilogx(costs, run["curve"], ".-", label=kind)
            axes.set(xlabel="Training cost in FLOPs", ylabel="BLEU", ylim=0)
            axes.legend(loc="lower right")
            save(figure)

    def compare_by_length(self, runs: dict[str, dict]) -> None:
        groups = group_by_length(self.sources)
        by_length = {
            kind: [bleu_of(group.pairs, run["translations"], self.references) for group in groups]
            for kind, run in runs.items()
        }
        lengths = [group.name for group in groups]
        rows = [[kind, *(f"{score:.1f}" for score in by_length[kind])] for kind in runs]
        rows.append(["Sentences", *(f"{len(group.pairs):,}" for group in groups)])
        print_table(["BLEU, by words in the source", *lengths], rows)

        with figure_saver(self.out / "recurrent.png") as save:
            figure = new_figure(9, 3.4)
            learning, length = figure.subplots(1, 2, sharey=True)
            for kind, run in runs.items():
                learning.plot(run["epochs"], run["curve"], ".-", label=kind)
                length.plot(lengths, by_length[kind], "o-")
            learning.set(xlabel="Epochs", ylabel="BLEU", xlim=0, ylim=0)
            length.set(xlabel="Words in the source, at the end")
            learning.legend(loc="lower right")
            save(figure)

    def time(self) -> None:
        kinds = self.arguments.models
        counts = sorted({1, max(1, available_cores() // 2), available_cores()})
        speeds = {(kind, count): [] for kind in kinds for count in counts}
        for _ in range(ROUNDS):
            for (kind, count), samples in speeds.items():
                samples.append(self.tokens_a_second(kind, count))
        rows = [[kind, *(spread(speeds[kind, n], ",.0f") for n in counts)] for kind in kinds]
        print_table(["Target tokens a second, by cores", *map(str, counts)], rows)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--corpus", nargs="+", default=["multi30k:en-de"])
    parser.add_argument("--valid", nargs="+", help="by default, the data set's own")
    parser.add_argument("--test", nargs="+", help="the pairs to compare on; by default, --valid")
    parser.add_argument("--models", nargs="+", choices=CLASSES, default=list(CLASSES))
    parser.add_argument("--join", type=int, default=1, help="the most pairs in a sentence")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--epochs", type=float)
    budget.add_argument("--tokens", type=float, help="target tokens for each run")
    parser.add_argument("--preset", choices=["tiny", "small"], default="tiny")
    parser.add_argument("--vocabulary", type=int, default=4000)
    parser.add_argument("--batch-tokens", type=int, default=700)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--trial-tokens", type=float, help="for each rate that --tune tries")
    parser.add_argument("--cores", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("build/recurrent"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    experiment = Experiment(arguments)
    if arguments.cores:
        experiment.time()
    else:
        experiment.compare()


if __name__ == "__main__":
    try:
        main()
    except DragomanError as error:
        sys.exit(f"error: {error}")
