"""A trainer takes the steps of gradient descent, for any network that can give a loss for a batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from softmask.support.devices import seeded
from softmask.training.batches import Batches, Loss
from softmask.training.optimizer import Rates

_LONGEST_GRADIENT = 1.0


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Turn a network's dropout off within the block."""
    network.eval()
    yield
    network.train()


@dataclass(frozen=True)
class Trainer:
    """A network together with all that it needs to learn: its optimisers, its batches, its loss and its rates."""

    network: nn.Module
    optimizers: list[torch.optim.Optimizer]
    batches: Batches
    loss: Loss
    seed: int
    rates: Rates = field(default_factory=Rates)
    # It keeps float16 gradients from vanishing, and does nothing at any other precision.
    scaler: torch.GradScaler = field(default_factory=lambda: torch.GradScaler(enabled=False))

    def step(self, number: int, steps: int, batch: Tensor) -> float:
        """Take one of `steps` steps, and return its loss.

        Its random numbers and learning rate depend on its number alone, so a resumed run equals an unbroken one.
        """
        # 1. Compute the loss.
        step_seed, dropout_seed = np.random.SeedSequence([self.seed, number]).generate_state(2).tolist()
        with seeded(dropout_seed):
            loss = self.loss(batch, torch.Generator().manual_seed(step_seed))

        # 2. Find its gradient. A small batch of a rare length counts for less, so that every token weighs the same.
        self.network.zero_grad()
        self.scaler.scale(loss * batch.numel() / self.batches.mean_tokens).backward()
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(self.network.parameters(), _LONGEST_GRADIENT)

        # 3. Move the weights, at this step's learning rate.
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * self.rates.factor(number, steps)
            self.scaler.step(optimizer)
        self.scaler.update()
        return loss.item()

    def run(self, steps: int) -> None:
        """Take all the steps of a short run, with no dev checks and no checkpoints."""
        for number, batch in zip(range(steps), self.batches.from_step(0), strict=False):
            self.step(number, steps, batch)
