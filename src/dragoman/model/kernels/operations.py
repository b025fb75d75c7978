"""PyTorch's layers and functions, each with a faster way where there is one.

The last line of each is the plain function, and the lines before it compute the same. Attention's
plain function is `attend`, in `model/layers/blocks.py`.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dragoman.model.batch_layout import Layout
from dragoman.model.caches.interface import KeyValues, PackedKeyValues
from dragoman.model.initialisation import reset_linear
from dragoman.model.kernels import native
from dragoman.model.modified_modules import is_patched


def product(a: Tensor, b: Tensor, total: Tensor | None = None) -> Tensor:
    """`a @ b` for two matrices, added to `total` in place if there is one. It has no gradient."""
    if native.supports(a):
        return native.product(a, b, total)
    return a @ b if total is None else total.add_(a @ b)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if native.supports(x):
        return native.Projections.apply(x, weight, bias)[0]
    return F.linear(x, weight, bias)


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        reset_linear(self)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def project(x: Tensor, *layers: Linear) -> Sequence[Tensor]:
    """Each layer's output for the same input."""
    can_merge = all(is_unmodified(layer) for layer in layers)
    if can_merge and native.supports(x):
        parameters = [tensor for layer in layers for tensor in (layer.weight, layer.bias)]
        return native.Projections.apply(x, *parameters)
    if can_merge and not x.is_cpu and layers[0].training:  # one wide product keeps a GPU busier
        weight = torch.cat([layer.weight for layer in layers])
        bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        return F.linear(x, weight, bias).split([layer.out_features for layer in layers], dim=1)
    return [layer(x) for layer in layers]


class LayerNorm(nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        if native.supports(x):
            return native.Norm.apply(x, self.weight, self.bias, self.eps, True)
        return super().forward(x)


class RMSNorm(nn.RMSNorm):
    def forward(self, x: Tensor) -> Tensor:
        if native.supports(x):
            return native.Norm.apply(x, self.weight, None, self.eps, False)
        return super().forward(x)


_MIN_POOL_SIZE = 1 << 21  # numbers, so that even small masks seldom overlap


@lru_cache(maxsize=16)
def _mask_pool(rate: float, size: int, dtype: torch.dtype) -> Tensor:
    draws = torch.rand(size, generator=torch.Generator().manual_seed(size))
    return draws.ge_(rate).div_(1 - rate).to(dtype)


def _pooled_mask(rate: float, x: Tensor) -> Tensor:
    count = x.numel()
    size = max(_MIN_POOL_SIZE, 2 << count.bit_length())  # powers of two, so that pools are few
    offset = int(torch.randint(size - count, ()))
    window = _mask_pool(rate, size, x.dtype)[offset : offset + count]
    return window.view(x.shape)


class Dropout(nn.Dropout):
    """On a CPU, PyTorch takes ten times as long to draw a mask as to apply it.

    So the native kernels hash each element's index. Without them, masks are drawn once, into a
    pool at least twice their size, and each call takes the window at a random offset.
    """

    @property
    def rate(self) -> float:
        return self.p if self.training else 0.0

    def forward(self, x: Tensor) -> Tensor:
        if not self.rate:
            return x
        if native.supports(x):
            return native.DropAndAdd.apply(x, None, self.p)
        if x.is_cpu and not torch.compiler.is_compiling():
            return x * _pooled_mask(self.p, x)
        return F.dropout(x, self.p)

    def and_add(self, y: Tensor, x: Tensor) -> Tensor:
        """dropout(y) + x"""
        if self.rate and native.supports(y):
            return native.DropAndAdd.apply(y, x, self.p)
        return self.forward(y) + x

    def after_relu(self, x: Tensor) -> Tensor:
        """dropout(relu(x)). It overwrites `x`."""
        if native.supports(x):
            return native.ReluAndDrop.apply(x, self.rate)
        return self.forward(x.relu_())


_ORIGINAL_FORWARDS: dict[type, object] = {Linear: Linear.forward, Dropout: Dropout.forward}


def is_unmodified(module: nn.Module) -> bool:
    """Whether a kernel may replace this module: it has no subclass's code, hook or patch."""
    kind = type(module)
    return _ORIGINAL_FORWARDS.get(kind) is kind.forward and not is_patched(module)


def fused_attention(
    query: Tensor, layout: Layout, key_values: KeyValues, rate: float, bias: Tensor | None = None
) -> Tensor | None:
    """What `attend` gives, in one kernel, or None if there is none for these inputs."""
    if not query.is_cpu or torch.compiler.is_compiling():
        return _pytorchs_attention(query, layout, key_values, rate, bias)
    learns_bias = bias is not None and bias.requires_grad  # the kernel gives it no gradient
    packed = key_values.packed()
    if packed is not None and native.supports(query) and not learns_bias:
        return _native_attention(query, layout, packed, rate, bias)
    return None


def _pytorchs_attention(
    query: Tensor, layout: Layout, key_values: KeyValues, rate: float, bias: Tensor | None
) -> Tensor:
    key, value, visible = key_values.padded()
    query = layout.split_heads(query, key.size(1))
    packed = key_values.packed()
    is_causal = packed is not None and packed.causal and bias is None
    mask: Tensor | None
    if bias is not None:
        mask = bias.to(query.dtype).masked_fill(~visible, -math.inf)
    else:
        mask = None if is_causal else visible  # FlashAttention takes no mask
    heads = F.scaled_dot_product_attention(query, key, value, mask, rate, is_causal=is_causal)
    return layout.join_heads(heads)


def _native_attention(
    query: Tensor, layout: Layout, key_values: PackedKeyValues, rate: float, bias: Tensor | None
) -> Tensor | None:
    """None unless each head's width is a whole number of vector registers."""
    key, value, key_layout, heads, causal = key_values
    unit = heads * native.kernels.LANES
    if key.size(1) % unit or value.size(1) % unit:
        return None
    # All sentences have the same bias: [1, heads, queries, keys] → [heads · queries, keys].
    table = (
        None if bias is None else bias.expand(-1, heads, -1, -1).flatten(0, 2).contiguous().numpy()
    )
    shape = (layout.starts, key_layout.starts), heads, causal, table
    return native.PackedAttention.apply(query, key, value, shape, rate)
