"""Batches of sentences of similar length, cut by token count (section 5.1), and their collation."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import numpy.typing as npt

from dragoman.spec.config import ModelShape
from dragoman.spec.prompts import Ids, split_source
from dragoman.text.tokenizers.tokenizer import END, START

if TYPE_CHECKING:  # importing it loads every corpus reader, which a user of `collate` doesn't need
    from dragoman.data.mixture import Mixture

Integers = npt.NDArray[np.int64]

JITTER = 0.1
"""Lengths get about this much relative noise before sorting, so that batches vary by epoch."""


class Batch(NamedTuple):
    """The token ids of some pairs, sorted so that the longest pair comes last."""

    sources: list[list[int]]
    targets: list[list[int]]

    def passes(self, max_tokens: int) -> list["Batch"]:
        """Micro-batches for gradient accumulation, one for each forward and backward pass.

        Each has at most `max_tokens` padded tokens, or else is a single pair.
        """
        parts, end = [], len(self.sources)
        while end:
            start = max(0, end - max(1, max_tokens // self._length(end - 1)))
            parts.append(Batch(self.sources[start:end], self.targets[start:end]))
            end = start
        return parts

    @property
    def padded_tokens(self) -> int:
        """Attention may pad each sentence to the longest, so this decides a pass's memory."""
        return len(self.sources) * self._length(-1)

    def _length(self, index: int) -> int:
        return 1 + max(len(self.sources[index]), len(self.targets[index]))


class StackInput(NamedTuple):
    """What an encoder or a decoder reads: sentences laid end to end, with no padding."""

    ids: Integers  # [tokens]
    lengths: Integers  # [sentences]
    scored: Integers | None = None  # the places in `ids` that have a label, if not all have one


class CollatedBatch(NamedTuple):
    """The arrays for teacher forcing. In a model with one stack, both inputs are that stack's."""

    encoder_input: StackInput
    decoder_input: StackInput  # the targets, shifted right
    labels: Integers  # the targets, each followed by END


def collate(sources: Sequence[Ids], targets: Sequence[Ids], shape: ModelShape) -> CollatedBatch:
    all_targets = _end_to_end(targets)
    labels = _inserted(all_targets, END, at_end=True).ids
    if shape == "encoder-decoder" and START not in (all_sources := _end_to_end(sources)).ids:
        encoder_input = _inserted(all_sources, END, at_end=True)  # as in the paper
        return CollatedBatch(encoder_input, _inserted(all_targets, START, at_end=False), labels)

    prompts = [split_source(source, shape) for source in sources]
    if shape == "encoder":
        encoder_input = _end_to_end([encoder_ids for encoder_ids, _ in prompts])
        return CollatedBatch(encoder_input, encoder_input, labels)

    pairs = zip(prompts, targets, strict=True)
    decoder_input = _end_to_end([[*decoder_start, *target] for (_, decoder_start), target in pairs])
    if len(labels) < len(decoder_input.ids):  # of a decoder's prompt, only the last token is scored
        ends = zip(decoder_input.lengths.cumsum(), targets, strict=True)
        scored = np.concatenate([np.arange(end - len(target) - 1, end) for end, target in ends])
        decoder_input = decoder_input._replace(scored=scored)
    if shape == "decoder":
        return CollatedBatch(decoder_input, decoder_input, labels)
    encoder_input = _end_to_end([encoder_ids for encoder_ids, _ in prompts])
    return CollatedBatch(encoder_input, decoder_input, labels)


def _end_to_end(sentences: Sequence[Ids]) -> StackInput:
    ids = np.fromiter(chain.from_iterable(sentences), np.int64)
    return StackInput(ids, np.fromiter(map(len, sentences), np.int64))


def _inserted(sentences: StackInput, token: int, at_end: bool) -> StackInput:
    """With a token at the start of each sentence, or at its end."""
    ends = sentences.lengths.cumsum()
    places = ends if at_end else ends - sentences.lengths
    return StackInput(np.insert(sentences.ids, places, token), sentences.lengths + 1)


def steps_per_epoch(mixture: "Mixture", batch_tokens: int) -> int:
    """The number of steps that gives each about `batch_tokens` target tokens."""
    return min(mixture.epoch_pairs, max(1, round(mixture.epoch_tokens / batch_tokens)))


class BatchStream:
    """The batch of any step, fixed by the seed alone. So resuming needs only the step's number.

    Each epoch has the same number of steps. It has every pair once, but repeats a mixture's smaller
    corpora as its temperature says. A batch mixes the corpora. Ranks share out each step's pairs,
    so their number changes nothing that the model sees.
    """

    def __init__(self, mixture: "Mixture", batch_tokens: int, seed: int):
        self.mixture, self.seed = mixture, seed
        self.steps_per_epoch = steps_per_epoch(mixture, batch_tokens)
        self._epoch = -1
        self._steps: list[Integers] = []

    def batch(self, step: int, rank: int = 0, ranks: int = 1) -> Batch:
        """A rank's share of a step's pairs. It may be empty."""
        pairs = self.mixture.pairs(self._indices(step)[rank::ranks])
        pairs.sort(key=lambda pair: max(map(len, pair)))
        return Batch([pair[0] for pair in pairs], [pair[1] for pair in pairs])

    def target_tokens(self, step: int) -> int:
        """The target tokens of a step over all ranks, counting each sentence's END."""
        return int((self.mixture.lengths[self._indices(step), 1] + 1).sum())

    def _indices(self, step: int) -> Integers:
        epoch, step_in_epoch = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._steps = -1, []  # frees the old order before the new one is made
            self._steps, self._epoch = self._shuffle(epoch), epoch
        return self._steps[step_in_epoch]

    def _shuffle(self, epoch: int) -> list[Integers]:
        """Sort an epoch's pairs by noisy length, cut them into batches, and shuffle those."""
        rng = np.random.default_rng([self.seed, epoch])
        drawn = self.mixture.draw_epoch(rng)
        lengths = self.mixture.lengths if drawn is None else self.mixture.lengths[drawn]

        noisy_lengths = rng.lognormal(0, JITTER, len(lengths))
        noisy_lengths *= lengths[:, 0] + lengths[:, 1]
        order = np.argsort(noisy_lengths)

        tokens = noisy_lengths  # reuses the memory: at 36 million pairs, each array is 288 MB
        tokens[:] = lengths[:, 1][order] + 1
        tokens.cumsum(out=tokens)
        cuts = _even_cuts(tokens, self.steps_per_epoch)

        steps = np.split(order if drawn is None else drawn[order], cuts)
        return [steps[index] for index in rng.permutation(len(steps))]


def _even_cuts(running_total: npt.NDArray[np.float64], parts: int) -> Integers:
    """Where to cut a sequence so that the parts have similar sums, and none is empty."""
    earliest = np.arange(1, parts)  # if each part before a cut had just one item
    ideal = np.searchsorted(running_total, earliest * (running_total[-1] / parts))
    # One sentence may hold more than a step's tokens, and then two cuts would fall together.
    delay = (ideal - earliest).clip(0, len(running_total) - parts)
    return earliest + np.maximum.accumulate(delay)
