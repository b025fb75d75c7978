"""Packs what `gpu_suite.py` needs on a machine with a GPU and no network. This needs a network.

    python benchmarks/gpu_kit.py europarl.en europarl.fr

The kit has a random part of that English-French corpus, newstest2013 and newstest2014, and wheels
of the packages that a machine for PyTorch is unlikely to have. With the repository, it is under
64 MiB. docs/guides/scale.md lists what the machine itself must have.
"""

import argparse
import io
import random
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from gpu_suite import KIT, LANGUAGES, ROOT, TEXTS

from dragoman import DragomanError
from dragoman.data.corpus import Pair, open_corpus
from dragoman.system.files import atomic_folder, atomic_write

PACKAGES = (
    *("babel", "langcodes", "markdown-it-py", "mdit-py-plugins", "platformdirs", "py3langid"),
    *("rapidfuzz", "ruamel.yaml", "sentencex", "webencodings", "wordfreq"),
    *("nanobind", "scikit-build-core"),  # to build the engine
)
PLATFORMS = ("manylinux_2_28_x86_64", "manylinux2014_x86_64")
PAIRS = 580_000  # of Europarl, so many take 44 MB
KEPT_FILES = {
    "wordfreq/data": [f"small_{language}.msgpack.gz" for language in LANGUAGES],
    "babel/locale-data": [f"{name}.dat" for name in (*LANGUAGES, "root", "en_US", "zh", "zh_Hans")],
}
"""These folders of two wheels have 68 MB for other languages, which are left out."""


def download_wheels(folder: Path, python_version: str) -> None:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
    command += ["--constraint", ROOT / "requirements-dev.txt", "--only-binary", ":all:"]
    command += ["--python-version", python_version, *(f"--platform={name}" for name in PLATFORMS)]
    if subprocess.run([*command, *PACKAGES]).returncode:
        raise DragomanError(f"pip could not download the wheels for Python {python_version}.")


def drop_other_languages(wheel: Path) -> None:
    with (
        atomic_write(wheel) as partial,
        zipfile.ZipFile(wheel) as whole,
        zipfile.ZipFile(partial, "w") as part,
    ):
        for entry in whole.infolist():
            folder, _, name = entry.filename.rpartition("/")
            if name in KEPT_FILES.get(folder, [name]):
                part.writestr(entry, whole.read(entry))


def random_part(source: Path, target: Path, count: int) -> list[Pair]:
    """In random order, so that its first pairs are a random part too. A reservoir sample."""
    rng, chosen = random.Random(0), []
    for number, pair in enumerate(open_corpus([source, target], "train").rows):
        if number < count:
            chosen.append(pair)
        elif (place := rng.randrange(number + 1)) < count:
            chosen[place] = pair
    rng.shuffle(chosen)
    return chosen


def write_texts(path: Path, splits: dict[str, list[Pair]]) -> None:
    with tarfile.open(path, "w:bz2") as archive:
        for split, pairs in splits.items():
            for side, language in enumerate(LANGUAGES):
                text = "".join(f"{pair[side]}\n" for pair in pairs).encode()
                member = tarfile.TarInfo(f"{split}.{language}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text))


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("english", type=Path)
    parser.add_argument("french", type=Path)
    parser.add_argument("--pairs", type=int, default=PAIRS)
    parser.add_argument("--python-version", default="3.12", help="of the machine with the GPU")
    parser.add_argument("--out", type=Path, default=KIT, help="a new or empty folder")
    arguments = parser.parse_args()

    with atomic_folder(arguments.out) as folder:
        splits = {split: open_corpus(["wmt14:en-fr"], split).read() for split in ("valid", "test")}
        splits["train"] = random_part(arguments.english, arguments.french, arguments.pairs)
        write_texts(folder / TEXTS, splits)
        download_wheels(folder, arguments.python_version)
        for wheel in list(folder.glob("*.whl")):
            drop_other_languages(wheel)
    size = sum(path.stat().st_size for path in arguments.out.iterdir())
    print(f"{arguments.out} has {len(splits['train']):,} pairs, and takes {size / 2**20:.0f} MiB.")


if __name__ == "__main__":
    try:
        main()
    except DragomanError as error:
        sys.exit(f"error: {error}")
