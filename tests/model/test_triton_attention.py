"""The GPU's attention kernels, against the plain function."""

import random

import pytest
import torch
from torch import nn

from dragoman.model.batch_layout import Layout
from dragoman.model.caches.interface import PackedKeyValues
from dragoman.model.kernels import operations
from dragoman.model.layers.blocks import attend

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
]
DEVICE, DTYPE, HEADS = torch.device("cuda"), torch.bfloat16, 3


def random_inputs(width, causal, longest):
    """The keys and values are parts of one tensor, as they are when one product makes them."""
    rng = random.Random(width)
    torch.manual_seed(width)
    query_lengths, key_lengths = (
        [1, longest, *(rng.randint(1, longest) for _ in range(5))] for _ in range(2)
    )
    layout = Layout(query_lengths, DEVICE)
    key_layout = layout if causal else Layout(key_lengths[::-1], DEVICE)
    query = torch.randn(len(layout.slots), HEADS * width, device=DEVICE).to(DTYPE)
    both = torch.randn(len(key_layout.slots), 2 * HEADS * width, device=DEVICE).to(DTYPE)
    return query, layout, PackedKeyValues(*both.chunk(2, dim=1), key_layout, HEADS, causal)


def output_and_gradients(function, query, key_values, dtype):
    query, key, value = (x.detach().to(dtype).requires_grad_() for x in (query, *key_values[:2]))
    torch.manual_seed(0)
    output = function(query, key_values._replace(key=key, value=value))
    direction = torch.arange(output.numel(), device=DEVICE).sin().view_as(output).to(dtype)
    return output, *torch.autograd.grad(output, (query, key, value), direction)


def assert_agree(query, layout, key_values, rate, dropout):
    fast = output_and_gradients(
        lambda q, kv: operations._triton_attention(q, layout, kv, rate), query, key_values, DTYPE
    )
    plain = output_and_gradients(
        lambda q, kv: attend(q, layout, kv.padded(), dropout), query, key_values, torch.float64
    )
    for actual, expected in zip(fast, plain, strict=True):
        assert (actual - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("width", operations._TRITON_HEAD_WIDTHS)
def test_the_output_and_the_gradients_are_the_plain_functions(width, causal):
    assert_agree(*random_inputs(width, causal, longest=100), 0.0, nn.Identity())


@pytest.mark.parametrize("causal", [False, True])
def test_dropout_has_its_rate_and_both_passes_drop_the_same_weights(causal):
    width, rate = 64, 0.25
    query, layout, key_values = random_inputs(width, causal, longest=width)

    # With a unit vector for each value, the output shows which weights were kept.
    units = torch.eye(width, device=DEVICE, dtype=DTYPE)[key_values.layout.positions]
    showing = key_values._replace(value=units.repeat(1, HEADS))
    torch.manual_seed(0)
    kept, whole = (
        layout.split_heads(operations._triton_attention(query, layout, showing, r), HEADS) > 0
        for r in (rate, 0.0)
    )
    assert float(kept.sum() / whole.sum()) == pytest.approx(1 - rate, abs=0.02)
    assert not torch.equal(kept[:, 0], kept[:, 1])
    assert_agree(query, layout, key_values, rate, lambda weights: weights * kept / (1 - rate))
