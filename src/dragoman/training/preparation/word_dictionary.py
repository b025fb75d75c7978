"""The words of a corpus that translate each other, found by how often they share a pair.

Two words are taken for translations if each is the other's best match by Dice's coefficient. That
finds the commoner nouns, adjectives and names, which is all that `augmentation` needs.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from dragoman.data.corpus import Pair
from dragoman.training.preparation.typography import APOSTROPHES

WORD = re.compile(r"(?<![\w-])[^\W\d_]{3,}(?![\w-])")  # and not a part of well-known
_ELISION = re.compile(rf"(?<=\w[{APOSTROPHES}])")

_LEAST_USES = 5  # pairs. With fewer, any two words of one sentence would seem to match
_MOST_SHARE = 0.05  # of the pairs. A word that is in more is a function word
_LEAST_DICE = 0.5
_MOST_WORDS = 50  # of a sentence. The work grows with the product of its two sides' words


class WordLink(NamedTuple):
    """Where a word stands in a source, and its translation in the target."""

    source: re.Match[str]
    target: re.Match[str]

    @property
    def is_name(self) -> bool:
        return self.source[0] == self.target[0] and self.source[0][0].isupper()


class WordDictionary:
    def __init__(self, sample: Sequence[Pair]):
        sources, source_words = _numbered_words([source for source, _ in sample])
        targets, target_words = _numbered_words([target for _, target in sample])
        self.translations = {
            source_words[source]: target_words[target]
            for source, target in _mutual_matches(sources, targets)
        }

    def links(self, pair: Pair) -> list[WordLink]:
        """In the source's order. A capitalised word that both sides have is a link too."""
        sources, targets = map(_replaceable_words, pair)
        links = []
        for word, place in sources.items():
            is_name = word in targets and WordLink(place, targets[word]).is_name
            if match := targets.pop(word if is_name else self.translations.get(word, ""), None):
                links.append(WordLink(place, match))
        return links


def _replaceable_words(text: str) -> dict[str, re.Match[str]]:
    """Of a word that comes twice, it is not known which translation is whose.

    Nor can another word take the place of one after an elision: "l'eau" must not become "l'X".
    """
    places = list(WORD.finditer(text))
    words = [place[0].lower() for place in places]
    counts = Counter(words)
    return {
        word: place
        for word, place in zip(words, places, strict=True)
        if counts[word] == 1 and not _ELISION.match(text, place.start())
    }


def _numbered_words(texts: Sequence[str]) -> tuple[list[list[int]], list[str]]:
    """Each text's distinct words as numbers, and those words. Rare and common ones are left out."""
    sets = [set(WORD.findall(text.lower())[:_MOST_WORDS]) for text in texts]
    counts = Counter(chain.from_iterable(sets))
    words = sorted(w for w, n in counts.items() if _LEAST_USES <= n <= _MOST_SHARE * len(texts))
    numbers = {word: number for number, word in enumerate(words)}
    return [[numbers[word] for word in each if word in numbers] for each in sets], words


def _mutual_matches(sources: list[list[int]], targets: list[list[int]]) -> set[tuple[int, int]]:
    source_uses, target_uses = (
        np.bincount(np.fromiter(chain.from_iterable(side), np.int64)) for side in (sources, targets)
    )
    width = max(1, len(target_uses))
    sides = zip(sources, targets, strict=True)
    together = (s * width + t for source, target in sides for s in source for t in target)
    codes, shared = np.unique(np.fromiter(together, np.int64), return_counts=True)
    source, target = np.divmod(codes, width)
    dice: npt.NDArray[np.float64] = 2 * shared / (source_uses[source] + target_uses[target])

    strong = np.flatnonzero(dice >= _LEAST_DICE)
    order = strong[dice[strong].argsort(kind="stable")]  # so that a dictionary keeps the best
    matches = list(zip(source[order].tolist(), target[order].tolist(), strict=True))
    best_sources = {target: source for source, target in matches}
    return {(s, t) for s, t in dict(matches).items() if best_sources[t] == s}
