"""A glossary's or a memory's entries, from any file that the corpus reader knows."""

from pathlib import Path
from typing import NamedTuple

from dragoman.data.corpus import open_corpus
from dragoman.text.languages import Languages


class Entry(NamedTuple):
    source: str
    target: str
    context: str = ""
    count: int | None = None  # type: ignore[assignment]  # it hides tuple.count


def read_entries(path: Path, languages: Languages | None, encoding: str) -> tuple[list[Entry], str]:
    """The entries, trimmed, and one line that tells the user what was read."""
    entries = [Entry(*pair) for pair in open_corpus([path], "test", None, encoding, languages).read()]
    return entries, f"{path.name}: {len(entries):,} entries"
