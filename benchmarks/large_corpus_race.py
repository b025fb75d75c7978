"""What dragoman, Marian or eole learns from a large English-French corpus, for its time.

    python benchmarks/large_corpus_race.py fifth.en fifth.fr dragoman --tokens 6e6 --out race/ours
    python benchmarks/large_corpus_race.py fifth.en fifth.fr eole --tokens 6e6 --out race/eole

Each is one whole run on about so many target tokens, from raw text to the saved model. It runs on
one thread and its time is of CPU, so several may run side by side. All have the shape of `small`,
and are scored on newstest2014 at beam 4, with no checks.
"""

import argparse
import os
import warnings
from dataclasses import replace
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # which is read on importing

from training_toolkits import Dragoman, Eole, Marian, TrainingJob

from dragoman import train
from dragoman.data.corpus import open_corpus
from dragoman.scoring.metrics import bleu
from dragoman.training.metrics import read_history
from dragoman.training.plan.presets import TUNED_PRESETS
from dragoman.training.plan.tuned_recipe import batch_for_tokens

NEWS, BEAM = "wmt14:en-fr", 4
MODEL = replace(TUNED_PRESETS["small"], vocab_size=8000, dropout=0.0)

# Marian's and eole's settings follow those of their race on Multi30k, at twice the width.
SENTENCES, TOKENS_PER_SENTENCE, MOST_WORDS = 40, 38, 60
RATE, WARM_UP_SHARE = 0.002, 0.1


def cpu_seconds() -> float:
    return sum(os.times()[:4])  # with those of the processes that have ended


def train_dragoman(corpus: list[Path], tokens: float, folder: Path) -> int:
    """Returns the target tokens that it really trained on."""
    steps = round(tokens / batch_for_tokens(tokens, MODEL))
    train(*corpus, out=folder / "model", steps=steps, threads=1, device="cpu", quiet=True)
    return read_history(folder / "model")[-1]["tokens"]


def train_peer(peer: Eole | Marian, corpus: list[Path], tokens: float, folder: Path) -> int:
    pairs = open_corpus(corpus, "train").read()
    pairs = [pair for pair in pairs if all(side.count(" ") < MOST_WORDS for side in pair)]
    steps = round(tokens / TOKENS_PER_SENTENCE / SENTENCES)
    warmup = round(WARM_UP_SHARE * steps)
    if isinstance(peer, Eole):
        options = {"max_grad_norm": 1, "param_init_method": "normal", "param_init": 0.03}
        job = TrainingJob(MODEL, SENTENCES, steps, RATE, warmup, options)
    else:
        options = {"clip-norm": 1, "exponential-smoothing": 0.005, "lr-decay-inv-sqrt": [warmup]}
        job = TrainingJob(replace(MODEL, bias=True), SENTENCES, steps, RATE, warmup, options)
    return peer.train(job, folder, pairs).progress[-1][2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", metavar="FILE", nargs=2, type=Path)
    parser.add_argument("toolkit", choices=["dragoman", "Marian", "eole"])
    parser.add_argument("--tokens", type=float, required=True)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True)
    parser.add_argument("--environments", type=Path, default=Path("build/peers"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    arguments.out.mkdir(parents=True)

    if arguments.toolkit == "dragoman":
        toolkit, started = Dragoman(), cpu_seconds()
        tokens = train_dragoman(arguments.corpus, arguments.tokens, arguments.out)
    else:
        toolkit = {"Marian": Marian, "eole": Eole}[arguments.toolkit](arguments.environments)
        toolkit.install()
        started = cpu_seconds()
        tokens = train_peer(toolkit, arguments.corpus, arguments.tokens, arguments.out)
    minutes = (cpu_seconds() - started) / 60
    print(f"{toolkit.name}: {tokens:,} target tokens in {minutes:.1f} minutes", flush=True)

    sources, references = zip(*open_corpus(NEWS, "test").read(), strict=True)
    score, _ = bleu(toolkit.translate(arguments.out, sources, BEAM), references)
    print(f"{score:.1f} BLEU")


if __name__ == "__main__":
    main()
