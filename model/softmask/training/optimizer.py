"""Muon for the transformer's matrices, AdamW for everything else.

PyTorch's own Muon works in bfloat16, which most laptop CPUs only emulate.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn


def orthogonalize(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, by five Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update is orthogonalised (Jordan et al., 2024)."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                velocity = self.state[matrix].setdefault("velocity", torch.zeros_like(matrix))
                velocity.lerp_(matrix.grad, 1 - group["momentum"])
                update = orthogonalize(matrix.grad.lerp(velocity, group["momentum"]))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5)


def make_optimizers(network: nn.Module, muon_rate: float | None, adam_rate: float) -> list[torch.optim.Optimizer]:
    """Muon takes the linear layers inside the network's `blocks`. Without its rate, plain AdamW takes everything."""
    if muon_rate is None:
        return [torch.optim.AdamW(network.parameters(), adam_rate, fused=True)]
    matrices = [
        layer.weight
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and "blocks" in name.split(".")
    ]
    rest = [p for p in network.parameters() if all(p is not matrix for matrix in matrices)]
    return [
        Muon(matrices, muon_rate, weight_decay=0.03),
        torch.optim.AdamW(rest, adam_rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
    ]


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
