"""The settings that `paper.Transformer` can have, and the folders that were trained as it.

In the paper's shape, that class and the fast network have the same weights under the same names.
So its model is stored as an ordinary one, which every engine runs.
"""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any

from dragoman.spec.architecture import Spec
from dragoman.spec.config import ModelConfig
from dragoman.spec.stored_run import class_digests
from dragoman.system.errors import warn

PAPER_CLASS = "Transformer"

_FREE_SETTINGS = frozenset(
    {
        *("vocab_size", "encoder_layers", "decoder_layers", "d_model", "d_ff"),
        *("heads", "d_k", "d_v", "bias", "norm_epsilon", "init"),
        *("dropout", "attention_dropout", "ff_dropout"),
        *("learned_positions", "relative_buckets", "relative_distance"),  # unused with sinusoids
    }
)
"""The paper's model can have any value for these. For all others, it has the default."""

_PAPER_DIGEST = hashlib.sha256(repr(PAPER_CLASS).encode()).hexdigest()
"""What a run stored for that class. A library's code counts only by its name."""


def non_paper_settings(config: ModelConfig) -> dict[str, Any]:
    """The settings in which `config` differs from the paper, each with the paper's value."""
    return {
        setting.name: setting.default
        for setting in fields(config)
        if setting.name not in _FREE_SETTINGS and getattr(config, setting.name) != setting.default
    }


def was_trained_as_paper_class(weights_file: Path, config: ModelConfig) -> bool:
    """For a folder in which an earlier release stored only the class's name, Transformer.

    A user's own class may have had that name too. The run's digest of its code tells which it was.
    """
    folder = weights_file.parent
    if non_paper_settings(config):
        return False
    if digests := class_digests(folder):
        return digests == {_PAPER_DIGEST}

    from dragoman.spec.weights import open_arrays  # deferred, since it imports NumPy

    if open_arrays(weights_file, lazily=True)[1] != Spec(config).tensors:
        return False
    warn(
        f"{folder} is taken for a paper.Transformer, since its weights fit one. In its "
        'config.json, set "class": null to confirm that, or add "own_class": true if it was a '
        "class of your own."
    )
    return True
