"""A sentence's latents on their way to noise, for people to look at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from softmask.core.schedule import Schedule, corrupt
from softmask.diffusion.functions import FunctionError
from softmask.diffusion.model import Diffusion
from softmask.diffusion.recording import TOP
from softmask.samples.sample import Candidate, Frame, Position, ranked
from softmask.support.devices import send
from softmask.support.passes import one_pass
from softmask.text.importance import ranker_of
from softmask.text.statistics import Statistics
from softmask.text.tokens import lookup_form

_LATENTS_A_PASS = 256


@dataclass(frozen=True)
class Corruption:
    """The forward process, from t = 0 to T. A position's candidates are what its latent alone could be.

    `points` is (frame, position, 2): the latents on the plane in which the sentence's words differ most.
    The `unknown` words have no embedding of their own, and share one. Every latent is a mix of its word's row in
    `embeddings` and its row in `noise`, ε: (position, latent) each.
    """

    tokens: list[str]
    unknown: list[str]
    trajectory: Sequence[Frame]
    points: np.ndarray
    embeddings: np.ndarray
    noise: np.ndarray


def buckets_of(model: Diffusion, counts: Statistics, tokens: Sequence[str], random: np.random.Generator) -> list[int]:
    """Return each word's bucket by its own `counts`, even if it is outside the vocabulary, as `importance` does."""
    forms = [*map(lookup_form, tokens)]
    ids = torch.tensor([[forms.index(form) for form in forms]])
    order = model.ranker.order
    ranker = ranker_of(forms, counts, order, model.variant.entropy, torch.float64)
    if order.tagged:
        ranker.classes.copy_(model.ranker.classes[model.vocabulary.encode(forms)])
    if order.random:
        ranker.uniform = torch.from_numpy(random.random(ids.shape, np.float32))
    try:
        return list(ranker.buckets(ids, valid=ids >= 0)[0].tolist())
    except FunctionError as error:
        raise error.during("before the first step of the forward process") from error.__cause__


def _likeliest(model: Diffusion, latents: Tensor, signal: Tensor) -> tuple[Tensor, Tensor]:
    """Return what each of `latents` (count, latent) alone could be: the probabilities and the ids, (count, top) each.

    This is Bayes' rule, with the words' frequencies as the prior. All embeddings have one length, which cancels.
    """
    evidence = latents * (signal.sqrt() / (1 - signal))[:, None]
    logits = functional.linear(send(evidence, model.device), model.denoiser.embeddings(), -model.surprisal)
    top = logits.softmax(-1).topk(min(TOP, len(model.vocabulary)))
    return top.values.cpu(), top.indices.cpu()


@torch.inference_mode()
def corrupt_sentence(
    model: Diffusion, statistics: Statistics, tokens: list[str], schedule: Schedule, random: np.random.Generator
) -> Corruption:
    """Run the forward process. One ε serves every time, so each frame has Eq. 9's distribution, and moves smoothly."""
    # 1. Noise the words. One of several pieces is shown by its first.
    ids = model.alphabet.encode([tokens]).ids[0]
    clean = model.denoiser.embed(ids).cpu()  # (position, latent)
    buckets = torch.tensor(buckets_of(model, statistics, tokens, random))
    times, signal = schedule.course(buckets)  # (frame, position)
    noise = random.standard_normal(clean.shape, np.float32)
    latents = corrupt(clean, signal, torch.from_numpy(noise))  # (frame, position, latent)

    # 2. Read each latent. A word's latent changes only within its bucket's share of the time.
    changed = signal != signal.roll(1, 0)
    changed[0] = True
    parts = zip(latents[changed].split(_LATENTS_A_PASS), signal[changed].split(_LATENTS_A_PASS), strict=True)
    chances, likeliest = map(
        torch.cat, zip(*(one_pass(_likeliest, model, *part, tokens=0) for part in parts), strict=True)
    )
    words = [word.strip() or "(a rare word)" for word in model.vocabulary.words]
    readings = (
        ranked(map(Candidate, (words[index] for index in row), own))
        for row, own in zip(likeliest.tolist(), chances.tolist(), strict=True)
    )

    frames = []
    positions = [Position(None, 0.0)] * len(tokens)
    for t, levels, news in zip(times, signal.tolist(), changed.tolist(), strict=True):
        for at in np.flatnonzero(news):
            positions[at] = Position(tokens[at], levels[at], int(buckets[at]) + 1, None, next(readings))
        frames.append(Frame(t, tuple(positions)))

    # 3. Find a plane to draw them on. Two distinct words span only a line, so the origin is added to them.
    anchors = torch.cat([clean.unique(dim=0), torch.zeros_like(clean[:1])])
    plane = torch.linalg.svd(anchors - anchors.mean(0)).Vh[:2]
    unknown = list(dict.fromkeys(token for token in tokens if not model.alphabet.can_read(token)))
    return Corruption(tokens, unknown, frames, (latents @ plane.T).numpy(), clean.numpy(), noise)
