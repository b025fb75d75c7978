"""Positions as tables, for the engines that don't run `Transformer`. It needs no torch."""

import math

import numpy as np
import numpy.typing as npt

from dragoman.config import MAX_TOKENS, ModelConfig

MAX_POSITIONS = 2 * MAX_TOKENS + 1
"""A translation may be twice as long as its source."""


def sinusoid_table(count: int, d_model: int) -> npt.NDArray[np.float32]:
    """`transformer.sinusoids` of the first `count` positions."""
    angles = np.arange(count)[:, None] / 10000 ** (np.arange(0, d_model, 2) / d_model)
    table = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
    return table.reshape(count, -1)[:, :d_model].astype(np.float32)


def distance_buckets(config: ModelConfig, causal: bool) -> list[int]:
    """T5's bucket for each key position − query position, from −relative_distance to plus that.

    Near distances have a bucket each, and far ones share buckets of growing width. The encoder
    gives half of its buckets to each direction.
    """
    reach = config.relative_distance
    count = config.relative_buckets if causal else config.relative_buckets // 2
    exact = count // 2

    def bucket(distance: int) -> int:
        if distance < exact:
            return distance
        share = math.log(distance / exact) / math.log(reach / exact)
        return min(count - 1, exact + int(share * (count - exact) + 1e-9))

    ahead = [0 if causal else count + bucket(distance) for distance in range(1, reach + 1)]
    return [bucket(distance) for distance in range(reach, -1, -1)] + ahead
