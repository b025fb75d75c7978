"""How sentences of unequal length share a tensor.

A batch is packed: its sentences lie end to end in a [tokens, width] tensor, so that no matrix
product is spent on padding. Only attention needs to know where each sentence starts and ends.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor


class Layout:
    """The place of each packed token in a padded [sentences, longest] grid."""

    def __init__(self, lengths: Sequence[int] | npt.NDArray[np.int64], device: torch.device):
        counts = torch.as_tensor(lengths)
        real = torch.arange(int(counts.max())) < counts[:, None]
        self.sentences, self.longest = real.shape
        self.slots = real.flatten().nonzero()[:, 0].to(device)
        self.positions = self.slots % self.longest
        self.padding_mask = real[:, None, None, :].to(device)  # True where a key may be seen

    @cached_property
    def causal_mask(self) -> Tensor:
        """Hides later positions (section 3.2.3), and with them the padding, which comes last."""
        steps = torch.arange(self.longest, device=self.slots.device)
        return steps[:, None] >= steps

    def pad(self, x: Tensor) -> Tensor:
        """[tokens, width] → [sentences, longest, width]"""
        if len(x) < self.sentences * self.longest:
            x = x.new_zeros(self.sentences * self.longest, x.size(1)).index_copy_(0, self.slots, x)
        return x.view(self.sentences, self.longest, -1)

    def unpad(self, x: Tensor) -> Tensor:
        """[sentences, longest, width] → [tokens, width]"""
        x = x.flatten(0, 1)
        return x.index_select(0, self.slots) if len(self.slots) < len(x) else x


class Packed(NamedTuple):
    """Sentences of token ids, end to end."""

    ids: Tensor  # [tokens]
    layout: Layout


def pack(
    sentences: Sequence[Sequence[int] | npt.NDArray[np.integer]], device: torch.device
) -> Packed:
    ids = torch.from_numpy(np.concatenate(sentences, dtype=np.int64))
    return Packed(ids.to(device), Layout([len(sentence) for sentence in sentences], device))
