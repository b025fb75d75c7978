"""The command line. A command imports what it needs when it runs, so `--help` is instant."""

import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from dragoman.cli.evaluate import evaluate
from dragoman.cli.export import export
from dragoman.cli.importing import import_
from dragoman.cli.info import info
from dragoman.cli.score import score
from dragoman.cli.train import train
from dragoman.cli.translate import translate
from dragoman.errors import DragomanError, tell, warnings_as_lines


def _version() -> str:
    from importlib.metadata import version

    return version("dragoman")


app = App(
    name="dragoman",
    help="Train a Transformer on parallel text or import one, and translate with it.",
    version=_version,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
app.command(train, sort_key=1)
app.command(translate, sort_key=2)
app.command(evaluate, sort_key=3)
app.command(score, sort_key=4)
app.command(info, sort_key=5)
app.command(import_, name="import", sort_key=6)
app.command(export, sort_key=7)


def main(arguments: Sequence[str] | None = None) -> None:
    """Whatever the user can mend ends in one line on standard error, never in a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Whatever the locale, no translation is lost.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings_as_lines():
            app(arguments, exit_on_error=False, print_error=False)
            sys.stdout.flush()
    except CycloptsError as error:
        _fail(f"{error} See dragoman {' '.join([*(error.command_chain or ()), '--help'])}.", 2)
    except DragomanError as error:
        _fail(str(error))
    except OSError as error:
        # Python would otherwise try again, and complain, as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            sys.exit(141)  # the reader has had enough, as `head` does
        _fail(f"{error.filename or 'input or output'}: {error.strerror or error}.")
    except KeyboardInterrupt:
        sys.exit(130)


def _fail(message: str, status: int = 1) -> NoReturn:
    tell(f"error: {message}")
    sys.exit(status)
