"""The short last stage of a run, which trains the model's proofreader."""

import torch

from softmask.diffusion.proofreader import Proofreader, ProofreaderShape
from softmask.runtime.folders.diffusion import StoredModel
from softmask.support.devices import seeded
from softmask.training.batches import Batches
from softmask.training.trainer import Trainer


def proofreader_steps(denoiser_steps: int) -> int:
    """A quarter as many steps take about 4% of the run's time. More than 2,000 aren't worth the wait."""
    return min(2000, -(-denoiser_steps // 4))


def proofreader_trainer(model: StoredModel, batches: Batches, seed: int) -> Trainer:
    with seeded(seed):
        network = Proofreader(model.diffusion.vocabulary, model.statistics, ProofreaderShape())
    network.to(model.diffusion.device)
    optimizer = torch.optim.AdamW(network.parameters(), 0.008, betas=(0.9, 0.98), weight_decay=0.03)
    return Trainer(network, [optimizer], batches, lambda ids, _: network(ids)[0].mean(), seed)
