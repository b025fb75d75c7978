"""Letters that an imported model cannot spell, and writes its unknown token for.

A vocabulary may have ö but no Ö, or no œ. The lost letter is one of those that the target language
has and the vocabulary lacks. The model chooses among them, by scoring the word with a spelling
that it can write in each one's place: ö for Ö, and oe for œ.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from dragoman.search import Hypothesis
from dragoman.text.languages import language_code
from dragoman.text.tokenizer import UNKNOWN
from dragoman.translating.decoding import Decoder, Ids
from dragoman.translating.inputs import without_accents

_MOST_GAPS = 10  # in one sentence. More are a loop, and not worth the time
_FOLLOWING_WORDS = 1  # that are scored after the one with the gap

_SURE_LEAD = 2.0
"""A letter is sure if its log-probability is this far above the next one's."""
_MOST_SURPRISE = 16.0
"""Nor may its spelling be so far below the unknown token: then some other character was meant."""

_LIGATURE = re.compile(r"LATIN SMALL (?:LIGATURE|LETTER) ([AEIOU][A-Z])")


class Spelling(NamedTuple):
    letters: tuple[str, ...] = ()  # for each unknown token, or an empty string
    is_sure: bool = True


class _Letter(NamedTuple):
    letter: str
    substitute: str  # which the model can write
    log_prior: float


class _Gap(NamedTuple):
    sentence: int
    letters: list[_Letter]
    tries: list[Ids]  # the start of the sentence with each letter's substitute, then as it was


class Speller:
    def __init__(self, decoder: Decoder):
        self.decoder, self.target = decoder, decoder.target

    def spell(self, written: Sequence[tuple[Ids, Ids]]) -> list[Spelling]:
        """For each source and the tokens of its translation."""
        gaps = [
            self._gap(sentence, tokens, place)
            for sentence, (_, tokens) in enumerate(written)
            if 0 < tokens.count(UNKNOWN) <= _MOST_GAPS
            for place, token in enumerate(tokens)
            if token == UNKNOWN
        ]
        scored = self.decoder.compare([(written[gap.sentence][0], gap.tries) for gap in gaps])
        spellings = [Spelling(is_sure=t.count(UNKNOWN) <= _MOST_GAPS) for _, t in written]
        for gap, hypotheses in zip(gaps, scored, strict=True):
            letter, is_sure = _choose(gap.letters, hypotheses)
            before = spellings[gap.sentence]
            spellings[gap.sentence] = Spelling(
                (*before.letters, letter), before.is_sure and is_sure
            )
        return spellings

    def _gap(self, sentence: int, tokens: Ids, place: int) -> _Gap:
        spelt = self.target.spell(tokens)
        start = end = place
        while start > 0 and not spelt[start].startswith(" "):
            start -= 1
        for _ in range(1 + _FOLLOWING_WORDS):
            end += 1
            while end < len(tokens) and not spelt[end].startswith(" "):
                end += 1
        before, after = "".join(spelt[start:place]), "".join(spelt[place + 1 : end])

        is_within_word = before[-1:].islower()
        letters = [one for one in self._letters if one.letter.islower() or not is_within_word]
        tries: list[Ids] = [
            (*tokens[:start], *self.target.encode(f"{before}{one.substitute}{after}".lstrip()))
            for one in letters
        ]
        return _Gap(sentence, letters, [*tries, tokens[:end]])

    @cached_property
    def _letters(self) -> list[_Letter]:
        """Those that the language has and the vocabulary lacks."""
        language = self.decoder.languages[1] if self.decoder.languages else ""
        counts = _alphabet(language) or Counter(p for p in self.target.pieces if len(p) == 1)
        letters = []
        for small, count in counts.items():
            for letter in dict.fromkeys((small, small.upper())):
                if small.islower() and len(letter) == 1 and self.target.unknown(letter):
                    known = (own for own in _substitutes(letter) if not self.target.unknown(own))
                    if substitute := next(known, None):
                        letters.append(_Letter(letter, substitute, math.log(count)))
        return letters


def _choose(letters: list[_Letter], hypotheses: list[Hypothesis]) -> tuple[str, bool]:
    # Each try stops in mid-sentence, so the END that follows it doesn't count.
    *log_probs, as_written = (one.log_prob - one.steps[-1].log_prob for one in hypotheses)
    if not letters or max(log_probs) < as_written - _MOST_SURPRISE:
        return "", False
    scores = [p + one.log_prior for p, one in zip(log_probs, letters, strict=True)]
    best = scores.index(max(scores))
    letter = letters[best].letter
    rivals = (
        s for s, one in zip(scores, letters, strict=True) if one.letter.lower() != letter.lower()
    )
    return letter, scores[best] - max(rivals, default=-math.inf) >= _SURE_LEAD


def _substitutes(letter: str) -> list[str]:
    """The closest first."""
    small = letter.lower()
    ligature = _LIGATURE.fullmatch(unicodedata.name(small, ""))
    plain = ligature[1].lower() if ligature else without_accents(small)
    return [plain] if letter == small else [small, plain.capitalize()]


def _alphabet(language: str) -> Counter[str]:
    """A language's small letters, counted in CLDR's names for its months, units and the like."""
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(language_code(language) or language.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return Counter()
    names = (locale.months, locale.days, locale.unit_display_names, locale.territories)
    text = "".join(name for table in names for name in _strings(table))
    return Counter(filter(str.islower, text.lower()))


def _strings(table: Any) -> Iterator[str]:
    if isinstance(table, str):
        yield table
    elif isinstance(table, Mapping):
        for value in table.values():
            yield from _strings(value)
