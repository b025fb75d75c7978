"""Translate a file, a pipe or what you type: one line out for each line in."""

import io
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import cast

import dragoman
from dragoman.cli import options
from dragoman.errors import DragomanError, warn
from dragoman.files import atomically
from dragoman.text.languages import file_language, same_language
from dragoman.text.lines import read_blocks, read_file_blocks


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    options.model(parser)
    add("file", metavar="FILE", type=Path, nargs="?", help="The text. By default, standard input.")
    about = "Write here, not to standard output. The file appears only when it is whole."
    add("--out", metavar="FILE", type=Path, help=about)
    about = "Print this many translations a line, each as line number, score and text, with tabs."
    add("--nbest", metavar="N", type=int, help=about)
    options.search(parser)
    options.encoding(parser)
    options.engine(parser)


def run(args: Namespace) -> None:
    file = None if args.file == Path("-") else args.file
    out, nbest, encoding = args.out, args.nbest, args.encoding
    if out and _is_the_input(out, file):
        raise DragomanError(f"--out {out} is the input file. Name another, so that it is kept.")
    translator = dragoman.Translator.load(
        args.model, device=args.device, threads=args.threads, engine=args.engine
    )
    languages = translator.languages
    tag = file_language(file) if file else None
    if tag and languages and not same_language(tag, languages[0]):
        warn(f"{file} is tagged {tag}, but the model translates from {languages[0]}.")

    if file:
        blocks = read_file_blocks(file, encoding)
    elif sys.stdin.isatty():
        blocks = _prompted(languages[0] if languages else "")
    else:
        blocks = read_blocks(cast(io.BufferedIOBase, sys.stdin.buffer), "standard input", encoding)
    with ExitStack() as stack:
        output = sys.stdout
        if out:
            partial = stack.enter_context(atomically(out))
            output = stack.enter_context(partial.open("w", encoding="utf-8"))
        done = 0
        for lines in blocks:
            count = 1 if nbest is None else nbest
            for best in translator.nbest(
                lines, count, beam=args.beam, alpha=args.alpha, raw=args.raw
            ):
                done += 1
                for one in best:
                    print(
                        f"{done}\t{one.score:.4f}\t{one.text}" if nbest else one.text, file=output
                    )
            output.flush()


def _is_the_input(out: Path, file: Path | None) -> bool:
    try:
        source = file.stat() if file else os.fstat(sys.stdin.fileno())
        return out.is_file() and os.path.samestat(out.stat(), source)
    except OSError:
        return False  # reading will say what is wrong


def _prompted(language: str) -> Iterator[list[str]]:
    print("Type a sentence and press Enter. Ctrl-D ends.", file=sys.stderr)
    prompt = f"{language}> "
    cast(io.TextIOWrapper, sys.stdin).reconfigure(errors="replace")  # a half-erased character
    with suppress(ImportError):
        import readline  # noqa: F401  (it gives `input` editing and history)
    with suppress(EOFError):
        while True:
            if not sys.stdout.isatty():  # `input` would put its prompt among the results
                print(prompt, end="", file=sys.stderr, flush=True)
            yield [input(prompt if sys.stdout.isatty() else "")]
    print(file=sys.stderr)
