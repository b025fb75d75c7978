"""Recall: a team's own translations, reused word for word where the source is the same."""

import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from dragoman.text.flat import MARKER, Flat
from dragoman.text.segments import (
    Code,
    Content,
    Segment,
    Verbatim,
    numbered_placeholder,
    text_of,
    tidied,
)
from dragoman.translating.normalising import normalise_text

if TYPE_CHECKING:
    from dragoman.data.entries import Entry

_PLACEHOLDER = numbered_placeholder(1)[0]


class Memory:
    """Spacing aside, a match is exact.

    Of several translations, one with the segment's context and plural form wins. Failing that,
    the last does, being the newest.
    """

    def __init__(self, entries: Iterable["Entry"] = (), origins: Sequence[str] = ()):
        self.origins = origins  # a line on each file that was read
        self._entries: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._entries[_key(entry.source)].append(entry)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def recall_segment(self, segment: Segment) -> Content | None:
        """A match for all of a segment as its file spells it, with its tags and access key."""
        if not self._entries:
            return None
        spellings = _spellings(item for item in segment.content if isinstance(item, Code))
        if not all(spellings.values()):
            return None  # only `recall_text` can place a code that has no spelling
        source = "".join(x if isinstance(x, str) else spellings[x] for x in segment.content)
        if not (target := self._find(source, segment)):
            return None
        before, _, after = source.partition(source.strip())
        content = _with_codes(before + target + after, spellings)
        return content if content and _parents(content) == _parents(segment.content) else None

    def recall_text(self, text: str, flat: Flat, segment: Segment) -> str | None:
        """A match for a stretch of a flat text, which has markers and no tags."""
        if not self._entries:
            return None
        markers = {flat.words[marker]: marker for marker in MARKER.findall(text)}
        spellings = _spellings(markers)
        source = MARKER.sub(lambda marker: spellings[flat.words[marker[0]]], text)
        if not (target := self._find(source, segment)):
            return None
        # What was only text in the source can be only text in the translation.
        codes = {code: own for code, own in spellings.items() if not isinstance(code, Verbatim)}
        content = _with_codes(target, codes)
        if not content:
            return None
        return "".join(x if isinstance(x, str) else markers[x] for x in content)

    def _find(self, source: str, segment: Segment) -> str | None:
        def closeness(entry: "Entry") -> tuple[bool, bool, bool]:
            return entry.count == segment.count, entry.context == segment.context, not entry.context

        entries = self._entries.get(_key(source))
        return max(reversed(entries), key=closeness).target.strip() if entries else None


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", normalise_text(text)).split())


def _spellings(codes: Iterable[Code]) -> dict[Code, str]:
    spellings, unnamed = {}, 0
    for code in codes:
        if code.kind == "word" and not code.text:
            unnamed += 1
            spellings[code] = numbered_placeholder(unnamed)
        else:
            spellings[code] = "" if code.kind == "wrap" else code.text
    return spellings


def _with_codes(target: str, spellings: Mapping[Code, str]) -> Content | None:
    """With each code in the place of its spelling. None if the target has other codes."""
    if not spellings:
        return None if _PLACEHOLDER in target else [target]
    waiting: defaultdict[str, deque[Code]] = defaultdict(deque)
    for code, spelling in spellings.items():
        waiting[spelling].append(code)
    any_spelling = "|".join(map(re.escape, sorted(waiting, key=len, reverse=True)))
    parts = re.split(f"({any_spelling})", target)
    content = tidied(waiting[part].popleft() if waiting.get(part) else part for part in parts)
    return None if any(waiting.values()) or _PLACEHOLDER in text_of(content) else content


def _parents(content: Content) -> dict[Code, Code | None]:
    """The opening code that each code stands within. A format relies on its staying the same."""
    parents: dict[Code, Code | None] = {}
    unclosed: list[Code] = []
    for code in (item for item in content if isinstance(item, Code)):
        parents[code] = unclosed[-1] if unclosed else None
        if code.kind == "open":
            unclosed.append(code)
        elif code.kind == "close" and unclosed:
            unclosed.pop()
    return parents
