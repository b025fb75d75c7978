"""What translating gives, and how a text's translation is put together from its sentences'."""

import heapq
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.text.sentences import join_translations, word_spans

Alignment = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Sentence:
    """One sentence of a `Translation`."""

    source: str
    text: str
    confidence: float
    """From 0 to 1: the geometric mean of its tokens' probabilities."""


@dataclass(frozen=True)
class Translation:
    """One of the best translations of a text. For several sentences, both scores are sums."""

    text: str
    score: float
    """What the search ranks by: `log_prob` over the length penalty."""
    log_prob: float
    """The natural logarithm of the translation's probability."""
    sentences: tuple[Sentence, ...] = ()
    alignment: Alignment | None = None
    """If asked for: a source word for each word of `text`, as (source, target), counting from 0."""

    @property
    def confidence(self) -> float:
        """That of its least confident sentence."""
        return min((sentence.confidence for sentence in self.sentences), default=1.0)


def best_combinations(
    parts: Sequence[str], alternatives: Sequence[Sequence[Translation]], n: int, align: bool
) -> list[Translation]:
    """The `n` best ways to choose one alternative for each sentence of a text."""
    totals = [0.0]
    rounds = []  # for each sentence and surviving path: the path it extends, and with what
    for choices in alternatives:
        longer = [(t + one.score, path, one) for path, t in enumerate(totals) for one in choices]
        rounds.append(heapq.nlargest(n, longer, key=lambda entry: entry[0]))
        totals = [total for total, _, _ in rounds[-1]]
    combinations = []
    for path, total in enumerate(totals):
        chosen = []
        for survivors in reversed(rounds):
            _, path, one = survivors[path]
            chosen.append(one)
        chosen.reverse()
        text = join_translations(parts, [one.text for one in chosen])
        log_prob = sum((one.log_prob for one in chosen), 0.0)
        sentences = tuple(one.sentences[0] for one in chosen)
        alignment = _joined_alignment("".join(parts), text, chosen) if align else None
        combinations.append(Translation(text, total, log_prob, sentences, alignment))
    return combinations


def _joined_alignment(source: str, text: str, chosen: Sequence[Translation]) -> Alignment:
    sources = _word_numbers(source, [one.sentences[0].source for one in chosen])
    targets = _word_numbers(text, [one.text for one in chosen])
    links = {
        ours[target]: theirs[word]
        for one, theirs, ours in zip(chosen, sources, targets, strict=True)
        for word, target in one.alignment or ()
    }
    return tuple((word, target) for target, word in links.items())


def _word_numbers(text: str, sentences: Sequence[str]) -> list[list[int]]:
    """Which word of the text each word of each of its sentences lies in."""
    starts, numbers, place = [start for start, _ in word_spans(text)], [], 0
    for sentence in sentences:
        place = text.index(sentence, place)
        numbers.append([bisect_right(starts, place + a) - 1 for a, _ in word_spans(sentence)])
        place += len(sentence)
    return numbers
