"""Training a small model's proofreader, which is the short last stage of its run."""

import math

import torch

from softmask.diffusion.proofreader import Proofreader, ProofreaderShape
from softmask.runtime.folders.diffusion import StoredModel
from softmask.support.devices import seeded
from softmask.training.batches import Batches
from softmask.training.optimizer import ADAM_BETAS, WEIGHT_DECAY
from softmask.training.trainer import Trainer

# The proofreader takes one step for this many of the denoiser's, which is about 4% of the run's time.
_DENOISER_STEPS_A_STEP = 4
_MOST_STEPS = 2000
_RATE = 0.008


def proofreader_steps(denoiser_steps: int) -> int:
    """Return how many steps the proofreader takes in a run whose denoiser takes so many."""
    return min(_MOST_STEPS, math.ceil(denoiser_steps / _DENOISER_STEPS_A_STEP))


def proofreader_trainer(model: StoredModel, batches: Batches, seed: int) -> Trainer:
    """Return the trainer of a new proofreader for `model`."""
    with seeded(seed):
        network = Proofreader(model.diffusion.vocabulary, model.statistics, ProofreaderShape())
    network.to(model.diffusion.device)
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, betas=ADAM_BETAS, weight_decay=WEIGHT_DECAY)
    return Trainer(network, [optimizer], batches, lambda ids, _: network(ids)[0].mean(), seed)
