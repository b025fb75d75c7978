"""Closes the space that a model leaves after an elided word, as in "l' Obama".

A model copies a name or a mask with the token that the source has, and that begins with a space.
"""

import re
from functools import cache

from dragoman.text.languages.tags import language_code

_ELIDED_WORDS = {
    "fr": "c d j l m n s t qu jusqu lorsqu puisqu quoiqu",
    "it": "c d l un all dall dell nell sull quell quest",
    "ca": "d l m n s t",
}


@cache
def _space_after_elision(language: str) -> re.Pattern[str] | None:
    words = _ELIDED_WORDS.get(language_code(language) or "", "").replace(" ", "|")
    # The first choice passes over a quotation, which may merely end so, as 'Plan D' does.
    quotation = r"(?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w))*['’](?!\w)"
    pattern = rf"(?i)({quotation})|(?<![\w-])((?:{words})['’]) (?=\w)"
    return re.compile(pattern) if words else None


def with_elisions_closed(text: str, language: str) -> str:
    pattern = _space_after_elision(language)
    return pattern.sub(r"\1\2", text) if pattern else text
