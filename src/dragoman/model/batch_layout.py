"""How sentences of unequal length share a tensor.

A batch is packed: its sentences lie end to end in a [tokens, width] tensor, so that no matrix
product is spent on padding. Only attention needs to know where each sentence starts and ends.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from dragoman.system.errors import DragomanError

PAD = 0
"""The id that fills a row after its sentence has ended, where a batch is padded."""


def upload(array: npt.NDArray[Any], device: torch.device) -> Tensor:
    """Copy an array to a device. From pinned memory, the CPU need not wait for a GPU's copy."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class TokenPositions(Protocol):
    """Where the tokens of one call of the network stand in their texts.

    For whole texts, their `Layout` says so. While decoding, the key/value cache does.
    """

    @property
    def positions(self) -> Tensor:
        """The position of each packed token, [tokens]."""

    @property
    def query_positions(self) -> Tensor:
        """The same positions on attention's padded grid, [sentences or 1, queries]."""

    @property
    def key_positions(self) -> Tensor:
        """The positions of the tokens that self-attention looks at, [keys]."""

    @property
    def longest(self) -> int:
        """Every position is less than this."""


class Layout:
    """The place of each packed token in a padded [sentences, longest] grid."""

    def __init__(
        self,
        lengths: Sequence[int] | npt.NDArray[np.int64],
        device: torch.device,
        longest: int | None = None,
    ):
        counts = np.asarray(lengths, np.int64)
        longest = longest or counts.max()
        is_token = np.arange(longest) < counts[:, None]  # [sentences, longest]
        slots = np.flatnonzero(is_token)  # of each token, in the flattened grid

        self.starts = np.append(0, counts.cumsum())  # of each sentence, and then the end
        self.slots = upload(slots, device)
        self.positions = upload(slots % longest, device)
        self.padding_mask = upload(is_token, device)[
            :, None, None, :
        ]  # True where a key may be seen

    @classmethod
    def of_mask(cls, mask: Tensor) -> "Layout":
        """From a padding mask, [sentences, 1, longest]."""
        is_token = mask.flatten(1)
        lengths = is_token.sum(dim=1).tolist()
        layout = cls(lengths, mask.device, longest=is_token.size(1))
        if 0 in lengths or not torch.equal(layout.is_token, is_token):
            raise DragomanError("each source must have a token, and its padding must come last.")
        return layout

    @property
    def is_token(self) -> Tensor:
        """True where the grid has a token, [sentences, longest]."""
        return self.padding_mask[:, 0, 0]

    @property
    def longest(self) -> int:
        return self.padding_mask.size(3)

    @property
    def query_positions(self) -> Tensor:
        return torch.arange(self.longest, device=self.slots.device)[None]

    @property
    def key_positions(self) -> Tensor:
        return torch.arange(self.longest, device=self.slots.device)

    @property
    def causal_mask(self) -> Tensor:
        """Hides later positions (section 3.2.3), and with them the padding, which comes last."""
        steps = torch.arange(self.longest, device=self.slots.device)
        return steps[:, None] >= steps

    def _has_padding(self) -> bool:
        # Compiled code always pads, or it would be compiled again for a batch without padding.
        return torch.compiler.is_compiling() or len(self.slots) < self.padding_mask.numel()

    def pad(self, x: Tensor) -> Tensor:
        """[tokens, width] → [sentences, longest, width]"""
        sentences, width = self.padding_mask.size(0), x.size(1)
        if self._has_padding():
            grid = x.new_zeros(sentences * self.longest, width)
            x = grid.index_copy_(0, self.slots, x)
        return x.view(sentences, self.longest, width)

    def unpad(self, x: Tensor) -> Tensor:
        """[sentences, longest, width] → [tokens, width]"""
        x = x.flatten(0, 1)
        return x.index_select(0, self.slots) if self._has_padding() else x

    def split_heads(self, x: Tensor, heads: int) -> Tensor:
        """[tokens, heads · d] → [sentences, heads, longest, d]"""
        return torch.unflatten(self.pad(x), -1, (heads, -1)).transpose(1, 2)

    def join_heads(self, x: Tensor) -> Tensor:
        """[sentences, heads, longest, d] → [tokens, heads · d]"""
        return self.unpad(x.transpose(1, 2).flatten(2))


class Packed(NamedTuple):
    """Sentences of token ids, end to end."""

    ids: Tensor  # [tokens]
    layout: Layout
    scored: Tensor | None = None  # the indices of the tokens that have a label, or None for all

    def padded(self) -> Tensor:
        """[sentences, longest], filled with PAD."""
        return self.layout.pad(self.ids[:, None])[..., 0]


def pack(sentences: Sequence[Sequence[int]], device: torch.device) -> Packed:
    ids = np.fromiter(chain.from_iterable(sentences), np.int64)
    return Packed(upload(ids, device), Layout([len(sentence) for sentence in sentences], device))
