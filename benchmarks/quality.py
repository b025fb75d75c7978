"""Train on Multi30k English→German as a user would, and score test2016 at beam 4.

python benchmarks/quality.py 2-epochs 6-epochs recipe
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CORPUS = "multi30k:en-de"
COMMAND = [sys.executable, "-m", "dragoman"]
RECIPE = str(Path(__file__).parent.parent / "recipes/multi30k.toml")
RUNS = {
    "2-epochs": ["--epochs", "2"],
    "6-epochs": ["--epochs", "6"],
    "recipe": ["--config", RECIPE],
    "short-recipe": ["--config", RECIPE, "--epochs", "10"],
}


def measure(name: str, folder: Path) -> str:
    started = time.monotonic()
    process = subprocess.Popen([*COMMAND, "train", CORPUS, "--out", str(folder), *RUNS[name]])
    _, status, usage = os.wait4(process.pid, 0)
    minutes = (time.monotonic() - started) / 60
    if status:
        sys.exit(f"{name}: training failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    evaluate = [*COMMAND, "evaluate", str(folder), CORPUS, "--json", "--lowercase-bleu"]
    scores = json.loads(subprocess.run(evaluate, check=True, stdout=subprocess.PIPE).stdout)
    with (folder / "metrics.jsonl").open(encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    speed = statistics.median(r["tokens_per_second"] for r in records if "loss" in r)
    return (
        f"| {name} | {scores['bleu']:.1f} | {scores['chrf']:.1f} | {scores['lowercase_bleu']:.1f} "
        f"| {minutes:.1f} | {speed:,.0f} | {peak / 1e9:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", choices=RUNS)
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the models")
    arguments = parser.parse_args()
    if arguments.keep and any((arguments.keep / name).exists() for name in arguments.runs):
        parser.error("--keep already holds such a run, and resuming it would falsify the time")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(name, Path(arguments.keep or scratch, name)) for name in arguments.runs]
    print(
        "| Run | BLEU | chrF | Lower-cased, tokenised BLEU | Minutes | Tokens a second | Peak GB |"
    )
    print("|---|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
