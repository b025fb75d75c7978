"""All that there is to try on a machine with a GPU and no network, in two runs of ten minutes.

    python benchmarks/gpu_suite.py benchmarks  # training, translating, 1 to 16 cores, the GPU tests
    python benchmarks/gpu_suite.py europarl    # trains for three minutes, and scores newstest2014

Each first installs dragoman into build/, with the kit that `gpu_kit.py` has packed, so this file
imports only the standard library. Each part has a time limit and writes a log as it goes, and the
next part runs whatever became of it. --cpu runs a toy form of every part without a GPU. Linux only.
"""

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
KIT, TEXTS, LANGUAGES = ROOT / "build/gpu-kit", "texts.tar.bz2", ("en", "fr")
PYTHON = shlex.quote(sys.executable)

SECONDS = 585  # which leaves a little of the ten minutes for starting and ending
SAMPLE_PAIRS = 80_000  # enough for a vocabulary of the paper's size, and soon prepared
TOY_PAIRS = {"train": 1000, "valid": 10, "test": 10}
TOY_TRAINING = "--preset tiny --steps 20 --device cpu"

# No trained model fits in the kit, and one with random weights would never end a sentence. So two
# are trained for a minute. The smaller is for the cores, of which each needs many sentences.
BRIEF_TRAINING = """
preset = "small"
training = {batch_tokens = 4000, valid_pairs = 100}
[model]
"""
CONFIGS = {
    "small.toml": BRIEF_TRAINING + "vocab_size = 8000",
    "base-sized.toml": BRIEF_TRAINING
    + "vocab_size = 37_000\nd_model = 512\nd_ff = 2048\nheads = 8\n"
    + "encoder_layers = 6\ndecoder_layers = 6",
}


class Part(NamedTuple):
    name: str
    seconds: float  # kept for it. It also gets whatever the parts before it have left over
    command: str  # for the shell, in the folder that has the texts


def script(name: str) -> str:
    return f"{PYTHON} {shlex.quote(str(ROOT / 'benchmarks' / name))}"


def train(out: str, options: str) -> str:
    corpus = "train.en train.fr --valid valid.en valid.fr"
    return f"{PYTHON} -m dragoman train {corpus} --out {out} {options}"


def installation(kit: Path) -> Part:
    pip = f"{PYTHON} -m pip install --quiet --no-index --no-deps --no-build-isolation --target"
    wheels = shlex.join(map(str, kit.glob("*.whl")))
    # Training's kernels are for a CPU. CMake does not look for nanobind on Python's path.
    build = 'nanobind_ROOT="$PWD/packages/nanobind/cmake" SKBUILD_CMAKE_DEFINE=WITHOUT_TRAINING=ON'
    steps = [
        f"{pip} packages --no-compile {wheels}",
        f"{build} {pip} built {shlex.quote(str(ROOT))}",
        f"{PYTHON} -m dragoman info",
        f"{PYTHON} -c 'import dragoman._engine'",  # pip succeeds even if that was not built
    ]
    return Part("install", 70, " && ".join(steps))


def benchmark_parts(is_toy: bool) -> list[Part]:
    """Those that compile come last, to get the time that is left over."""
    files = [path for path in ROOT.glob("tests/**/test_*.py") if b"mark.gpu" in path.read_bytes()]
    tests = f"{PYTHON} -m pytest -m gpu --verbose {shlex.join(map(str, files))}"
    training = f"{script('gpu.py')} train.en train.fr --rounds 3"
    translating = f"{script('gpu_translation.py')} base-sized test.en test.fr"
    cores = f"{script('cores.py')} small test.en --lines 1000 --rounds 1"
    if is_toy:
        models = f"{train('small', TOY_TRAINING)} && cp -r small base-sized"
        training += " --steps 2 --batch-tokens 500 --small --device cpu"
        translating += " --batches 5 --device cpu"
    else:
        on_gpu = "--minutes 0.9 --device cuda --config"
        base_sized = train("base-sized", f"{on_gpu} base-sized.toml")
        # The engine can be timed even if training on the GPU is broken.
        on_cpu = train("small", "--minutes 0.5 --device cpu --config small.toml")
        small = f"{train('small', f'{on_gpu} small.toml')} || (rm -rf small; {on_cpu})"
        models = f"({small}) & {base_sized}; status=$?; wait $! && exit $status"
        training += " --steps 20"
        tests += " --numprocesses 4"
    return [
        Part("models", 75, models),
        Part("translating", 80, translating),
        Part("cores", 80, cores),
        Part("training", 180, training),
        Part("tests", 90, tests),
    ]


def europarl_parts(is_toy: bool) -> list[Part]:
    options = TOY_TRAINING if is_toy else "--minutes 3 --device cuda"
    scoring = f"{PYTHON} -m dragoman evaluate model test.en test.fr --by-length"
    return [
        Part("training", 240, train("model", options)),
        Part("scoring", 90, f"{scoring} --device {'cpu' if is_toy else 'cuda'}"),
    ]


def unpack_texts(archive: Path, folder: Path, most_pairs: Mapping[str, int]) -> None:
    with tarfile.open(archive, "r:bz2") as members:
        for member in members:
            path = folder / Path(member.name).name
            lines = islice(members.extractfile(member), most_pairs.get(path.stem))
            path.write_bytes(b"".join(lines))


def run_part(part: Part, seconds: float, folder: Path, log: Path) -> str:
    """Returns what became of it. No process that it has started outlives it."""
    # If the build fails, the source still serves every part that needs no engine.
    path = os.pathsep.join(map(str, [folder / "built", folder / "packages", ROOT / "src"]))
    variables = os.environ | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1", "HF_HUB_OFFLINE": "1"}
    with log.open("w", encoding="utf-8") as file:
        print(f"$ {part.command}\n", file=file, flush=True)
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        process = subprocess.Popen(
            part.command, shell=True, cwd=folder, env=variables, process_group=0, **streams
        )
    try:
        status = process.wait(seconds)
        return f"failed with status {status}" if status else "passed"
    except subprocess.TimeoutExpired:
        return "ran out of time"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run_parts(parts: Sequence[Part], deadline: float, folder: Path, out: Path) -> bool:
    """Whether all have passed. `deadline` is on the monotonic clock."""
    outcomes = []
    with (out / "summary.txt").open("w", encoding="utf-8") as summary:
        for number, part in enumerate(parts):
            started = time.monotonic()
            limit = deadline - started - sum(later.seconds for later in parts[number + 1 :])
            outcomes.append(run_part(part, limit, folder, out / f"{part.name}.log"))
            line = (
                f"{part.name}: {outcomes[-1]}, in {time.monotonic() - started:.0f} of {limit:.0f} s"
            )
            for file in (summary, sys.stdout):
                print(line, file=file, flush=True)
    return set(outcomes) == {"passed"}


def main() -> None:
    started = time.monotonic()
    suites = {"benchmarks": benchmark_parts, "europarl": europarl_parts}
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--out", type=Path, help="for the logs; by default, build/gpu-SUITE/logs")
    parser.add_argument("--kit", type=Path, default=KIT)
    parser.add_argument("--skip", nargs="+", default=[], metavar="PART", help="for more time")
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_args()
    kit = arguments.kit.resolve()
    if not (kit / TEXTS).is_file():
        sys.exit(f"error: {kit} is no kit. Pack one with benchmarks/gpu_kit.py, and copy it there.")
    parts = [installation(kit), *suites[arguments.suite](arguments.cpu)]
    if not set(arguments.skip) <= set(names := [part.name for part in parts]):
        sys.exit(f"error: --skip takes some of {', '.join(names)}.")

    folder = ROOT / f"build/gpu-{arguments.suite}/work"
    out = arguments.out or folder.with_name("logs")
    shutil.rmtree(folder, ignore_errors=True)  # so that nothing is left of older source
    folder.mkdir(parents=True)
    out.mkdir(parents=True, exist_ok=True)
    sample = {"train": SAMPLE_PAIRS} if arguments.suite == "benchmarks" else {}
    unpack_texts(kit / TEXTS, folder, TOY_PAIRS if arguments.cpu else sample)
    for name, text in CONFIGS.items():
        (folder / name).write_text(text, "utf-8")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # which ends the running part too
    parts = [part for part in parts if part.name not in arguments.skip]
    have_passed = run_parts(parts, started + SECONDS, folder, out)
    print(f"The logs are in {out}.")
    sys.exit(not have_passed)


if __name__ == "__main__":
    main()
