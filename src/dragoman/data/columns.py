"""Which two columns of a table hold the pair, judged by their headers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.text.languages import Languages, language_code, same_language

_SOURCE = {"source", "src", "original", "input", "text", "sentence"}
_TARGET = {"target", "tgt", "trg", "translation", "translated", "output", "reference"}
_FILLER = re.compile(r"^(text|sentence)[\s_-]+|[\s_-]+(text|sentence|translation)$")
_ROW_NUMBERS = {"id", "no"}  # Indonesian and Norwegian too, but less often


class Columns(NamedTuple):
    source: int
    target: int
    languages: Languages | None


def is_header(cells: Sequence[str], languages: Languages | None) -> bool:
    """Whether a cell is a name asked for, or two are names that such columns usually have."""
    labels = [_label(cell) for cell in cells]
    if languages and (
        _named(cells, languages) or {name.casefold() for name in languages} & {*labels}
    ):
        return True
    roles = _SOURCE | _TARGET
    return len({language_code(x) or x for x in labels if x in roles or language_code(x)}) > 1


def choose_columns(header: Sequence[str], languages: Languages | None, where: str) -> Columns:
    """By the names asked for, else by source and target, else the only two languages."""
    if languages and (named := _named(header, languages)):
        return Columns(*named, languages)
    labels = [_label(cell) for cell in header]
    sources = [i for i, label in enumerate(labels) if label in _SOURCE]
    targets = [i for i, label in enumerate(labels) if label in _TARGET]
    spoken = {i: code for i, label in enumerate(labels) if (code := language_code(label))}
    if len(spoken) > 2 or (sources and targets):
        spoken = {i: code for i, code in spoken.items() if labels[i] not in _ROW_NUMBERS}
    if len(spoken) == 2 and not languages:
        (source, source_code), (target, target_code) = spoken.items()
        return Columns(source, target, (source_code, target_code))
    if len(spoken) < 2 and len(sources) == len(targets) == 1:
        return Columns(sources[0], targets[0], languages)
    names = ", ".join(repr(cell.strip()[:30]) for cell in header[:20] if cell.strip())
    problem = "which two are the pair"
    if languages:
        problem = f"which is {languages[0]!r} and which is {languages[1]!r}"
    raise DragomanError(
        f"{where}: the columns are {names}, and it is unclear {problem}. "
        "Name the source's and the target's with --langs."
    )


def _label(cell: str) -> str:
    return _FILLER.sub("", cell[:100].strip().casefold())


def _named(cells: Sequence[str], languages: Languages) -> tuple[int, int] | None:
    def find(name: str) -> int | None:
        exact = [i for i, cell in enumerate(cells) if cell.strip().casefold() == name.casefold()]
        found = exact or [i for i, cell in enumerate(cells) if same_language(_label(cell), name)]
        return found[0] if len(found) == 1 else None

    source, target = map(find, languages)
    return None if source is None or target is None or source == target else (source, target)
