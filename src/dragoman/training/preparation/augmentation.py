"""Alters a share of the pairs, so that a model meets what real text has and its corpus lacks.

The idea is that of OpusTrainer (Bogoychev et al. 2023), with which Firefox's models are trained.
A word and its translation are replaced by the same placeholder, name or number, which the model
can then only get right by copying.
"""

import re
import string
from collections.abc import Callable, Iterable, Sequence
from random import Random

from dragoman.data.corpus import Pair
from dragoman.training.preparation.word_dictionary import WORD, WordDictionary, WordLink
from dragoman.translating.masking.mask_names import LETTERS

Alteration = Callable[[Pair, Random], Pair | None]
"""It gives None for a pair that it doesn't suit."""

_MOST_PLACEHOLDERS = 3
_MOST_NAMES = 2
_WORDS_IN_A_NAME = (1, 1, 2, 2, 3)  # to choose from. A corpus may have few names of several words
_LONGEST_NAME_PART = 5  # letters, from each of the two words that a name is made of
_SHARE_WITH_ANY_LETTER = 0.25  # of those words. Or else a rare letter, as in Ağrı, is never copied
_MOST_DIGITS = 5
_RARE_SHARE = 0.005  # of the sources. A sign that more of them have is left to the corpus to teach

_QUOTATIONS = ('"{}"', "“{}”")
_SIGNS_AROUND_WORDS = (*_QUOTATIONS, "({})", "[{}]", "#{}", "@{}")
_SIGNS_AROUND_NUMBERS = ("${}", "€{}", "£{}", "¥{}", "{}°", "+{}", "#{}")

_SHARE_WITH_A_COMMA = 0.5  # of the quotations, as in: "It is so," she said.
_MOST_JOINED_CHARACTERS = 300  # of two sources together. Real sentences are seldom longer

_NUMBER = re.compile(r"(?<![\w.,])[0-9]+(?![.,]?\w)")  # and not a part of 1,000 or 2nd
_SINGULAR_NUMBERS = ("0", "1")  # With another in their place, the noun would be wrong.
_FULL_STOPS = (".", "。")


class Augmentation:
    """Its dictionary, and the words that it makes names of, are from the `sample` of a corpus."""

    def __init__(self, sample: Sequence[Pair]):
        self._sample, self._dictionary = sample, WordDictionary(sample)
        sources = [source for source, _ in sample]
        self._words: list[str] = sorted(set(WORD.findall("\n".join(sources).lower())))
        self._letters = sorted(filter(str.islower, set("".join(map("".join, sample)))))

        def rare(templates: Iterable[str]) -> list[str]:
            signs = {template: template.format("")[0] for template in templates}
            limit = _RARE_SHARE * len(sample)
            return [each for each in signs if sum(signs[each] in text for text in sources) < limit]

        self._word_signs, self._number_signs = (
            rare(_SIGNS_AROUND_WORDS),
            rare(_SIGNS_AROUND_NUMBERS),
        )
        self._quotations = [each for each in self._word_signs if each in _QUOTATIONS]
        self._weights: dict[Alteration, int] = {
            self.with_placeholders: 7,
            self.with_new_names: 6,
            self.with_new_numbers: 8,  # most pairs have none, and so stay as they are
            self.with_rare_signs: 2,
            self.with_a_word_in_capitals: 1,
            self.with_a_capitalised_source_word: 2,
            with_source_in_title_case: 1,
            self.after_a_quotation: 3,
            without_full_stops: 2,
        }

    def alter(self, pair: Pair, rng: Random) -> Pair:
        [alteration] = rng.choices([*self._weights], [*self._weights.values()])
        return alteration(pair, rng) or pair

    def with_placeholders(self, pair: Pair, rng: Random) -> Pair | None:
        """They are the letters that stand for placeholders in translating, in the same order."""
        links = _some(self._dictionary.links(pair), _MOST_PLACEHOLDERS, rng)
        taken = set(re.findall(r"\b\w\b", " ".join(pair)))
        letters = [letter for letter in LETTERS if letter not in taken]
        if rng.random() < 1 / _MOST_PLACEHOLDERS:  # or else the later ones would never be seen
            rng.shuffle(letters)
        named = zip(links, letters, strict=False)
        return _replaced(pair, [(link, letter, letter) for link, letter in named])

    def with_new_names(self, pair: Pair, rng: Random) -> Pair | None:
        """They replace the pair's own names if it has any, and otherwise other words."""
        links = self._dictionary.links(pair)
        links = _some([link for link in links if link.is_name] or links, _MOST_NAMES, rng)
        return _replaced(pair, [(link, name := self._new_name(rng), name) for link in links])

    def _new_name(self, rng: Random) -> str:
        return " ".join(self._new_word(rng) for _ in range(rng.choice(_WORDS_IN_A_NAME)))

    def _new_word(self, rng: Random) -> str:
        first, last = rng.choices(self._words, k=2)
        start = first[: rng.randint(1, _LONGEST_NAME_PART)]
        letters = list(start + last[-rng.randint(2, _LONGEST_NAME_PART) :])
        if self._letters and rng.random() < _SHARE_WITH_ANY_LETTER:
            letters[rng.randrange(len(letters))] = rng.choice(self._letters)
        return "".join(letters).capitalize()

    def with_new_numbers(self, pair: Pair, rng: Random) -> Pair | None:
        links = _number_links(pair)
        return _replaced(pair, [(link, new := _new_number(rng), new) for link in links])

    def with_rare_signs(self, pair: Pair, rng: Random) -> Pair | None:
        """Such as a currency's before a number, or quotation marks around a word."""
        links, templates = _number_links(pair), self._number_signs
        if not links:
            links, templates = self._dictionary.links(pair), self._word_signs
        if not (links and templates):
            return None
        link, write = rng.choice(links), rng.choice(templates).format
        return _replaced(pair, [(link, write(link.source[0]), write(link.target[0]))])

    def with_a_word_in_capitals(self, pair: Pair, rng: Random) -> Pair | None:
        links = _some(self._dictionary.links(pair), 1, rng)
        return _replaced(
            pair, [(link, link.source[0].upper(), link.target[0].upper()) for link in links]
        )

    def with_a_capitalised_source_word(self, pair: Pair, rng: Random) -> Pair | None:
        """A known word is still translated. Without these, every capital would mean a name."""
        links = _some(self._dictionary.links(pair), _MOST_NAMES, rng)
        changes = [(link, _capitalised(link.source[0]), link.target[0]) for link in links]
        return _replaced(pair, changes)

    def after_a_quotation(self, pair: Pair, rng: Random) -> Pair | None:
        """Another pair is quoted before it, as news quotes a speaker and then goes on."""
        quoted = rng.choice(self._sample)
        if not self._quotations or len(quoted[0] + pair[0]) > _MOST_JOINED_CHARACTERS:
            return None
        if rng.random() < _SHARE_WITH_A_COMMA and all(side.endswith(".") for side in quoted):
            quoted = quoted[0][:-1] + ",", quoted[1][:-1] + ","
        write = rng.choice(self._quotations).format
        return f"{write(quoted[0])} {pair[0]}", f"{write(quoted[1])} {pair[1]}"


def with_source_in_title_case(pair: Pair, rng: Random) -> Pair:
    """As in an English heading, whose translation has no more capitals than usual."""
    return " ".join(map(_capitalised, pair[0].split(" "))), pair[1]


def _capitalised(word: str) -> str:
    return word[:1].upper() + word[1:]


def without_full_stops(pair: Pair, rng: Random) -> Pair | None:
    if all(side.endswith(_FULL_STOPS) and side[-2:-1].isalnum() for side in pair):
        return pair[0][:-1], pair[1][:-1]
    return None


def _number_links(pair: Pair) -> list[WordLink]:
    """The numbers that each side has just once."""
    sources, targets = (list(_NUMBER.finditer(side)) for side in pair)
    links = [
        WordLink(source, target)
        for source in sources
        for target in targets
        if source[0] == target[0]
    ]
    numbers = [link.source[0] for link in links]
    return [
        link
        for link, number in zip(links, numbers, strict=True)
        if numbers.count(number) == 1 and number not in _SINGULAR_NUMBERS
    ]


def _new_number(rng: Random) -> str:
    digits = rng.choices(string.digits, k=rng.randint(1, _MOST_DIGITS - 1))
    return rng.choice(string.digits[1:]) + "".join(digits)


def _some(links: list[WordLink], most: int, rng: Random) -> list[WordLink]:
    """From one to `most` of them, in their order."""
    count = min(len(links), rng.randint(1, most))
    return [links[index] for index in sorted(rng.sample(range(len(links)), count))]


def _replaced(pair: Pair, changes: Sequence[tuple[WordLink, str, str]]) -> Pair | None:
    """Each change has the new words for the two sides. With no change, it gives None."""
    if not changes:
        return None
    sides = list(pair)
    for side in (0, 1):
        spans = [(link[side].span(), words[side]) for link, *words in changes]
        for (start, end), word in sorted(spans, reverse=True):
            sides[side] = sides[side][:start] + word + sides[side][end:]
    return sides[0], sides[1]
