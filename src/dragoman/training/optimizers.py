"""Adam as the paper has it (section 5.3), and Muon for the tuned presets."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from dragoman.bundle import Arrays
from dragoman.config import TrainingConfig

MOMENTUM = 0.9

# Each step maps a singular value s to as + bs³ + cs⁵. It is the quintic that stays nearest to 1
# on the range left by the step before, widened by 3% for bfloat16's rounding. Together they take
# [0.007, 1] to within 10% of 1. With three steps, models learn measurably slower.
_QUINTICS = (
    (7.4864, -20.2372, 14.0163),
    (3.9155, -3.0649, 0.6204),
    (2.9256, -2.0777, 0.423),
    (2.0584, -1.3934, 0.3592),
)


def orthogonalise(x: Tensor) -> Tensor:
    """Roughly UVᵀ for each x = USVᵀ of a stack, by Newton–Schulz steps."""
    if x.size(1) > x.size(2):
        return orthogonalise(x.mT).mT
    gram = x @ x.mT
    bound = gram.norm(dim=(1, 2), keepdim=True).sqrt() + 1e-12  # at least the largest value
    x, gram = x / bound, gram / bound / bound
    for number, (a, b, c) in enumerate(_QUINTICS):
        gram = x @ x.mT if number else gram
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al. 2024), for the layers' matrices.

    PyTorch's own always multiplies in bfloat16, which is ruinous on a CPU that lacks it.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype):
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            directions = []
            for matrix in group["params"]:
                if not (state := self.state[matrix]):
                    state["momentum"] = torch.zeros_like(matrix)
                state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM)
                directions.append(matrix.grad.lerp_(state["momentum"], MOMENTUM))
            updates = orthogonalise(torch.stack(directions).to(self.dtype))
            rate = group["lr"] * math.sqrt(max(1, updates.size(1) / updates.size(2)))
            for matrix, update in zip(group["params"], updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=rate)


class Optimizer:
    """Adam for every weight, or Muon for the layers' matrices and Adam for the rest."""

    def __init__(self, model: nn.Module, config: TrainingConfig, dtype: torch.dtype):
        self.names: dict[Tensor, str] = {p: name for name, p in model.named_parameters()}
        matrices = [p for p, name in self.names.items() if p.ndim == 2 and name != "embedding"]
        rest = [p for p, name in self.names.items() if p.ndim != 2 or name == "embedding"]
        groups = [{"params": rest, "weight_decay": 0.0}]
        self.parts: list[tuple[torch.optim.Optimizer, float]] = []  # each with its peak rate
        if config.optimizer == "muon":
            self.parts.append((Muon(matrices, config.weight_decay, dtype), config.muon_rate))
        else:
            groups.append({"params": matrices, "weight_decay": config.weight_decay})
        adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-9, fused=True)
        self.parts.append((adam, config.adam_rate))

    def step(self, factor: float) -> None:
        """Apply the gradients, at `factor` times the peak rates."""
        for optimizer, peak in self.parts:
            for group in optimizer.param_groups:
                group["lr"] = peak * factor
            optimizer.step()

    def get_state(self) -> Arrays:
        return {
            f"{self.names[parameter]}/{key}": tensor.cpu().numpy()
            for optimizer, _ in self.parts
            for parameter, state in optimizer.state.items()
            for key, tensor in state.items()
        }

    def set_state(self, arrays: Arrays) -> None:
        owners = {
            self.names[parameter]: (optimizer, parameter)
            for optimizer, _ in self.parts
            for group in optimizer.param_groups
            for parameter in group["params"]
        }
        for label, array in arrays.items():
            name, key = label.split("/")
            optimizer, parameter = owners[name]
            optimizer.state[parameter][key] = torch.tensor(array, device=parameter.device)
