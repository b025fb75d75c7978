"""The gradients of one step."""

import math
from collections.abc import Sequence

import torch

from dragoman.config import TrainingConfig
from dragoman.data.batches import Batch
from dragoman.engines.pytorch import teacher_forced
from dragoman.model.hardware import autocast
from dragoman.model.loss import fused_loss
from dragoman.model.transformer import Transformer


def compute_gradients(
    model: Transformer, passes: Sequence[Batch], config: TrainingConfig, dtype: torch.dtype
) -> float:
    """Returns the loss per target token. It is the mean over all passes, however they are cut.

    Raises:
        FloatingPointError: The loss or a gradient is NaN or infinite.
    """
    device = model.embedding.device
    tokens = sum(batch.target_tokens for batch in passes)
    total = torch.zeros((), device=device)
    model.train().zero_grad()
    for batch in passes:
        source, target, labels = teacher_forced(batch.sources, batch.targets, device)
        with autocast(device, dtype):
            y = model(source, target)
            loss = fused_loss(y, model.embedding, labels, config.label_smoothing) / tokens
        loss.backward()
        total += loss.detach()
    norm = torch.nn.utils.get_total_norm([p.grad for p in model.parameters() if p.grad is not None])
    if not math.isfinite(total + norm):
        raise FloatingPointError
    if config.clip_norm:
        torch.nn.utils.clip_grads_with_norm_(model.parameters(), config.clip_norm, norm)
    return float(total)
