"""Capitals that an imported model cannot spell.

T5 has ö but no Ö, so for Öl it writes its unknown token and an l. The letter is found by scoring
the same translation with each such small letter in that place.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from dragoman.engines import Engine
from dragoman.text.languages import language_code
from dragoman.text.tokenizer import UNKNOWN, Tokenizer

Ids = Sequence[int]

_ACCENTED = {"de": "äöü", "fr": "àâçèéêîô", "ro": "ăâîșşțţ"}
"""The letters to choose among, in the languages that T5 writes. In others, any will do."""

_QUOTES = re.compile(r"""["“”„«»]|(?<!\w)['‘]""")  # which it may not be able to spell either
_FOLLOWING = 6  # tokens that are scored after the gap
_MOST = 10  # gaps in one sentence. More are a loop, and not worth the time


class Capitals:
    def __init__(self, engine: Engine, target: Tokenizer, language: str):
        self.engine, self.target, self.language = engine, target, language

    @cached_property
    def _letters(self) -> list[str]:
        return [
            letter
            for letter in _ACCENTED.get(language_code(self.language) or "", self.target.pieces)
            if len(letter) == 1 and letter.islower()
            if self.target.unknown(letter.upper()) and not self.target.unknown(letter)
        ]

    def find(self, text: str, source: Ids, written: Ids) -> list[str]:
        """For each unknown token, its capital or an empty string. The `text` has none itself."""
        found: list[str] = []
        for place in (place for place, token in enumerate(written) if token == UNKNOWN):
            following = "".join(self.target.pieces[t] for t in written[place + 1 : place + 2])
            is_capital = following[:1].islower() and not _QUOTES.search(text)
            if not is_capital or len(found) >= _MOST or not self._letters:
                found.append("")
                continue
            start = written[: place + 1 + _FOLLOWING]
            tries = [
                self.target.encode(self.target.decode(start, [*found, letter]))[: len(written)]
                for letter in self._letters
            ]
            scores = self.engine.force([source] * len(tries), tries)
            found.append(self._letters[scores.index(max(scores))].upper())
        return found
