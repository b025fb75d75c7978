"""Attention over packed sentences on a GPU, as two Triton kernels. `attend` is their reference.

They work as FlashAttention does (Dao et al. 2022): block by block, and the backward pass computes
the weights again. But PyTorch's kernels are made for long texts. Their blocks are four times as
long as a usual sentence, and they need the sentences to be padded first.

A program has one block of one head of one sentence. Triton's kernels take no type annotations.
"""
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = tl.constexpr(32)  # tokens
_WARPS = 2
_KEYS_PER_QUERY = tl.constexpr(4099)  # a prime, by which each weight gets its own random number


@triton.jit
def _bounds(starts, sentence):
    start = tl.load(starts + sentence)
    return start, (tl.load(starts + sentence + 1) - start).to(tl.int32)


@triton.jit
def _load(head, stride, places, length, WIDTH: tl.constexpr):
    """Some tokens' vectors, [BLOCK, WIDTH]. `head` points at the sentence's first."""
    cells = head + places[:, None] * stride + tl.arange(0, WIDTH)[None, :]
    return tl.load(cells, places[:, None] < length, 0.0)


@triton.jit
def _store(head, stride, places, length, vectors, WIDTH: tl.constexpr):
    cells = head + places[:, None] * stride + tl.arange(0, WIDTH)[None, :]
    tl.store(cells, vectors.to(head.dtype.element_ty), places[:, None] < length)


@triton.jit
def _scores(q, k, rows, columns, keys, WIDTH: tl.constexpr, CAUSAL: tl.constexpr):
    is_visible = columns[None, :] < keys
    if CAUSAL:
        is_visible = is_visible & (columns[None, :] <= rows[:, None])
    return tl.where(is_visible, tl.dot(q, tl.trans(k)) * WIDTH**-0.5, -float("inf"))


@triton.jit
def _dropout_factors(seed, rows, columns, RATE: tl.constexpr):
    factors = tl.full([BLOCK, BLOCK], 1 / (1 - RATE), tl.float32)
    if RATE > 0:
        draws = tl.rand(seed, rows[:, None] * _KEYS_PER_QUERY + columns[None, :])
        factors = tl.where(draws >= RATE, factors, 0.0)
    return factors


@triton.jit
def _forward(
    query, key, value, output, log_sums, query_starts, key_starts, seeds,
    query_stride, key_stride, value_stride,
    HEADS: tl.constexpr, WIDTH: tl.constexpr, CAUSAL: tl.constexpr, RATE: tl.constexpr,
):  # fmt: skip
    sentence, head = tl.program_id(0) // HEADS, tl.program_id(0) % HEADS
    first = tl.program_id(1) * BLOCK
    query_start, queries = _bounds(query_starts, sentence)
    key_start, keys = _bounds(key_starts, sentence)
    if first >= queries:
        return
    seed = tl.load(seeds) + tl.program_id(0)
    query += query_start * query_stride + head * WIDTH
    key += key_start * key_stride + head * WIDTH
    value += key_start * value_stride + head * WIDTH

    rows = first + tl.arange(0, BLOCK)
    q = _load(query, query_stride, rows, queries, WIDTH)
    highest = tl.full([BLOCK], -float("inf"), tl.float32)
    total, mixed = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK, WIDTH], tl.float32)
    for column in range(0, first + 1 if CAUSAL else keys, BLOCK):
        columns = column + tl.arange(0, BLOCK)
        k = _load(key, key_stride, columns, keys, WIDTH)
        v = _load(value, value_stride, columns, keys, WIDTH)
        scores = _scores(q, k, rows, columns, keys, WIDTH, CAUSAL)
        new_highest = tl.maximum(highest, tl.max(scores, 1))
        weights, rescale = tl.exp(scores - new_highest[:, None]), tl.exp(highest - new_highest)
        highest, total = new_highest, total * rescale + tl.sum(weights, 1)
        weights *= _dropout_factors(seed, rows, columns, RATE)
        mixed = mixed * rescale[:, None] + tl.dot(weights.to(v.dtype), v)

    output += (query_start * HEADS + head) * WIDTH
    _store(output, HEADS * WIDTH, rows, queries, mixed / total[:, None], WIDTH)
    log_sums += query_start * HEADS + head
    tl.store(log_sums + rows * HEADS, highest + tl.log(total), rows < queries)


@triton.jit
def _block_backward(
    q, k, v, o, o_grad, log_sum, seed, rows, columns, keys,
    WIDTH: tl.constexpr, CAUSAL: tl.constexpr, RATE: tl.constexpr,
):  # fmt: skip
    """A block's weights after dropout, and the gradient by its products of queries and keys."""
    weights = tl.exp(_scores(q, k, rows, columns, keys, WIDTH, CAUSAL) - log_sum[:, None])
    factors = _dropout_factors(seed, rows, columns, RATE)
    mean_grad = tl.sum(o.to(tl.float32) * o_grad.to(tl.float32), 1)
    grad = weights * (tl.dot(o_grad, tl.trans(v)) * factors - mean_grad[:, None]) * WIDTH**-0.5
    return (weights * factors).to(v.dtype), grad.to(v.dtype)


@triton.jit
def _backward(
    query, key, value, output, log_sums, query_starts, key_starts, seeds,
    output_grad, query_grad, key_grad, value_grad,
    query_stride, key_stride, value_stride,
    HEADS: tl.constexpr, WIDTH: tl.constexpr, CAUSAL: tl.constexpr, RATE: tl.constexpr,
):  # fmt: skip
    """It serves its block of keys and then its block of queries, so no two programs share a sum."""
    sentence, head = tl.program_id(0) // HEADS, tl.program_id(0) % HEADS
    first = tl.program_id(1) * BLOCK
    query_start, queries = _bounds(query_starts, sentence)
    key_start, keys = _bounds(key_starts, sentence)
    seed, own = tl.load(seeds) + tl.program_id(0), first + tl.arange(0, BLOCK)
    stride: tl.constexpr = HEADS * WIDTH
    of_queries, of_keys = query_start * stride + head * WIDTH, key_start * stride + head * WIDTH
    query += query_start * query_stride + head * WIDTH
    key += key_start * key_stride + head * WIDTH
    value += key_start * value_stride + head * WIDTH
    log_sums += query_start * HEADS + head

    if first < keys:
        k = _load(key, key_stride, own, keys, WIDTH)
        v = _load(value, value_stride, own, keys, WIDTH)
        k_grad, v_grad = tl.zeros([BLOCK, WIDTH], tl.float32), tl.zeros([BLOCK, WIDTH], tl.float32)
        for row in range(first if CAUSAL else 0, queries, BLOCK):
            rows = row + tl.arange(0, BLOCK)
            q = _load(query, query_stride, rows, queries, WIDTH)
            o = _load(output + of_queries, stride, rows, queries, WIDTH)
            o_grad = _load(output_grad + of_queries, stride, rows, queries, WIDTH)
            log_sum = tl.load(log_sums + rows * HEADS, rows < queries, 0.0)
            weights, grad = _block_backward(
                q, k, v, o, o_grad, log_sum, seed, rows, own, keys, WIDTH, CAUSAL, RATE
            )
            v_grad += tl.dot(tl.trans(weights), o_grad)
            k_grad += tl.dot(tl.trans(grad), q)
        _store(key_grad + of_keys, stride, own, keys, k_grad, WIDTH)
        _store(value_grad + of_keys, stride, own, keys, v_grad, WIDTH)

    if first < queries:
        q = _load(query, query_stride, own, queries, WIDTH)
        o = _load(output + of_queries, stride, own, queries, WIDTH)
        o_grad = _load(output_grad + of_queries, stride, own, queries, WIDTH)
        log_sum = tl.load(log_sums + own * HEADS, own < queries, 0.0)
        q_grad = tl.zeros([BLOCK, WIDTH], tl.float32)
        for column in range(0, first + 1 if CAUSAL else keys, BLOCK):
            columns = column + tl.arange(0, BLOCK)
            k = _load(key, key_stride, columns, keys, WIDTH)
            v = _load(value, value_stride, columns, keys, WIDTH)
            _, grad = _block_backward(
                q, k, v, o, o_grad, log_sum, seed, own, columns, keys, WIDTH, CAUSAL, RATE
            )
            q_grad += tl.dot(grad, k)
        _store(query_grad + of_queries, stride, own, queries, q_grad, WIDTH)


def _launch(
    kernel: Any, tensors: list[Tensor], longest: int, heads: int, causal: bool, rate: float
) -> None:
    query, key, value, _, _, starts, *_ = tensors
    grid = (len(starts) - 1) * heads, triton.cdiv(longest, BLOCK.value)
    strides = query.stride(0), key.stride(0), value.stride(0)
    with torch.cuda.device_of(query):
        width = query.size(1) // heads
        kernel[grid](*tensors, *strides, heads, width, causal, rate, num_warps=_WARPS, num_stages=1)


@torch.library.custom_op("dragoman::packed_attention", mutates_args=())
def packed_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_starts: Tensor,
    key_starts: Tensor,
    seed: Tensor,
    longest: int,
    heads: int,
    causal: bool,
    rate: float,
) -> tuple[Tensor, Tensor]:
    """The heads' outputs, and for the backward pass the logarithms of the softmax's denominators.

    `longest` is of the queries' sentences and the keys', and `rate` is dropout's.
    """
    results = _new_results(query, heads)
    tensors = [query, key, value, *results, query_starts, key_starts, seed]
    _launch(_forward, tensors, longest, heads, causal, rate)
    return results


@torch.library.custom_op("dragoman::packed_attention_backward", mutates_args=())
def _gradients(
    saved: list[Tensor], output_grad: Tensor, longest: int, heads: int, causal: bool, rate: float
) -> list[Tensor]:
    grads = _new_gradients(saved)
    _launch(_backward, [*saved, output_grad.contiguous(), *grads], longest, heads, causal, rate)
    return grads


def _new_results(query: Tensor, heads: int) -> tuple[Tensor, Tensor]:
    return query.new_empty(query.shape), query.new_empty(query.size(0), heads, dtype=torch.float32)


def _new_gradients(saved: list[Tensor], *_: Any) -> list[Tensor]:
    return [x.new_empty(x.shape) for x in saved[:3]]


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    query, key, value, query_starts, key_starts, seed, *ctx.settings = inputs
    ctx.save_for_backward(query, key, value, *output, query_starts, key_starts, seed)


def _differentiate(ctx: Any, output_grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    return *_gradients(list(ctx.saved_tensors), output_grad, *ctx.settings), *[None] * 7


# `torch.compile` must be told the shapes of their results, and that one is the other's gradient.
packed_attention.register_fake(lambda query, *others: _new_results(query, heads=others[-3]))
_gradients.register_fake(_new_gradients)
packed_attention.register_autograd(_differentiate, setup_context=_save)
