"""A first pass over a corpus: check it, measure it, sample it and choose what to hold out."""

import hashlib
import random
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from dragoman.data.corpus import Corpus, Pair
from dragoman.data.slipped_lines import PairTraits
from dragoman.system.errors import DragomanError, count_of, warn
from dragoman.text.tasks import TRANSLATION

Item = TypeVar("Item")

SAMPLE_PAIRS = 300_000
"""Enough to learn a vocabulary from, and few enough to hold in memory."""

HOLD_OUT_ONE_IN, MAX_HELD_OUT = 20, 500
"""The share and the most pairs held out of a corpus that has no validation set."""

_BLOCK_PAIRS = 1000  # are measured together, which is quicker than one by one


@dataclass(frozen=True)
class Survey:
    """What the first pass learned about a corpus."""

    characters: int
    sample: list[Pair]  # of the training pairs, for the vocabulary
    valid: list[Pair]
    held_out: frozenset[str]  # the sources of `valid`, if it was taken from the corpus itself
    repeats: npt.NDArray[np.bool_]  # for each pair, whether it duplicates an earlier one
    fingerprint: str  # of the pairs, so that it doesn't depend on how the files were saved
    held_out_elsewhere: frozenset[str] = frozenset()  # by the other corpora of a run
    slipped: Sequence[range] = ()  # the indices of pairs whose translations are a few lines off

    @property
    def pairs(self) -> int:
        return len(self.repeats)

    def is_for_training(self, pair: Pair) -> bool:
        """Another corpus may go the other way, so what it holds out counts on either side."""
        return pair[0] not in self.held_out and self.held_out_elsewhere.isdisjoint(pair)


def evenly_spread(items: Sequence[Item], count: int) -> list[Item]:
    """`count` items at even steps. Some repeat if there are fewer than that."""
    return [items[number * len(items) // count] for number in range(count)]


def survey(corpus: Corpus, valid_corpus: Corpus | None, hold_out: bool = True) -> Survey:
    """With no `valid_corpus`, a few pairs are held out to validate on, unless `hold_out` is off."""
    for path in corpus.files:
        if path.is_fifo():
            raise DragomanError(f"{path} is a pipe, but training reads it twice. Save it first.")
    if valid_corpus and valid_corpus.task != corpus.task:
        raise DragomanError(
            f"only one of {corpus.name} and {valid_corpus.name} is a treebank. Give two of a kind."
        )
    valid = valid_corpus.read() if valid_corpus else []
    valid_set, leaked = set(valid), set[Pair]()
    rng = random.Random(0)  # not the run's seed: runs are compared on the same held-out pairs
    digest = hashlib.sha256(repr(valid).encode())
    sample: list[Pair] = []
    sampled: list[int] = []  # the indices of `sample` in the corpus
    traits = PairTraits() if corpus.task == TRANSLATION else None
    skipped: Counter[str] = Counter()
    hashes = array("q")
    count = characters = 0
    unread = corpus.pairs(skipped)
    while block := list(islice(unread, _BLOCK_PAIRS)):
        sides = list(chain.from_iterable(block))
        characters += sum(map(len, sides))
        digest.update("\n".join([*sides, ""]).encode())
        hashes.extend(map(hash, block))
        leaked |= valid_set.intersection(block)
        if traits:
            traits.add(block)
        for index, pair in enumerate(block, start=count):
            if index < SAMPLE_PAIRS:
                sample.append(pair)
                sampled.append(index)
            elif (slot := rng.randrange(index + 1)) < SAMPLE_PAIRS:  # reservoir sampling
                sample[slot], sampled[slot] = pair, index
        count += len(block)
    if not count:
        corpus.report(skipped, 0)
    if leaked:
        warn(
            f"{sum(pair in leaked for pair in valid):,} of the "
            f"{count_of(len(valid), f'validation {corpus.unit}')} also stand in the training set, "
            "so validation scores will flatter the model."
        )
    slipped = traits.slipped_stretches() if traits else []
    held_out: frozenset[str] = frozenset()
    if hold_out and not valid:
        aligned = list(compress(sample, ~within(slipped, count)[sampled]))
        valid = _hold_out(aligned if len(aligned) >= HOLD_OUT_ONE_IN else sample, rng, corpus.name)
        held_out = frozenset(source for source, _ in valid)
        sample = [pair for pair in sample if pair[0] not in held_out]
    repeats = _find_duplicates(hashes)
    return Survey(characters, sample, valid, held_out, repeats, digest.hexdigest(), slipped=slipped)


def within(stretches: Iterable[range], count: int) -> npt.NDArray[np.bool_]:
    """For each of `count` pairs, whether it is in one of the stretches."""
    flags = np.zeros(count, bool)
    for stretch in stretches:
        flags[stretch.start : stretch.stop] = True
    return flags


def _find_duplicates(hashes: "array[int]") -> npt.NDArray[np.bool_]:
    """Which 64-bit hashes equal an earlier one. Sorting takes far less memory than a set.

    Among 36 million pairs, the chance that any two different ones collide is 1 in 30,000.
    """
    values = np.frombuffer(hashes, np.int64)
    order = values.argsort(kind="stable")
    values.sort()
    repeats = np.zeros(len(values), bool)
    repeats[order[1:][values[1:] == values[:-1]]] = True
    return repeats


def _hold_out(sample: Iterable[Pair], rng: random.Random, name: str) -> list[Pair]:
    """One pair for each chosen source. Its other translations must then be kept from training."""
    distinct = list(dict(sample).items())
    if len(distinct) < 2:
        raise DragomanError(f"{name} has only one sentence. Add more, or give --valid.")
    return rng.sample(distinct, min(MAX_HELD_OUT, max(1, len(distinct) // HOLD_OUT_ONE_IN)))
