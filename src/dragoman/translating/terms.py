"""A user's own words: a glossary of terms, and a memory of whole translations."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from dragoman.errors import DragomanError, warn_of
from dragoman.files import StrPath
from dragoman.text.languages import Languages
from dragoman.text.sentences import unit_spans

Pairs = StrPath | Mapping[str, str]

MAX_TERM = 200  # characters


def _read(pairs: Pairs | None, languages: Languages | None, encoding: str) -> list[tuple[str, str]]:
    if pairs is None or isinstance(pairs, Mapping):
        given = (pairs or {}).items()
        return [(a.strip(), b.strip()) for a, b in given if a.strip() and b.strip()]

    from dragoman.data.corpus import open_corpus

    return open_corpus([Path(pairs)], "test", None, encoding, languages).read()


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


class Memory:
    """Spacing aside, a match is exact. Of several translations, the last wins: it is the newest."""

    def __init__(self, pairs: Pairs | None, languages: Languages | None, encoding: str):
        self.targets = {
            _key(source): target for source, target in _read(pairs, languages, encoding)
        }

    def find(self, text: str) -> str | None:
        return self.targets.get(_key(text)) if self.targets else None


class Glossary:
    """A term matches whole words. One with capitals matches only so, and any other in any case."""

    def __init__(self, pairs: Pairs | None, languages: Languages | None, encoding: str):
        self.targets: dict[tuple[str, ...], str] = {}
        clashes = []
        for source, target in _read(pairs, languages, encoding):
            if max(len(source), len(target)) > MAX_TERM:
                raise DragomanError(
                    f"the glossary's {source[:40]!r} has over {MAX_TERM} characters. "
                    "Whole sentences belong in a --memory."
                )
            if self.targets.setdefault(tuple(_units(source)), _key(target)) != _key(target):
                clashes.append(source)
        warn_of(clashes, "in the glossary with several translations, of which the first is used")
        self._capitals = {tuple(map(str.upper, term)): t for term, t in self.targets.items()}
        self._lengths = sorted(set(map(len, self.targets)), reverse=True)

    def find(self, sentence: str) -> Iterator[tuple[int, int, str]]:
        """Each term's start, end and translation. Of overlapping terms, the first and longest."""
        spans, units = (unit_spans(sentence), _units(sentence)) if self.targets else ([], [])
        place, targets = 0, self._capitals if sentence.isupper() else self.targets
        while place < len(units):
            for length in self._lengths:
                term = tuple(units[place : place + length])
                if target := targets.get(term) or targets.get(tuple(map(str.lower, term))):
                    yield spans[place][0], spans[place + len(term) - 1][1], target
                    place += length - 1
                    break
            place += 1


def _units(text: str) -> list[str]:
    return [_key(text[a:b]).replace("’", "'") for a, b in unit_spans(text)]


def term_pattern(target: str) -> re.Pattern[str]:
    """It may take an ending, and a capital at the start of the sentence."""
    return re.compile(rf"{re.escape(target)}|^\W*{re.escape(target[0].upper() + target[1:])}")
