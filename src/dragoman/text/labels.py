"""Access keys in an interface's labels: the & of `E&xit` and the _ of `_Open`.

A model takes such a word for a name. So the mark is taken out, and put back before the same letter.
"""

import re
from collections.abc import Sequence

from dragoman.documents.job import Job
from dragoman.text.protected import protect
from dragoman.text.segments import Code, Segment, Verbatim, tidied

_LABEL = re.compile(r"(?=[&_]?[A-Z])([^&_\n]*)([&_])([A-Za-z][^&_\n]*)")
_MOST_WORDS = 6


def translate_labels(segments: Sequence[Segment], job: Job) -> list[Segment]:
    """`job.translate`, for segments of which some may have an access key."""
    split = [_without_key(segment) for segment in segments]
    translated = job.translate([bare for bare, _ in split])
    return [
        old if new == bare else _with_key(new, key) if key else new
        for old, (bare, key), new in zip(segments, split, translated, strict=True)
    ]


def _without_key(segment: Segment) -> tuple[Segment, str]:
    """The key is the mark and its letter."""
    text = segment[0] if len(segment) == 1 and isinstance(segment[0], str) else ""
    if len(text.split()) > _MOST_WORDS or not (label := _LABEL.fullmatch(text)):
        return segment, ""
    before, mark, after = label.groups()
    word = before.rpartition(" ")[2]
    is_name = word and not (re.fullmatch("[A-Z][a-z]*", word) and after[0].islower())  # R&D, my_id
    if is_name or re.match(r"\w+;", after) or re.search(r"\w\.$", after):
        return segment, ""
    return [before + after], mark + after[0]


def _with_key(segment: Segment, key: str) -> Segment:
    items: list[str | Code] = list(protect(segment))
    places = (
        (number, found.start())
        for pattern in (rf"\b{key[1]}", key[1], "[a-z]")
        for number, item in enumerate(items)
        if isinstance(item, str) and (found := re.search(pattern, item, re.IGNORECASE))
    )
    if place := next(places, None):
        number, at = place
        items[number] = f"{str(items[number])[:at]}{key[0]}{str(items[number])[at:]}"
    else:  # as Chinese and Japanese programs have it
        last = re.sub(r"(?=[.…:：]*$)", f"({key.upper()})", str(items[-1]), count=1)
        items[-1:] = [last] if isinstance(items[-1], str) else [items[-1], f"({key.upper()})"]
    return tidied(item.value if isinstance(item, Verbatim) else item for item in items)
