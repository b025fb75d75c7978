"""Arguments that several commands share. Each function adds its own to a command's parser."""

from argparse import ArgumentParser
from pathlib import Path


def model(parser: ArgumentParser, *, optional: bool = False) -> None:
    about = "A folder that `dragoman train` or `dragoman import` wrote."
    parser.add_argument(
        "model", metavar="MODEL", type=Path, nargs="?" if optional else None, help=about
    )


def corpus(parser: ArgumentParser) -> None:
    about = (
        "Two aligned files, one table (.tsv, .csv, .jsonl), or a data set such as multi30k:en-de."
    )
    parser.add_argument("corpus", metavar="CORPUS", nargs="*", help=about)
    about = "The languages, as in `--langs en de`. They also pick a table's columns."
    parser.add_argument("--langs", nargs=2, metavar=("SOURCE", "TARGET"), help=about)
    encoding(parser)


def encoding(parser: ArgumentParser) -> None:
    about = "Of text that has no byte-order mark. utf-8 by default."
    parser.add_argument("--encoding", metavar="NAME", default="utf-8", help=about)


def new_folder(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="A new or empty folder."
    )


def device(parser: ArgumentParser) -> None:
    about = "cpu, cuda or cuda:N. By default, a GPU if there is one."
    parser.add_argument("--device", default="auto", help=about)
    about = "CPU threads. By default, one for each core."
    parser.add_argument("--threads", metavar="N", type=int, help=about)


def engine(parser: ArgumentParser) -> None:
    about = "native is int8, on a CPU. torch is float32, and slower unless it is on a GPU."
    parser.add_argument("--engine", choices=("auto", "torch", "native"), default="auto", help=about)
    device(parser)


def search(parser: ArgumentParser) -> None:
    about = "Hypotheses that the search keeps, 4 by default. 1 is greedy."
    parser.add_argument("--beam", metavar="N", type=int, default=4, help=about)
    about = "The length penalty, 0.6 by default. A larger one favours longer output."
    parser.add_argument("--alpha", metavar="A", type=float, default=0.6, help=about)
    about = "The paper's decoder alone, with no sentence splitting."
    parser.add_argument("--raw", action="store_true", help=about)


def json(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--json", dest="as_json", action="store_true", help="Print one JSON object."
    )
