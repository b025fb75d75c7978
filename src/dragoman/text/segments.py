"""Text with inline codes: what a document hands to the translator, and gets back."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

from dragoman.errors import DragomanError
from dragoman.text.sentences import LETTER

Kind = Literal["word", "open", "close", "mark", "wrap", "break"]

MARKER = re.compile("[\U000f0000-\U0010ffff]")
"""The private characters that stand for words which must not change."""

ROLES = (None, "number", "one")
"""A word code's `name` says what it stands for, and its marker passes that on."""

LINK = "a"
"""The `name` of a pair that must not be left empty, since nobody could then click on it."""

_FIRST_MARKER, _MAX_MARKERS = 0xF0000, 40_000


@dataclass(frozen=True, eq=False)
class Code:
    """Something among the text that comes out exactly once, and unchanged.

    word          It has a part in the sentence: a placeholder, a URL, a piece of code.
    open, close   They go around the matching words, if they have one `name`. Else they are marks.
    mark          It stays between the matching words, and in order with other marks.
    wrap          A space at which a line ends. It stays about as far into the sentence.
    break         A wrap that ends the sentence too, unless a small letter follows.
    """

    kind: Kind
    value: Any  # what its format needs to write it
    name: Any = None


class Verbatim(Code):
    """One that was found in the text, and is text again afterwards."""


Segment = Sequence[str | Code]


class Flat(NamedTuple):
    """A segment as plain text, in which a marker stands for each word code."""

    text: str
    words: dict[str, Code]  # by marker
    inserts: list[tuple[int, Code]]  # the other codes, in order, with their places in the text

    def plain(self, part: str) -> str:
        """A part of the text, with the words that were text spelt out."""

        def spelt(marker: re.Match[str]) -> str:
            code = self.words.get(marker[0])
            return code.value if isinstance(code, Verbatim) else marker[0]

        return MARKER.sub(spelt, part) if self.words else part


def role(marker: str) -> str | None:
    return ROLES[(ord(marker) - _FIRST_MARKER) % len(ROLES)]


def flatten(segment: Segment) -> Flat:
    parts: list[str] = []
    words: dict[str, Code] = {}
    inserts, length = [], 0
    for item, following in zip(segment, _following_text(segment), strict=True):
        if isinstance(item, str):
            text = item
        elif item.kind == "word":
            if len(words) == _MAX_MARKERS:
                raise DragomanError(f"a text has over {_MAX_MARKERS:,} codes. Give it in parts.")
            text = chr(_FIRST_MARKER + len(ROLES) * len(words) + ROLES.index(item.name))
            words[text] = item
        else:
            inserts.append((length, item))
            is_soft = item.kind == "wrap" or following.lstrip()[:1].islower()
            text = (" " if is_soft else "\n") if item.kind in ("wrap", "break") else ""
        if text:
            # A word code must be a word of its own, or the model would not know it again.
            joint = parts[-1][-1] + text[0] if parts else ""
            is_glued = MARKER.search(joint) and re.fullmatch(
                f"(?:{LETTER}|{MARKER.pattern})+", joint
            )
            parts.append(f" {text}" if is_glued else text)
            length += len(parts[-1])
    return Flat("".join(parts), words, inserts)


def _following_text(segment: Segment) -> list[str]:
    texts = [""]
    for item in reversed(segment):
        texts.append(item if isinstance(item, str) and item.strip() else texts[-1])
    return texts[-2::-1]


def expand(flat: Flat) -> Segment:
    """The inverse of `flatten`."""
    items: list[str | Code] = []
    done = 0
    for place, code in [*flat.inserts, (len(flat.text), None)]:
        parts = re.split(f"({MARKER.pattern})", flat.text[done:place])
        items += (flat.words.get(part, part) for part in parts)
        done = max(done, place)
        if code:
            items.append(code)
            done += code.kind in ("wrap", "break") and flat.text[done : done + 1].isspace()
    return tidied(item.value if isinstance(item, Verbatim) else item for item in items)


def tidied(items: Iterable[str | Code]) -> list[str | Code]:
    """With neighbouring strings joined, and no empty one."""
    segment: list[Any] = []
    for is_text, run in groupby(items, lambda item: isinstance(item, str)):
        own = list(run)
        segment += filter(None, ["".join(map(str, own))]) if is_text else own
    return segment


def text_of(segment: Segment) -> str:
    """Without its codes."""
    return "".join(
        item if isinstance(item, str) else " " * (item.kind in ("wrap", "break"))
        for item in segment
    )
