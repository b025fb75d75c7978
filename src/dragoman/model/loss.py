"""Label-smoothed cross-entropy (section 5.4): the plain function, and the fused one."""

from typing import Any

import torch
from torch import Tensor

from dragoman.model.kernels import product

CHUNK_LOGITS = {"cpu": 1 << 20, "cuda": 1 << 27}
"""How many logits exist at once: a CPU's cache holds them, and a GPU is kept busy."""


def smoothed_loss(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """The summed loss. The right token's share is 1 − ε, and each other token's ε / (V − 1)."""
    shares = torch.full_like(logits, smoothing / (logits.size(1) - 1))
    shares.scatter_(1, labels[:, None], 1 - smoothing)
    return -(shares * logits.log_softmax(-1)).sum()


def fused_loss(y: Tensor, embedding: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """`smoothed_loss(y @ embedding.T, ...)` without ever holding all the logits.

    The gradient by the logits is just softmax − shares, so each chunk of tokens gives up its
    gradients in the forward pass and is then forgotten.
    """
    loss: Tensor = _FusedLoss.apply(y, embedding, labels, smoothing)
    return loss


def _chunk_rows(embedding: Tensor) -> int:
    # Below 128 rows, reading the embedding again for each chunk costs more than the cache saves.
    return max(128, CHUNK_LOGITS[embedding.device.type] // len(embedding))


class _FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, y: Tensor, embedding: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        other = smoothing / (len(embedding) - 1)
        extra = 1 - smoothing - other  # what the right token has beyond the others' share
        loss = torch.zeros((), device=y.device)
        y_grad, embedding_grad = torch.empty_like(y), torch.zeros_like(embedding)
        device = y.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else y.dtype
        y, embedding, rows = y.to(dtype), embedding.to(dtype), _chunk_rows(embedding)
        for start in range(0, len(y), rows):
            chunk = slice(start, start + rows)
            right = labels[chunk, None]
            log_probs = product(y[chunk], embedding.T).log_softmax(-1, dtype=embedding_grad.dtype)
            loss -= other * log_probs.sum() + extra * log_probs.gather(1, right).sum()
            grad = log_probs.exp_().sub_(other)
            grad = grad.scatter_(1, right, grad.gather(1, right) - extra).to(dtype)
            y_grad[chunk] = product(grad, embedding)
            embedding_grad += product(grad.T, y[chunk])
        ctx.save_for_backward(y_grad, embedding_grad)
        return loss

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        y_grad, embedding_grad = ctx.saved_tensors
        return y_grad * grad, embedding_grad * grad, None, None


def label_log_probs(y: Tensor, embedding: Tensor, labels: Tensor) -> Tensor:
    """Each label's log-probability, [tokens], for scoring. It too goes chunk by chunk."""
    rows = _chunk_rows(embedding)
    return torch.cat(
        [
            product(chunk, embedding.T).float().log_softmax(-1).gather(1, right[:, None])[:, 0]
            for chunk, right in zip(y.split(rows), labels.split(rows), strict=True)
        ]
    )
