"""The optimisers and their rates. Muon trains a transformer's matrices, and AdamW trains everything else.

We have a Muon of our own, because PyTorch's works in bfloat16, which most laptop CPUs only emulate.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

ADAM_BETAS = (0.9, 0.98)
WEIGHT_DECAY = 0.03
_MOMENTUM = 0.95
# Each Newton-Schulz step maps a singular value s to a·s + b·s³ + c·s⁵, with the coefficients of Jordan et al.
_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 5
_TINY = 1e-7


def orthogonalize(matrix: Tensor) -> Tensor:
    """Return a matrix, or a stack of them, with every singular value brought near 1 by Newton-Schulz steps."""
    a, b, c = _COEFFICIENTS
    tall = matrix.shape[-2] > matrix.shape[-1]  # A tall one is turned over, so that its Gram matrix is small.
    x = matrix.reshape(-1, *matrix.shape[-2:])  # (matrix, row, column)
    x = (x.mT if tall else x) / (x.norm(dim=(1, 2), keepdim=True) + _TINY)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)  # b·G + c·G²
        x = torch.baddbmm(x, polynomial, x, beta=a)  # a·X + (b·G + c·G²)·X
    return (x.mT if tall else x).reshape_as(matrix)


class Muon(torch.optim.Optimizer):
    """An optimiser that follows Nesterov's momentum, and orthogonalises each update (Jordan et al., 2024)."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": _MOMENTUM})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update every matrix. Those of one shape are updated together, which is faster."""
        for group in self.param_groups:
            for shape in dict.fromkeys(matrix.shape for matrix in group["params"]):
                self._update([matrix for matrix in group["params"] if matrix.shape == shape], group)

    def _update(self, matrices: list[Any], group: dict[str, Any]) -> None:
        """Update some matrices of one shape, with the settings of their `group`."""
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["velocity"] = torch.zeros_like(matrix)

        # 1. Move each velocity towards its gradient.
        velocities = [self.state[matrix]["velocity"] for matrix in matrices]
        gradients = [matrix.grad for matrix in matrices]
        torch._foreach_lerp_(velocities, gradients, 1 - group["momentum"])

        # 2. Look ahead as Nesterov does, and orthogonalise that direction.
        updates = orthogonalize(torch.stack(gradients).lerp(torch.stack(velocities), group["momentum"]))

        # 3. Decay the weights, and take the step. A tall matrix takes a longer one.
        rows, columns = matrices[0].shape
        rate = group["lr"] * max(1, rows / columns) ** 0.5
        torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_add_(matrices, updates.contiguous().unbind(), alpha=-rate)


def make_optimizers(network: nn.Module, muon_rate: float | None, adam_rate: float) -> list[torch.optim.Optimizer]:
    """Return Muon for the linear layers in a network's `blocks` and AdamW for the rest, or AdamW alone for it all."""
    if muon_rate is None:
        return [torch.optim.AdamW(network.parameters(), adam_rate, fused=True)]
    inside = [layer for name, layer in network.named_modules() if "blocks" in name.split(".")]
    matrices = [layer.weight for layer in inside if isinstance(layer, nn.Linear)]
    rest = [weights for weights in network.parameters() if all(weights is not matrix for matrix in matrices)]
    adam = torch.optim.AdamW(rest, adam_rate, betas=ADAM_BETAS, weight_decay=0.0, fused=True)
    return [Muon(matrices, muon_rate, WEIGHT_DECAY), adam]


@dataclass(frozen=True)
class Rates:
    """How the learning rate changes over a run: it rises, stays level, and then falls straight to 0."""

    warmup: int = 50  # It rises over this many steps, or over a tenth of the run if that is less.
    fall: float = 0.7  # It falls over this last share of the run.

    def factor(self, step: int, steps: int) -> float:
        """Return the share of the full rate that one `step` of a run of `steps` takes."""
        rising = (step + 1) / min(self.warmup, steps / 10)
        falling = (steps - step) / (self.fall * steps)
        return min(rising, 1.0, falling)

    def same_until(self, step: int, steps: int, other: int) -> bool:
        """Tell whether a run of `steps` and one of an `other` length have the same rates before `step`."""
        return all(self.factor(number, steps) == self.factor(number, other) for number in (0, step - 1))
