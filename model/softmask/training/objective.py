"""What a small model practises on in each batch, and the variants of its loss that the paper compares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from softmask.core.denoiser import Denoiser, Prediction, Texts
from softmask.core.loss import diffusion_loss, signal_at
from softmask.core.samplers import pick
from softmask.diffusion.model import Diffusion
from softmask.support.devices import send

L2 = "l2"
# Under L2 the cross-entropy only trains the sharpness of the rounding, and counts this much.
_ROUNDING_WEIGHT = 0.1
# In a text with given words, at most this share of them is given.
_MOST_GIVEN = 0.9


def equal_weights(t: Tensor, horizon: int, signal_before: Tensor) -> Tensor:
    """Return a weight of 1 for every position."""
    return torch.ones_like(signal_before)


def two_term_weights(t: Tensor, horizon: int, signal_before: Tensor) -> Tensor:
    """Return the paper's γ_t·CE(d) + CE(d̂) as one weight a position. Its second term skips what is noise at t − 1."""
    return (1 - t / horizon)[:, None] + (signal_before > 0)


LOSSES: dict[str, Callable[[Tensor, int, Tensor], Tensor]] = {
    "plain": equal_weights,
    "two-term": two_term_weights,
    L2: equal_weights,
}


@dataclass(frozen=True)
class Objective:
    """The loss of a small model, and the kinds of example that it practises on."""

    loss: str = "plain"  # One of the `LOSSES`.
    blanks: float = 0.2  # The share of texts with some words given, whatever their importance.
    mistakes: float = 0.7  # The share that is seen again with some of the model's own draws, which teaches revising.
    reach: float = 0.45  # That second time is up to this share of T later in the reverse process.


class Lesson(NamedTuple):
    """A batch with all its random choices. The fields from `uniform` on have rows only for the texts seen twice."""

    ids: Tensor  # (batch, position)
    t: Tensor  # (batch)
    given: Tensor  # (batch, position)
    shuffle: Tensor  # (batch, position): the numbers of a random order.
    noise: Tensor  # (batch, position, latent)
    uniform: Tensor  # (again, position): these draw the model's own words.
    swapped: Tensor  # (again, position): where those take the place of the true ones.
    later_t: Tensor  # (again)
    later_noise: Tensor  # (again, position, latent)

    @property
    def tokens(self) -> int:
        """The number of positions that the denoiser is asked about."""
        return self.ids.numel() + self.uniform.numel()


def draw_lesson(model: Diffusion, ids: Tensor, objective: Objective, generator: torch.Generator) -> Lesson:
    """Make the random choices for texts `ids` (batch, position) of one length. They are made on the CPU."""
    batch, length = ids.shape
    horizon = model.schedule.horizon
    latent = model.denoiser.shape.latent

    def uniform(*shape: int) -> Tensor:
        return torch.rand(shape, generator=generator)

    # 1. The times are spread evenly over the batch, which steadies the gradient.
    strata = torch.randperm(batch, generator=generator)
    t = ((strata + uniform(batch)) / batch * horizon).floor().clamp_max(horizon - 1) + 1

    # 2. Some texts have given words.
    has_blanks = uniform(batch, 1) < objective.blanks
    given = has_blanks & (uniform(batch, length) < _MOST_GIVEN * uniform(batch, 1))
    shuffle = uniform(batch, length) if model.ranker.order.random else torch.zeros(batch, length)
    noise = torch.randn((batch, length, latent), generator=generator)

    # 3. The first few are seen again, later in the reverse process, with some of their words swapped.
    again = round(batch * objective.mistakes)
    draws = uniform(again, length)
    swapped = (uniform(again, length) < uniform(again, 1)) & ~given[:again]
    later = t[:again] - uniform(again) * objective.reach * horizon
    later = torch.where(later < 1, t[:again] * uniform(again), later).ceil()
    later_noise = torch.randn((again, length, latent), generator=generator)
    return Lesson(ids, t, given, shuffle, noise, draws, swapped, later, later_noise)


def _l2_errors(model: Diffusion, prediction: Prediction, clean: Tensor, truth: Tensor) -> Tensor:
    """Return Diffusion-LM's loss at each position: ‖f(x_t) − x_0‖², over the latents' squared length."""
    assert prediction.clean is not None
    errors = (prediction.clean.float() - clean).square().sum(-1) / clean.detach().square().sum(-1)
    if model.variant.encoder:
        return errors

    # Learned embeddings would all become one, so its rounding term −log p(w | x_0) keeps them apart.
    with torch.autocast(clean.device.type, enabled=False):
        logits = (clean @ model.denoiser.embeddings().T).float()
        return errors + functional.cross_entropy(logits.transpose(1, 2), truth, reduction="none")


def summed_loss(
    model: Diffusion,
    lesson: Lesson,
    loss: str,
    denoiser: Denoiser | None = None,
    encodings: Tensor | None = None,
) -> Tensor:
    """Return one of the `LOSSES`, summed over all the positions of a lesson.

    Another `denoiser` may stand in for the model's own. An encoder's `encodings` of the texts are their clean latents.
    """
    denoiser = denoiser or model.denoiser
    schedule = model.schedule
    clean = denoiser.embed(lesson.ids) if encodings is None else encodings

    def score(seen: Tensor, latents: Tensor, t: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Show the denoiser the `latents` of the words `seen`. Return its loss on the true words, and its logits."""
        rows = slice(len(t))
        given = lesson.given[rows]
        texts = Texts(lesson.ids[rows], given, valid=torch.ones_like(given))
        ranker = model.ranker.using(model.ranker.order, lesson.shuffle[rows])
        signal = signal_at(t, texts.holding(seen), schedule, ranker)
        errors, prediction = diffusion_loss(denoiser, texts, t / schedule.horizon, signal, noise, latents)
        if loss == L2:
            errors = _l2_errors(model, prediction, clean[rows], texts.ids) * texts.free + _ROUNDING_WEIGHT * errors
        weights = LOSSES[loss](t, schedule.horizon, signal_at(t - 1, texts, schedule, ranker))
        return (errors * weights).sum(), prediction.logits.detach().float()

    # 1. Denoise the true texts.
    total, logits = score(lesson.ids, clean, lesson.t, lesson.noise)

    # 2. Denoise some of them again, with a few of the model's own draws among their words.
    if again := len(lesson.later_t):
        drawn = pick(logits[:again].softmax(-1), lesson.uniform)
        seen = torch.where(lesson.swapped, drawn, lesson.ids[:again])
        total = total + score(seen, denoiser.embed(seen), lesson.later_t, lesson.later_noise)[0]
    return total


def mean_loss(
    model: Diffusion, ids: Tensor, objective: Objective, generator: torch.Generator, denoiser: Denoiser | None = None
) -> Tensor:
    """Return the mean loss over the positions of `ids` (batch, position), with random choices from `generator`."""
    lesson = draw_lesson(model, ids, objective, generator)
    lesson = Lesson(*(send(part, model.device) for part in lesson))
    return summed_loss(model, lesson, objective.loss, denoiser) / lesson.tokens


@torch.no_grad()
def held_out_loss(model: Diffusion, batches: list[Tensor]) -> float:
    """Return the unweighted cross-entropy in nats a token, at the same times and noise on every call."""
    generator = torch.Generator().manual_seed(0)
    only_denoising = Objective(loss="plain", blanks=0, mistakes=0)
    losses = [mean_loss(model, ids, only_denoising, generator) * ids.numel() for ids in batches]
    return float(torch.stack(losses).sum()) / sum(ids.numel() for ids in batches)
