"""What dragoman raises and warns of when the fault is in its input, not in itself."""

import warnings


class DragomanError(Exception):
    """A problem that the user can mend. The message is one line: what, where, and what to do."""


class DragomanWarning(UserWarning):
    """Work goes on, but the result may not be what the user expects."""


def warn(message: str) -> None:
    warnings.warn(message, DragomanWarning, stacklevel=2)


def counted(number: int, noun: str) -> str:
    """'1 line' or '29,000 lines', for messages."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
