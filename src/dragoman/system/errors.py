"""What dragoman raises and warns of when the fault is in its input, not in itself."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

_LONGEST_OPENING = 40  # characters


class DragomanError(Exception):
    """A problem that the user can mend. The message is one line: what, where, and what to do."""


class Diverged(DragomanError):
    """Training's loss stopped being a number."""


class DragomanWarning(UserWarning):
    """Work goes on, but the result may not be what the user expects."""


collected_warnings = ContextVar[list[str] | None]("collected_warnings", default=None)
"""A list that takes the warnings of this context, in place of Python's `warnings`."""


def warn(message: str) -> None:
    if (collected := collected_warnings.get()) is None:
        warnings.warn(message, DragomanWarning, stacklevel=2)
    else:
        collected.append(message)


@contextmanager
def quietly() -> Iterator[None]:
    """Without warnings, for a file that is read a second time."""
    token = collected_warnings.set([])
    try:
        yield
    finally:
        collected_warnings.reset(token)


def opening(text: str) -> str:
    """As much of a text as a message needs to name it."""
    text = text.strip()
    return text if len(text) <= _LONGEST_OPENING else f"{text[:_LONGEST_OPENING]}…"


def warn_of(texts: Sequence[str], what: str) -> None:
    """One warning for all the texts, which quotes the first."""
    if texts:
        others = f" and {len(texts) - 1:,} more" if len(texts) > 1 else ""
        warn(f"{opening(texts[0])!r}{others}: {what}.")


def tell(message: str) -> None:
    print(" ".join(message.splitlines()), file=sys.stderr, flush=True)


@contextmanager
def warnings_as_lines(*, once: bool = False) -> Iterator[None]:
    """As a command shows them, with no file name or source line."""
    show = cache(tell) if once else tell
    with warnings.catch_warnings():
        warnings.simplefilter("always", DragomanWarning)
        warnings.showwarning = lambda message, *_, **__: show(f"warning: {message}")
        yield


def counted(number: int, noun: str) -> str:
    """'1 line' or '29,000 lines', for messages."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
