"""The training loop. It serves any network that can give a loss for a batch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from softmask.training.batches import Batches
from softmask.training.optimizer import rate_factor


@dataclass(frozen=True)
class Trainer:
    network: nn.Module
    optimizers: list[torch.optim.Optimizer]
    batches: Batches
    loss: Callable[[Tensor, torch.Generator], Tensor]
    seed: int

    def run(self, start: int, steps: int) -> Iterator[float]:
        """Take the steps from `start` to `steps`, and yield each one's loss.

        A step's batch, random numbers and learning rate depend on its number alone, so a resumed run
        equals an unbroken one.
        """
        for step, batch in zip(range(start, steps), self.batches.from_step(start), strict=False):
            step_seed = int(np.random.SeedSequence([self.seed, step]).generate_state(1)[0])
            loss = self.loss(batch, torch.Generator().manual_seed(step_seed))
            self.network.zero_grad()
            # A small batch of a rare length counts for less, so that every token has the same weight.
            (loss * batch.numel() / self.batches.mean_tokens).backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            for optimizer in self.optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = optimizer.defaults["lr"] * rate_factor(step, steps)
                optimizer.step()
            yield loss.item()
