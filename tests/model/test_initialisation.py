from dataclasses import replace

import pytest
import torch

from dragoman import paper
from dragoman.model.network import Network
from dragoman.spec.config import ModelConfig

LOCAL = ModelConfig(50, 1, 1, d_model=128, d_ff=16, heads=4, d_k=32, d_v=32, init="local")


def weights_of(kind, config):
    torch.manual_seed(0)
    return dict(kind(config).named_parameters())


@pytest.mark.parametrize("kind", [Network, paper.Transformer])
@pytest.mark.parametrize(("stack", "offsets"), [("encoder", [-1, 1]), ("decoder", [-1, -2])])
def test_local_heads_start_by_looking_at_their_neighbours(kind, stack, offsets):
    weights, x = weights_of(kind, LOCAL), paper.sinusoids(40, LOCAL.d_model)
    queries, keys = (
        (x @ weights[f"{stack}.0.self_attention.{name}.weight"].T).split(LOCAL.d_k, dim=1)
        for name in ("w_q", "w_k")
    )
    for head, offset in enumerate(offsets):
        seen = (queries[head] @ keys[head].T).argmax(dim=1)
        assert seen[2:-2].tolist() == [position + offset for position in range(2, 38)]


@pytest.mark.parametrize(
    ("changes", "changed"),
    [
        ({}, 4),
        ({"heads": 2, "d_k": 200}, 4),
        ({"heads": 1}, 0),
        ({"key_heads": 1, "d_k": 7}, 4),
        ({"ssru": True}, 2),
        ({"positions": "rope"}, 0),
    ],
)
def test_local_is_small_but_for_the_queries_and_keys_of_sinusoids(changes, changed):
    local = weights_of(Network, replace(LOCAL, **changes))
    small = weights_of(Network, replace(LOCAL, init="small", **changes))
    names = [name for name in local if not torch.equal(local[name], small[name])]
    assert len(names) == changed
    assert all(".self_attention.w_q" in name or ".self_attention.w_k" in name for name in names)


@pytest.mark.parametrize(("heads", "local_heads"), [(1, 0), (2, 1), (3, 1), (4, 2), (8, 2)])
def test_at_least_half_of_the_heads_start_free(heads, local_heads):
    local, small = (
        weights_of(Network, replace(LOCAL, heads=heads, init=init)) for init in ("local", "small")
    )
    name = "encoder.0.self_attention.w_q.weight"
    changed = (local[name] != small[name]).view(heads, -1).any(dim=1)
    assert changed.sum() == local_heads


@pytest.mark.parametrize("key_heads", [0, 1, 2])
def test_cross_attention_starts_by_copying_however_many_heads_share_their_values(key_heads):
    config = replace(LOCAL, key_heads=key_heads, bias=False)
    attention = Network(config).decoder[0].cross_attention
    values = attention.w_v.weight.split(config.d_v)
    per_head = torch.cat([values[head * len(values) // config.heads] for head in range(4)])
    copy = attention.w_o.weight @ per_head / 0.7**2
    torch.testing.assert_close(copy @ copy, copy)  # a projection
    assert round(copy.trace().item()) == len(values) * config.d_v
