import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, cast

from cyclopts import Parameter

import dragoman
from dragoman.cli.options import Alpha, Beam, Device, Encoding, Engine, Model, Raw, Threads
from dragoman.errors import DragomanError, warn
from dragoman.files import atomically
from dragoman.text.languages import file_language, same_language
from dragoman.text.lines import read_blocks, read_file_blocks


def translate(
    model: Model,
    file: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    out: Path | None = None,
    beam: Beam = 4,
    alpha: Alpha = 0.6,
    nbest: int | None = None,
    raw: Raw = False,
    encoding: Encoding = "utf-8",
    engine: Engine = "auto",
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Translate a file, a pipe or what you type: one line out for each line in.

    Args:
        file: The text. By default, standard input.
        out: Write here, not to standard output. The file appears only when it is whole.
        nbest: Print this many translations a line, each as line number, score and text, with tabs.
    """
    file = None if file == Path("-") else file
    if out and _is_the_input(out, file):
        raise DragomanError(f"--out {out} is the input file. Name another, so that it is kept.")
    translator = dragoman.Translator.load(model, device=device, threads=threads, engine=engine)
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
            for best in translator.nbest(lines, count, beam=beam, alpha=alpha, raw=raw):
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
