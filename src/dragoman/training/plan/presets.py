"""The presets' sizes, and the paper's recipe for `base` and `big`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from dragoman.spec.config import ModelConfig, ModelShape, TrainingConfig, updated_config


class PaperPreset(NamedTuple):
    model: ModelConfig
    training: TrainingConfig
    steps: int


PAPER_PRESETS = {
    "base": PaperPreset(ModelConfig(), TrainingConfig(), steps=100_000),
    "big": PaperPreset(
        ModelConfig(d_model=1024, d_ff=4096, heads=16, dropout=0.3),
        TrainingConfig(average_last=20, validate_every=600),
        steps=300_000,
    ),
}

_TUNED = ModelConfig(norm="pre", bias=False, init="small", attention_dropout=0.0, ff_dropout=0.0)
TUNED_PRESETS = {
    "tiny": replace(
        _TUNED, encoder_layers=2, decoder_layers=2, d_model=128, d_ff=256, heads=4, d_k=32, d_v=32
    ),
    "small": replace(_TUNED, encoder_layers=3, decoder_layers=2, d_model=256, d_ff=512, heads=4),
    # The encoder runs once for a sentence, and the decoder once for each token (Kasai et al. 2021).
    "student": replace(
        _TUNED, encoder_layers=4, decoder_layers=1, d_model=128, d_ff=384, heads=4, d_k=32, d_v=32
    ),
    # The size of Firefox's `tiny` models, whose decoder is recurrent (Kim et al. 2019).
    "student-ssru": replace(
        _TUNED, decoder_layers=2, d_model=256, d_ff=1536, d_k=32, d_v=32, ssru=True
    ),
    # Only `auto` chooses these two.
    "medium": replace(_TUNED, encoder_layers=4, decoder_layers=2, d_model=384, d_ff=1024, heads=6),
    "base-sized": _TUNED,
}
"""The sizes that are trained with the rules of `tuned_recipe.py`."""

GPU_PASS_TOKENS = 49_152
"""So many fit the paper's whole batch in one pass. A GPU with less memory halves it as needed."""
CPU_PASS_TOKENS, CPU_PASS_TOKENS_OF_PAPER = 4096, 2048  # the paper's layers take more memory


def with_settings(model: ModelConfig, values: Mapping[str, Any]) -> ModelConfig:
    """A model with the user's settings. As in the paper, d_k and d_v default to d_model / h."""
    changed = updated_config(model, values, "[model]")
    if (changed.d_model, changed.heads) == (model.d_model, model.heads):
        return changed
    width = max(1, changed.d_model // changed.heads)
    return replace(changed, d_k=values.get("d_k", width), d_v=values.get("d_v", width))


def with_shape(preset: ModelConfig, shape: ModelShape) -> ModelConfig:
    """A preset as an encoder-only or decoder-only model, if that is asked for.

    Its one stack gets the layers of both, and RoPE, with which a decoder finds its source.
    """
    if shape == "encoder-decoder":
        return preset
    single = replace(preset, positions="rope")
    layers = preset.encoder_layers + preset.decoder_layers
    if shape == "decoder":
        return replace(single, encoder_layers=0, decoder_layers=layers)
    return replace(single, encoder_layers=layers, decoder_layers=0, output_layer="transformed")
