"""Finds stretches of a corpus in which each translation stands a few lines off its source.

Two files stay of equal length if one loses a line and later gains one. A sentence and its
translation have like lengths (Gale and Church 1993), and mostly agree in two traits: being a
question, and starting as the line before does. The traits help in a corpus that is sorted by
length. A stretch has slipped if all that fits its shifted pairs far better than it fits the pairs
as they stand.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import log
from operator import eq

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float32]

MAX_SHIFT = 8  # lines. Each costs two passes over the lengths

_SHIFTS = [shift for shift in range(-MAX_SHIFT, MAX_SHIFT + 1) if shift]
_CHUNK_PAIRS = 50_000  # are judged together, which bounds the memory and follows a mixed corpus
_BLOCK_PAIRS = 25  # of which the spread of lengths is measured. Most blocks have just one shift
_LENGTH_SMOOTHING = 10  # characters that are added to each length, since short texts vary more
_LEAST_SPREAD = 0.02  # of the logarithm of a ratio of lengths, so that copies don't divide by 0
_QUESTION_MARKS = "?？؟"
_START_BYTES = 3  # a short word, or a Chinese character
_IS_QUESTION, _STARTS_LIKE_LAST = 1, 2  # the traits, which are the lowest bits of a side's outline
_TRAIT_VALUES = 4  # that those bits can have. The side's length is in the bits above them
_TRAITS_KEPT = {_IS_QUESTION: 0.9, _STARTS_LIKE_LAST: 0.5}
"""For the bit of each trait, the share of pairs in which a translation is bound to have it too."""
_LEAST_FIT = -3.0  # in log-odds, since one translation in twenty may be as free as it likes
_COST_PER_PAIR = 0.1  # in log-odds. It keeps chance from adding up where lengths tell nothing
_LEAST_EVIDENCE = 25.0  # in log-odds. Chance gives as much once in some billions of pairs
_MARGIN = 3  # pairs that are added at each end, as a few may fit either way


class PairTraits:
    """It keeps four bytes of each pair: the two lengths, and two traits of each side."""

    def __init__(self) -> None:
        self._sides = bytearray()
        self._last_starts = [b"", b""]

    def add(self, pairs: Sequence[tuple[str, str]]) -> None:
        """Their sides are trimmed, and have from 1 to `MAX_SIDE_CHARACTERS` characters."""
        outlines = np.empty((len(pairs), 2), np.uint16)
        for side, texts in enumerate(zip(*pairs, strict=True)):
            starts = [text[:_START_BYTES].encode()[:_START_BYTES] for text in texts]
            starts_like_last = np.fromiter(
                map(eq, starts, [self._last_starts[side], *starts]), bool
            )
            is_question = np.array([text[-1] in _QUESTION_MARKS for text in texts])
            traits = _IS_QUESTION * is_question + _STARTS_LIKE_LAST * starts_like_last
            outlines[:, side] = _TRAIT_VALUES * np.fromiter(map(len, texts), int) + traits
            self._last_starts[side] = starts[-1]
        self._sides += outlines.tobytes()

    def slipped_stretches(self) -> list[range]:
        """The indices of their pairs, in order."""
        pairs = np.frombuffer(self._sides, np.uint16).reshape(-1, 2)
        if len(pairs) < _BLOCK_PAIRS + 2 * MAX_SHIFT:
            return []
        is_slipped = np.zeros(len(pairs), bool)
        edges = np.linspace(0, len(pairs), 2 + len(pairs) // _CHUNK_PAIRS, dtype=int).tolist()
        for first, last in pairwise(edges):
            for start, stop in _stretches_in(pairs[first:last]):
                is_slipped[max(0, first + start - _MARGIN) : first + stop + _MARGIN] = True
        for (_, stop), (start, _) in pairwise(_runs(is_slipped)):
            is_slipped[stop:start] = start - stop < _BLOCK_PAIRS  # too few to be told from chance
        return [range(start, stop) for start, stop in _runs(is_slipped)]


def _stretches_in(pairs: npt.NDArray[np.uint16]) -> Iterator[tuple[int, int]]:
    """Those of different shifts may overlap."""
    lengths, traits = np.divmod(np.ascontiguousarray(pairs.T), _TRAIT_VALUES)
    source, target = np.log(lengths + _LENGTH_SMOOTHING, dtype=np.float32)
    target -= np.median(target - source)
    misfits = {shift: np.abs(np.roll(target, -shift) - source) for shift in (0, *_SHIFTS)}
    aligned, unrelated = _spreads(list(misfits.values()))
    by_traits = _trait_log_odds(traits[1])

    def fit(shift: int) -> Floats:
        """For each source, the log-odds that the target so far below it is its translation."""
        by_length = log(unrelated / aligned) - misfits[shift] * (1 / aligned - 1 / unrelated)
        log_odds: Floats = np.maximum(by_length, _LEAST_FIT)
        log_odds += by_traits.take(_TRAIT_VALUES * traits[0] + np.roll(traits[1], -shift))
        return log_odds

    as_it_stands = fit(0)
    for shift in _SHIFTS:
        shifted = fit(shift)
        for start, stop in _strong_stretches(shifted - as_it_stands - _COST_PER_PAIR):
            if shifted[start:stop].sum() > 0:  # or else both are bad, and this one only less so
                yield start + min(0, shift), stop + max(0, shift)


def _trait_log_odds(targets: npt.NDArray[np.uint16]) -> Floats:
    """[source's traits, target's]. To agree counts for more, the rarer a trait is among targets."""
    values = np.arange(_TRAIT_VALUES)
    log_odds = np.zeros((_TRAIT_VALUES, _TRAIT_VALUES), np.float32)
    for bit, kept in _TRAITS_KEPT.items():
        share = (np.count_nonzero(targets & bit) + 1) / (len(targets) + 2)
        chance = np.where(values & bit, share, 1 - share)
        agree = (values[:, None] & bit) == (values & bit)
        log_odds += np.log(kept * agree / chance + 1 - kept)
    return log_odds


def _spreads(misfits: list[Floats]) -> tuple[float, float]:
    """The mean misfit of translations, and of neighbours that are none, however much has slipped.

    In a block of pairs, the first is that of the best shift, and the second that of most shifts.
    """
    blocks = len(misfits[0]) // _BLOCK_PAIRS
    means = [m[: blocks * _BLOCK_PAIRS].reshape(blocks, -1).mean(axis=1) for m in misfits]
    aligned, unrelated = np.median([np.min(means, axis=0), np.median(means, axis=0)], axis=1)
    return max(float(aligned), _LEAST_SPREAD), max(float(unrelated), _LEAST_SPREAD)


def _strong_stretches(evidence: Floats) -> Iterator[tuple[int, int]]:
    """Where the evidence adds up to enough: Page's cumulative sum, forward and backward.

    A sum that has grown in a stretch takes long to fall after it, so the two must both be positive.
    """
    forward, backward = _cumulative_sum(evidence), _cumulative_sum(evidence[::-1])[::-1]
    if forward.max() < _LEAST_EVIDENCE:
        return
    for start, stop in _runs((forward > 0) & (backward > 0)):
        within = _cumulative_sum(evidence[start:stop])
        if within.max() >= _LEAST_EVIDENCE:
            yield start, stop


def _cumulative_sum(evidence: Floats) -> npt.NDArray[np.float64]:
    """For each place, the greatest sum of a stretch that ends there, or else 0."""
    total: npt.NDArray[np.float64] = evidence.cumsum(dtype=np.float64)
    total -= np.minimum(np.minimum.accumulate(total), 0)
    return total


def _runs(flags: npt.NDArray[np.bool_]) -> list[list[int]]:
    """The start and the stop of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    runs: list[list[int]] = edges.reshape(-1, 2).tolist()
    return runs
