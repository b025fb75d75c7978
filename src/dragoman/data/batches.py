"""Batches of sentences of like length, cut by token count (section 5.1)."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from dragoman.data.encoded import EncodedCorpus

Indices = npt.NDArray[np.int64]

JITTER = 0.1
"""Lengths are blurred by about this share before sorting, so that batches vary by epoch."""


class Batch(NamedTuple):
    sources: list[list[int]]
    targets: list[list[int]]

    @property
    def target_tokens(self) -> int:
        """With each sentence's END."""
        return sum(map(len, self.targets)) + len(self.targets)


def steps_per_epoch(corpus: EncodedCorpus, batch_tokens: int) -> int:
    """As many as gives each step about `batch_tokens` target tokens."""
    return min(len(corpus), max(1, round(corpus.target_tokens / batch_tokens)))


class BatchStream:
    """The batches of any step, fixed by the seed alone. So resuming needs only the step's number.

    Each epoch has the same number of steps, and every pair exactly once.
    """

    def __init__(self, corpus: EncodedCorpus, batch_tokens: int, pass_tokens: int, seed: int):
        self.corpus, self.pass_tokens, self.seed = corpus, pass_tokens, seed
        self.steps_per_epoch = steps_per_epoch(corpus, batch_tokens)
        self._epoch = -1
        self._steps: list[Indices] = []

    def passes(self, step: int) -> list[Batch]:
        """A step's pairs, in parts that fit in memory. Their gradients are to be summed."""
        epoch, place = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._steps = epoch, self._shuffle(epoch)
        pairs = [self.corpus.pair(index) for index in self._steps[place]]
        pairs.sort(key=lambda pair: max(map(len, pair)))
        batches = []
        while pairs:
            # Attention pads each sentence to the longest, so that is what a pass must hold.
            count = max(1, self.pass_tokens // (max(map(len, pairs[-1])) + 1))
            taken, pairs = pairs[-count:], pairs[:-count]
            batches.append(Batch([pair[0] for pair in taken], [pair[1] for pair in taken]))
        return batches

    def _shuffle(self, epoch: int) -> list[Indices]:
        chance = np.random.default_rng([self.seed, epoch])
        lengths, steps = self.corpus.lengths, self.steps_per_epoch
        order = np.argsort(lengths.sum(axis=1) * chance.lognormal(0, JITTER, len(lengths)))
        tokens = (lengths[order, 1] + 1).cumsum(dtype=np.int64)
        ordinals = np.arange(1, steps)
        cuts = np.searchsorted(tokens, ordinals * (tokens[-1] / steps))
        # No step may be empty, even where one sentence holds more than a step's tokens.
        spare = np.maximum.accumulate((cuts - ordinals).clip(0, len(order) - steps))
        parts = np.split(order, spare + ordinals)
        return [parts[index] for index in chance.permutation(steps)]
