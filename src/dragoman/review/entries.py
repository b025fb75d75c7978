"""What the review list says of each segment, and in which order."""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.text.doubts import Doubt, gravity
from dragoman.text.segments import Origin, Place, Translated, spelt_out

_CONFIDENCE_DECIMALS = 3


class ReviewEntry(NamedTuple):
    position: int  # in the files' own order, from 0
    place: Place
    context: str
    source: str
    translation: str
    origin: Origin
    confidence: float
    doubts: list[Doubt]  # the gravest first


def worst_first(translations: Sequence[Translated]) -> list[ReviewEntry]:
    """By the gravest doubt, then the number of doubts, then the lowest confidence."""
    entries = [_entry(position, translated) for position, translated in enumerate(translations)]
    return sorted(entries, key=_rank)


def _entry(position: int, translated: Translated) -> ReviewEntry:
    segment = translated.segment
    return ReviewEntry(
        position=position,
        place=segment.place,
        context=segment.context,
        source=spelt_out(segment.content),
        translation=spelt_out(translated.content),
        origin=translated.origin,
        confidence=round(float(translated.confidence), _CONFIDENCE_DECIMALS),
        doubts=sorted(translated.doubts, key=gravity, reverse=True),
    )


def _rank(entry: ReviewEntry) -> tuple[int, int, float]:
    gravest = gravity(entry.doubts[0]) if entry.doubts else 0
    return -gravest, -len(entry.doubts), entry.confidence
