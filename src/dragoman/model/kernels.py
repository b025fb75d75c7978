"""Fast stand-ins for `a @ b`, `nn.Linear` and `nn.Dropout`. They compute the same things."""

from functools import lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.model import hardware

ONEDNN_MIN_ROWS = 64
"""oneDNN prepares a routine for each new shape, which a small product doesn't repay."""


def _suits_onednn(x: Tensor) -> bool:
    return (
        hardware.prefers_onednn()
        and x.is_cpu
        and x.dtype == torch.float32
        and len(x) >= ONEDNN_MIN_ROWS
        and not torch.is_autocast_enabled("cpu")
    )


def product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` for two matrices, by this machine's fastest routine. It has no gradient."""
    if not _suits_onednn(a):
        return a @ b
    result: Tensor = torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")
    return result


class _ProductWithGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight.T)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        return product(grad, weight), product(grad.T, x)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not _suits_onednn(x):
        return F.linear(x, weight, bias)
    y: Tensor = _ProductWithGradient.apply(x, weight)
    return y if bias is None else y + bias


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


_POOL_SIZE = 1 << 21


@lru_cache(maxsize=16)
def _mask_pool(rate: float, size: int, dtype: torch.dtype) -> Tensor:
    draws = torch.rand(size, generator=torch.Generator().manual_seed(size))
    return draws.ge_(rate).div_(1 - rate).to(dtype)


class Dropout(nn.Dropout):
    """On a CPU, drawing a mask takes ten times as long as applying it.

    So masks are drawn once, into a pool at least twice their size, and each call takes the
    window at a random offset.
    """

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        if not x.is_cpu:
            return F.dropout(x, self.p)
        size = max(_POOL_SIZE, 2 << x.numel().bit_length())
        offset = int(torch.randint(size - x.numel(), ()))
        return x * _mask_pool(self.p, size, x.dtype)[offset : offset + x.numel()].view(x.shape)
