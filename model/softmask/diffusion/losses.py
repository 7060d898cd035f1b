"""The training objective (§4.3), and how its examples are made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional

from softmask.base.devices import send
from softmask.base.randomness import draw
from softmask.diffusion.denoisers.denoiser import Prediction, Prompt
from softmask.diffusion.process import Diffusion
from softmask.diffusion.schedule import corrupt


def two_term_weights(t: Tensor, horizon: int, signal_before: Tensor) -> Tensor:
    """γ_t·CE(d) + CE(d̂) as one weight a position: the second term skips words that are pure noise at t − 1."""
    return (1 - t / horizon)[:, None] + (signal_before > 0)


def plain_weights(t: Tensor, horizon: int, signal_before: Tensor) -> Tensor:
    return torch.ones_like(signal_before)


L2 = "l2"
LOSSES: dict[str, Callable[[Tensor, int, Tensor], Tensor]] = {
    "plain": plain_weights,
    "two-term": two_term_weights,
    L2: plain_weights,
}


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float().flatten(0, 1), truth.flatten(), reduction="none").view_as(truth)


def l2_errors(model: Diffusion, predicted: Tensor, clean: Tensor, truth: Tensor) -> Tensor:
    """Diffusion-LM's objective at each position: ‖f(x_t) − x_0‖², over the latents' squared length.

    Learned embeddings would all become one, so its rounding term, −log p(w | x_0), keeps them apart.
    """
    errors = (predicted.float() - clean).square().sum(-1) / clean.detach().square().sum(-1)
    if model.variant.encoder:
        return errors
    with torch.autocast(clean.device.type, enabled=False):
        return errors + _cross_entropy(clean @ model.denoiser.embeddings().T, truth)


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
    predict: Callable[[Tensor, Tensor, Tensor, Prompt], Prediction] | None = None,
    rows: slice = slice(None),
    encodings: Tensor | None = None,
) -> Tensor:
    """The mean loss a position, for texts of equal length. `generator` is on the CPU for every device.

    `predict` stands in for the denoiser. It is called on all the rows, and then on the first few with mistakes.
    With `rows`, the result is those rows' part of the loss: they get the random numbers that they have in the whole.
    An encoder's `encodings` of those rows are the first call's latents. The second has the sampler's stand-ins.
    """
    batch, length = ids.shape
    horizon = model.schedule.horizon

    def mine(numbers: Tensor) -> Tensor:
        return send(numbers[rows], ids.device)

    def uniform(*shape: int) -> Tensor:
        return mine(torch.rand(shape, generator=generator))

    def denoise(count: int, seen: Tensor, start: Tensor, t: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
        truth, order = ids[rows][: len(t)], None if shuffle is None else shuffle[: len(t)]
        prompt = Prompt(truth, given, torch.ones_like(given))
        signal = model.signal(seen, t, prompt, order)
        latents = corrupt(start, signal, mine(torch.randn((count, *start.shape[1:]), generator=generator)))
        logits, _, predicted = (predict or model)(latents, t, signal, prompt)
        errors = _cross_entropy(logits, truth)
        if objective.loss == L2:  # Here the cross-entropy reaches only the rounding.
            errors = l2_errors(model, cast(Tensor, predicted), clean[: len(t)], truth) + errors / 10
        weights = LOSSES[objective.loss](t, horizon, model.signal(truth, t - 1, prompt, order))
        return (errors * (weights * ~given)).sum(), logits.detach().float()

    # Times are spread evenly over the batch, which steadies the gradient.
    strata = mine(torch.randperm(batch, generator=generator))
    t = ((strata + uniform(batch)) / batch * horizon).floor().clamp_max(horizon - 1) + 1
    given = (uniform(batch, 1) < objective.blanks) & (uniform(batch, length) < 0.9 * uniform(batch, 1))
    shuffle = uniform(batch, length) if model.ranker.order.random else None
    clean = model.embed(ids[rows]) if encodings is None else encodings
    total, logits = denoise(batch, ids[rows], clean, t, given)

    again = round(batch * objective.mistakes)
    if again:
        truth = ids[:again][rows]
        t, given = t[: len(truth)], given[: len(truth)]
        drawn = draw(logits[: len(truth)].softmax(-1), uniform(again, length))
        swapped = (uniform(again, length) < uniform(again, 1)) & ~given
        later = t - uniform(again) * objective.reach * horizon
        later = torch.where(later < 1, t * uniform(again), later).ceil()
        seen = torch.where(swapped, drawn, truth)
        total = total + denoise(again, seen, model.embed(seen), later, given)[0]
    return total / ((batch + again) * length)


@torch.no_grad()
def held_out_loss(model: Diffusion, batches: list[Tensor]) -> float:
    """Plain cross-entropy in nats a token, at the same times and noise on every call."""
    generator = torch.Generator().manual_seed(0)
    plain = Objective(loss="plain", blanks=0, mistakes=0)
    losses = [training_loss(model, send(ids, model.device), plain, generator) * ids.numel() for ids in batches]
    return float(torch.stack(losses).sum()) / sum(ids.numel() for ids in batches)
