"""Writing a message from its plan and the translations of its sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dragoman.text.icu.syntax import quote
from dragoman.text.segments import Code, Content, Segment, tidied

_IN_BRACES = re.compile(r"(\{\{[^{}]*+\}\}|\{[^{}]*+\})")


class Slot(NamedTuple):
    """The place of a segment's translation."""

    segment: int
    in_plural: bool  # so that a # would be the number
    arguments: frozenset[str]  # the placeholders that its strings hold, such as {name}


Plan = list[str | Code | Slot]
"""A message's syntax as it will be written, with a slot for each sentence."""


class Planned(NamedTuple):
    """The value of a code that stands in a sentence for some of the message's syntax."""

    plan: Plan


class _Text(NamedTuple):
    """Words, which are yet to be quoted."""

    text: str
    in_plural: bool


@dataclass(frozen=True)
class Message:
    segments: Sequence[Segment]
    plan: Plan
    doubles_apostrophes: (
        bool  # as the source does, for readers that take any single one for a quote
    )

    def join(self, translations: Sequence[Content]) -> Content:
        pieces = _with_texts_joined(_filled(self.plan, translations))
        items: list[str | Code] = []
        for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
            if isinstance(piece, _Text):
                before_syntax = isinstance(following, str)
                piece = quote(piece.text, piece.in_plural, before_syntax, self.doubles_apostrophes)
            if piece and isinstance(piece, str) and items and _quotes_touch(items[-1], piece):
                items.append("\u2060")
            items.append(piece)
        return tidied(items)


def _quotes_touch(before: str | Code, after: str) -> bool:
    """Whether two quotes would be read as one, with an apostrophe in it."""
    return isinstance(before, str) and after[0] == "'" and before[-2:] in ("{'", "}'", "#'")


def _filled(plan: Plan, translations: Sequence[Content]) -> Iterator[str | Code | _Text]:
    for step in plan:
        if not isinstance(step, Slot):
            yield step
            continue
        for item in tidied(translations[step.segment]):
            if isinstance(item, str):
                for part in _IN_BRACES.split(item):
                    yield part if part in step.arguments else _Text(part, step.in_plural)
            elif isinstance(item.value, Planned):
                yield from _filled(item.value.plan, translations)
            else:
                yield item


def _with_texts_joined(pieces: Iterator[str | Code | _Text]) -> list[str | Code | _Text]:
    joined: list[str | Code | _Text] = []
    texts: list[_Text] = []
    for piece in [*pieces, None]:
        if isinstance(piece, _Text):
            texts.append(piece)
            continue
        if text := "".join(one.text for one in texts):
            joined.append(_Text(text, texts[0].in_plural))
        texts.clear()
        if piece:
            joined.append(piece)
    return joined
