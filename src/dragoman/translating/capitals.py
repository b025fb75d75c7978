"""Capitals that an imported model cannot spell.

T5 has ö but no Ö, so for Öl it writes its unknown token and an l. The letter is found by writing
the same translation again, with a choice among such small letters in that place.
"""

import re
from collections.abc import Sequence
from functools import cached_property

from dragoman.engines import Engine
from dragoman.search import Choice, Constraint, Request, Search
from dragoman.text.tokenizer import END, UNKNOWN, Tokenizer

Ids = Sequence[int]

_QUOTES = re.compile(r"""["“”„«»]|(?<!\w)['‘]""")  # which it may not be able to spell either


class Capitals:
    def __init__(self, engine: Engine, target: Tokenizer):
        self.engine, self.target = engine, target

    @cached_property
    def _letters(self) -> list[int]:
        small = ((n, piece) for n, piece in enumerate(self.target.pieces) if len(piece) == 1)
        return [n for n, piece in small if piece.islower() and self.target.unknown(piece.upper())]

    def find(self, text: str, source: Ids, written: Ids) -> list[str]:
        """For each unknown token, its capital or an empty string. The `text` has none itself."""
        unknown = [place for place, token in enumerate(written) if token == UNKNOWN]
        gaps = [
            place
            for place in unknown
            if "".join(self.target.pieces[token] for token in written[place + 1 : place + 2])[
                :1
            ].islower()
        ]
        if not gaps or _QUOTES.search(text) or not self._letters:
            return [""] * len(unknown)
        choices = [
            self._letters if place in gaps else [token] for place, token in enumerate(written)
        ]
        search = Search([Request(source, len(written), _InTurn([*choices, [END]]))], beam=8)
        self.engine.run(search)
        ((best,),) = search.results()
        return [
            self.target.pieces[best.tokens[place]].upper() * (place in gaps) for place in unknown
        ]


class _InTurn(Constraint):
    def __init__(self, choices: Sequence[Ids]):
        self.choices = choices

    def choice(self) -> Choice:
        return Choice(allowed=self.choices[0])

    def advance(self, token: int) -> Constraint:
        return _InTurn(self.choices[1:])
