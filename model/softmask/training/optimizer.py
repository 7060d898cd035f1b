"""Muon for the transformer's matrices, AdamW for everything else.

PyTorch's own Muon works in bfloat16, which most laptop CPUs only emulate.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn


def orthogonalize(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, by five Newton-Schulz steps. A stack of matrices is done at once."""
    tall = matrix.shape[-2] > matrix.shape[-1]
    x = matrix.reshape(-1, *matrix.shape[-2:])
    x = (x.mT if tall else x) / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return (x.mT if tall else x).reshape_as(matrix)


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update is orthogonalised (Jordan et al., 2024)."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for shape in dict.fromkeys(matrix.shape for matrix in group["params"]):
                matrices = [matrix for matrix in group["params"] if matrix.shape == shape]
                for matrix in matrices:
                    if not self.state[matrix]:
                        self.state[matrix]["velocity"] = torch.zeros_like(matrix)
                velocities = [self.state[matrix]["velocity"] for matrix in matrices]
                gradients = [matrix.grad for matrix in matrices]
                torch._foreach_lerp_(velocities, gradients, 1 - group["momentum"])
                updates = orthogonalize(torch.stack(gradients).lerp(torch.stack(velocities), group["momentum"]))
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
                rate = group["lr"] * max(1, shape[0] / shape[1]) ** 0.5
                torch._foreach_add_(matrices, updates.contiguous().unbind(), alpha=-rate)


def make_optimizers(network: nn.Module, muon_rate: float | None, adam_rate: float) -> list[torch.optim.Optimizer]:
    """Muon takes the linear layers inside the network's `blocks`. Without its rate, plain AdamW takes everything."""
    if muon_rate is None:
        return [torch.optim.AdamW(network.parameters(), adam_rate, fused=True)]
    inside = [layer for name, layer in network.named_modules() if "blocks" in name.split(".")]
    matrices = [layer.weight for layer in inside if isinstance(layer, nn.Linear)]
    rest = [p for p in network.parameters() if all(p is not matrix for matrix in matrices)]
    adam = torch.optim.AdamW(rest, adam_rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True)
    return [Muon(matrices, muon_rate, weight_decay=0.03), adam]


@dataclass(frozen=True)
class Rates:
    """A warm-up of at most a tenth of the run, a plateau, and a straight fall to 0 over its last share, `fall`."""

    warmup: int = 50
    fall: float = 0.7

    def factor(self, step: int, steps: int) -> float:
        return min((step + 1) / min(self.warmup, steps / 10), 1.0, (steps - step) / (self.fall * steps))

    def same_until(self, step: int, steps: int, other: int) -> bool:
        """Whether runs of two lengths have the same rates before `step`."""
        return all(self.factor(number, steps) == self.factor(number, other) for number in (0, step - 1))
