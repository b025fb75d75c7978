"""Undoes another toolkit's preparation of a corpus: its subwords, and Moses's escapes.

A model has a vocabulary of its own, and would learn to write those marks as if they were text.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

_BLOCK_LINES = 1000  # are judged together, since a corpus may be several, put end to end
_LEAST_SHARE = 0.01  # of a block's lines, which must show a mark. In real text it is far rarer

_MOSES_ESCAPE = re.compile(r"&(?:amp|apos|quot|lt|gt|#91|#93|#124);")
_MOSES_JOINT = re.compile(r" @([-,./])@ ")  # well @-@ known
_SPLIT_APOSTROPHE = re.compile(r"(?<=\w) (?=&apos;\w)|(?<=\w&apos;) (?=\w)")  # it &apos;s


def _join_pieces(line: str) -> str:
    return line.replace(" ", "").replace("▁", " ").strip() if "▁" in line else line


def _unescape(line: str) -> str:
    line = _SPLIT_APOSTROPHE.sub("", _MOSES_JOINT.sub(r"\1", line))
    return _MOSES_ESCAPE.sub(lambda escape: html.unescape(escape[0]), line)


class _Marking(NamedTuple):
    name: str
    character: str  # which all of its marks have. It is far quicker to seek than the `sign`
    sign: re.Pattern[str]  # in a line, what hardly any other text has
    undo: Callable[[str], str]


_MARKINGS = (
    _Marking(
        "BPE's @@",  # Bäck@@ er, but not the placeholder @@NAME@@
        "@",
        re.compile(r"(?<!\S)[^\s@]++@@ \S"),
        partial(re.compile(r"@@(?: |$)").sub, ""),
    ),
    _Marking("SentencePiece's ▁", "▁", re.compile(r"^\s*▁ ?\w"), _join_pieces),  # ▁Bäck er
    _Marking(
        "WordPiece's ##",  # Bäck ##er, but not the placeholder ##name##
        "#",
        re.compile(r"\w ##\w++(?!\S)"),
        partial(re.compile(r" ##(?=[^\s#])").sub, ""),
    ),
    _Marking("Moses's @-@", "@", _MOSES_JOINT, _unescape),
    _Marking(
        "Moses's escapes, such as &apos;",  # which, unlike HTML's, touch at most one word
        "&",
        re.compile(r"(?<!\S)&quot;(?!\S)|\w &apos;\w{1,2}(?!\S)|(?<!\S)\w{1,6}&apos; \w.* [.?!]$"),
        _unescape,
    ),
)


class SubwordJoiner:
    """For one side of a corpus. A marking that has once been `found` is undone from there on."""

    def __init__(self) -> None:
        self.found: set[str] = set()

    def join_block(self, lines: Sequence[str]) -> Sequence[str]:
        text = "\n".join(lines)
        for name, character, sign, undo in _MARKINGS:
            if name not in self.found and character in text:
                marked = sum(1 for line in lines if character in line and sign.search(line))
                if marked >= _LEAST_SHARE * len(lines):
                    self.found.add(name)
            if name in self.found:
                lines = list(map(undo, lines))
                text = "\n".join(lines)
        return lines


def joined_lines(lines: Iterable[str]) -> Iterator[str]:
    joiner, unread = SubwordJoiner(), iter(lines)
    while block := list(islice(unread, _BLOCK_LINES)):
        yield from joiner.join_block(block)


def joined_pairs(pairs: Iterable[tuple[str, str]], found: set[str]) -> Iterator[tuple[str, str]]:
    """The names of the markings that are undone are added to `found`."""
    joiners, unread = (SubwordJoiner(), SubwordJoiner()), iter(pairs)
    while block := list(islice(unread, _BLOCK_LINES)):
        sides = list(map(SubwordJoiner.join_block, joiners, zip(*block, strict=True)))
        found |= joiners[0].found | joiners[1].found
        yield from zip(sides[0], sides[1], strict=True)
