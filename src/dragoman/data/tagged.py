"""Tables in which each row names its own languages, as in DeepL's `dog,Köter,EN,DE`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dragoman.data.columns import UnclearPair
from dragoman.text.languages import Languages, language_code

_PAIRS_SHOWN = 10


class TagColumns(NamedTuple):
    """The columns that name the source's and the target's language."""

    source: int
    target: int

    def languages(self, cells: Sequence[str]) -> Languages | None:
        if len(cells) <= self.target:
            return None
        source, target = language_code(cells[self.source]), language_code(cells[self.target])
        return (source, target) if source and target and source != target else None

    def are_filled(self, cells: Sequence[str]) -> bool:
        return any(cells[i].strip() for i in self if i < len(cells))

    def blanked(self, cells: Sequence[str]) -> list[str]:
        return ["" if i in self else cell for i, cell in enumerate(cells)]


def find_tag_columns(rows: Sequence[list[str]]) -> TagColumns | None:
    """Two columns that name languages in most rows that fill them, beside two that have text."""
    body = rows[1:] or rows  # the first may be a header, which names languages too
    votes = Counter[TagColumns]()
    for cells in body:
        named = [i for i, cell in enumerate(cells) if language_code(cell)]
        if len(named) < 2:
            continue
        # A term may be a language's name too, so the tags may be the last two or the first two.
        for tags in dict.fromkeys([TagColumns(*named[-2:]), TagColumns(*named[:2])]):
            texts = [cell for cell in tags.blanked(cells) if cell.strip()]
            if len(texts) > 1 and tags.languages(cells):
                votes[tags] += 1
    for tags, count in votes.most_common(1):
        if 2 * count > sum(map(tags.are_filled, body)):
            return tags
    return None


def choose_direction(
    tags: TagColumns, rows: Iterable[list[str]], wanted: Languages | None, name: str
) -> tuple[Languages, bool]:
    """The languages of the rows to use, and whether their sides must change places."""
    found = list(dict.fromkeys(filter(None, map(tags.languages, rows))))
    if not wanted and len(found) == 1:
        return found[0], False
    codes = [language_code(language) for language in wanted or ()]
    for is_reversed in (False, True):
        for pair in found:
            if list(pair[::-1] if is_reversed else pair) == codes:
                return pair, is_reversed
    pairs = ", ".join(f"{source} to {target}" for source, target in found[:_PAIRS_SHOWN])
    raise UnclearPair(
        f"{name} has rows for {pairs}", "Name two of its languages with --langs", is_table=False
    )
