"""Initial weights. The fast network and the paper's share this, through their tensors' names."""

from typing import cast

import torch
from torch import Tensor, nn

from dragoman.spec.architecture import Spec, Wavelengths
from dragoman.spec.config import ModelConfig

# The scales of `init = "small"`, as they were tuned on Multi30k.
_EMBEDDING_SCALE = 0.35
_MATRIX_SCALE = 0.5
_COPYING_GAIN = 0.7
_FINAL_NORM_GAIN = 2.5  # makes up for the small embedding in the logits

# For `init = "local"`: how far from its own token each of a layer's first heads starts by looking.
_HEAD_OFFSETS = {"encoder": (-1, 1), "decoder": (-1, -2)}
_LOCAL_GAIN = 1.5


def initialise(model: nn.Module, config: ModelConfig) -> None:
    for module in model.modules():
        if isinstance(module, nn.Linear):
            reset_linear(module)
    reset_table(cast(Tensor, model.embedding))
    adjust(model, config)


def adjust(model: nn.Module, config: ModelConfig) -> None:
    """Turn Xavier's weights into those that `config.init` names."""
    if config.init != "xavier":
        shrink(model, config)
    if config.init == "local" and config.positions == "sinusoidal":
        point_heads_at_neighbours(model, config)


def reset_linear(layer: nn.Linear) -> None:
    nn.init.xavier_uniform_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)


def reset_table(table: Tensor) -> None:
    """After section 3.4's scaling by √d_model, an embedding has a standard deviation of 1."""
    nn.init.normal_(table, std=table.size(1) ** -0.5)


@torch.no_grad()
def shrink(model: nn.Module, config: ModelConfig) -> None:
    """`init = "small"`: sub-layers start by adding nothing, so there is less noise to unlearn.

    The exception is cross-attention, which starts by copying the source's vectors.
    """
    weights = dict(model.named_parameters())
    for name, weight in weights.items():
        if name in ("embedding", "position_embedding", "source_position_embedding"):
            weight.mul_(_EMBEDDING_SCALE)
        elif name.endswith((".w_o.weight", ".w_2.weight")):
            weight.zero_()
        elif ".w_" in name:
            weight.mul_(_MATRIX_SCALE)
        elif name in ("decoder_norm.weight", "output_norm.weight"):
            weight.fill_(_FINAL_NORM_GAIN)

    group = config.heads // Spec(config).heads.key_count  # the heads that share their values
    for name, w_v in weights.items():
        if name.endswith(".cross_attention.w_v.weight"):
            nn.init.orthogonal_(w_v, gain=_COPYING_GAIN)
            values = w_v.unflatten(0, (-1, config.d_v)).repeat_interleave(group, dim=0)
            weights[name.replace(".w_v.", ".w_o.")].copy_(values.flatten(0, 1).T / group)


@torch.no_grad()
def point_heads_at_neighbours(model: nn.Module, config: ModelConfig) -> None:
    """`init = "local"`: two heads of each self-attention start by looking at nearby tokens.

    Trained models have such heads (Voita et al. 2019), but a short run is slow to find them. As
    section 3.5 says, the sinusoids of position p + k are a rotation of those of p. So such a head
    takes a token's sinusoids for its key, and rotates them by its offset for the query.

    At most half of the heads are set so, since the model also needs heads that go by meaning.
    """
    pairs = min(config.d_k, config.d_model) // 2
    divisors = Wavelengths(config.sinusoid_base).divisors(2 * torch.arange(pairs) / config.d_model)

    def rotation(offset: int) -> Tensor:
        cos, sin = (offset / divisors).cos(), (offset / divisors).sin()
        blocks = torch.stack([cos, sin, -sin, cos], dim=1).view(pairs, 2, 2)
        return cast(Tensor, torch.block_diag(*blocks))

    for name, weight in model.named_parameters():
        is_query = name.endswith(".self_attention.w_q.weight")
        if is_query or name.endswith(".self_attention.w_k.weight"):
            offsets = _HEAD_OFFSETS.get(name.partition(".")[0], ())[: config.heads // 2]
            for head, offset in zip(weight.split(config.d_k), offsets, strict=False):
                head.zero_()
                head[: 2 * pairs, : 2 * pairs] = _LOCAL_GAIN * rotation(offset if is_query else 0)
