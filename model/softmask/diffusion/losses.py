"""The training objective (§4.3), and how its examples are made."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from softmask.diffusion.process import Diffusion, Predictor, draw


def two_term_weights(t: Tensor, horizon: int, signal_before: Tensor) -> Tensor:
    """γ_t·CE(d) + CE(d̂) as one weight a position: the second term skips words that are pure noise at t − 1."""
    return (1 - t / horizon)[:, None] + (signal_before > 0)


def plain_weights(t: Tensor, horizon: int, signal_before: Tensor) -> Tensor:
    return torch.ones_like(signal_before)


LOSSES: dict[str, Callable[[Tensor, int, Tensor], Tensor]] = {"plain": plain_weights, "two-term": two_term_weights}


@dataclass(frozen=True)
class Objective:
    """`blanks` is the share of texts with some words given, whatever their importance.

    `mistakes` is the share that is seen a second time, up to `reach`·T later in the reverse process,
    with some words replaced by the model's own draws. That teaches it to revise.
    """

    loss: str = "plain"
    blanks: float = 0.2
    mistakes: float = 0.7
    reach: float = 0.45


def training_loss(
    model: Diffusion,
    ids: Tensor,
    objective: Objective,
    generator: torch.Generator,
    predict: Predictor | None = None,
    rows: slice = slice(None),
) -> Tensor:
    """The mean loss a position, for texts of equal length. `generator` is on the CPU for every device.

    `predict` stands in for the denoiser. It is called on all the rows, and then on the first few with mistakes.
    With `rows`, the result is those rows' part of the loss: they get the random numbers that they have in the whole.
    """
    predict = predict or model
    batch, length = ids.shape
    horizon = model.schedule.horizon

    def uniform(*shape: int) -> Tensor:
        return torch.rand(shape, generator=generator)[rows].to(ids.device)

    def denoise(count: int, seen: Tensor, truth: Tensor, t: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
        valid = torch.ones_like(given)
        noise = torch.randn((count, length, model.denoiser.shape.latent), generator=generator)[rows].to(ids.device)
        logits = predict(model.latents(seen, model.signal(seen, t, given, valid), noise), t, given, valid).float()
        errors = functional.cross_entropy(logits.flatten(0, 1), truth.flatten(), reduction="none")
        weights = LOSSES[objective.loss](t, horizon, model.signal(truth, t - 1, given, valid))
        return (errors * (weights * ~given).flatten()).sum(), logits.detach()

    # Times are spread evenly over the batch, which steadies the gradient.
    strata = torch.randperm(batch, generator=generator)[rows].to(ids.device)
    t = ((strata + uniform(batch)) / batch * horizon).floor().clamp_max(horizon - 1) + 1
    given = (uniform(batch, 1) < objective.blanks) & (uniform(batch, length) < 0.9 * uniform(batch, 1))
    total, logits = denoise(batch, ids[rows], ids[rows], t, given)

    again = round(batch * objective.mistakes)
    if again:
        truth = ids[:again][rows]
        t, given = t[: len(truth)], given[: len(truth)]
        drawn = draw(logits[: len(truth)].softmax(-1), uniform(again, length))
        swapped = (uniform(again, length) < uniform(again, 1)) & ~given
        later = t - uniform(again) * objective.reach * horizon
        later = torch.where(later < 1, t * uniform(again), later).ceil()
        total = total + denoise(again, torch.where(swapped, drawn, truth), truth, later, given)[0]
    return total / ((batch + again) * length)


@torch.no_grad()
def held_out_loss(model: Diffusion, batches: list[Tensor]) -> float:
    """Plain cross-entropy in nats a token, at the same times and noise on every call."""
    generator = torch.Generator().manual_seed(0)
    plain = Objective(loss="plain", blanks=0, mistakes=0)
    total = sum(float(training_loss(model, ids.to(model.device), plain, generator)) * ids.numel() for ids in batches)
    return total / sum(ids.numel() for ids in batches)
