"""Short runs on a large corpus, from which the tuned recipe's rules were chosen.

    python benchmarks/recipe_grid.py all.en all.fr --out grid --tokens 3e6 \
        "" "d_model=384 d_ff=1024" "sampled_tokens=0"

Each variant changes some settings of `small`, and trains on so many target tokens on one thread.
Budgets are in tokens and times are of CPU, so several of these may run side by side. The scores
are of newstest2013, at beam 4 and with --raw. Every run that `--out` holds is listed at the end.
"""

import argparse
import json
import shutil
import time
import tomllib
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from measuring import print_table

from dragoman import ModelConfig, Translator, train
from dragoman.data.corpus import open_corpus
from dragoman.scoring.metrics import bleu
from dragoman.training.plan.tuned_recipe import batch_for_tokens

VALID = "wmt14:{}-{}:valid"
VOCABULARY = 8000  # unless a variant names another, so that it doesn't change with the budget


def config_of(variant: str, tokens: float) -> dict[str, Any]:
    settings = tomllib.loads("\n".join(variant.split()))
    seed = settings.pop("seed", 1)
    model = {name: value for name, value in settings.items() if name in asdict(ModelConfig())}
    training = {name: value for name, value in settings.items() if name not in model}
    batch = batch_for_tokens(tokens, ModelConfig(d_model=model.get("d_model", 256)))
    steps = round(tokens / training.setdefault("batch_tokens", batch))
    training |= {"validate_every": steps, "valid_pairs": 100}
    model.setdefault("vocab_size", VOCABULARY)
    return {"preset": "small", "steps": steps, "seed": seed, "model": model, "training": training}


def run(arguments: argparse.Namespace, variant: str, folder: Path) -> dict[str, Any]:
    name = VALID.format(*(path.suffix[1:] for path in arguments.corpus))
    times: list[float] = []
    shutil.rmtree(folder, ignore_errors=True)
    train(
        *arguments.corpus,
        out=folder,
        valid=name,
        config=config_of(variant, arguments.tokens),
        threads=1,
        device=arguments.device,
        quiet=True,
        on_step=lambda _: times.append(time.process_time()),
    )
    translator = Translator.load(folder, threads=1, device="cpu")
    sources, references = map(list, zip(*open_corpus(name, "valid").read(), strict=True))
    words = sum(len(reference.split()) for reference in references)
    return {
        "variant": variant or "The default",
        "tokens": arguments.tokens,
        "seconds": times[-2] - times[0],  # the last step has a validation
        "loss": -sum(translator.score(sources, references)) / words,
        "bleu": bleu(translator.translate(sources, raw=True), references)[0],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", metavar="FILE", nargs=2, type=Path)
    parser.add_argument("variants", metavar="SETTINGS", nargs="*")
    parser.add_argument("--tokens", type=float, default=3e6)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True)
    parser.add_argument("--device", default="cpu", help="to train on. A CPU translates")
    arguments = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    for variant in arguments.variants:
        folder = arguments.out / "-".join([f"{arguments.tokens:.0f}", *variant.split()])
        if not (result := folder / "result.json").exists():
            result.write_text(json.dumps(run(arguments, variant, folder)))

    results = [json.loads(path.read_text()) for path in arguments.out.glob("*/result.json")]
    formats = {"variant": "", "tokens": ",.0f", "seconds": ".0f", "loss": ".3f", "bleu": ".2f"}
    results.sort(key=lambda result: (result["tokens"], result["variant"]))
    rows = [[format(result[name], form) for name, form in formats.items()] for result in results]
    print_table(["Settings", "Target tokens", "CPU seconds", "Loss for a word", "BLEU"], rows)


if __name__ == "__main__":
    main()
