"""A sentence's latents on their way to noise, for people to look at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from softmask.diffusion.orders.ranker import Ranker
from softmask.diffusion.process import Diffusion
from softmask.diffusion.recording import TOP
from softmask.diffusion.schedule import Schedule, corrupt
from softmask.samples.sample import Candidate, Frame, Position
from softmask.text.statistics import Statistics
from softmask.text.tokens import lookup_form
from softmask.text.vocabulary import UNKNOWN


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
    """By the words' own counts, even of those outside the vocabulary, so that they agree with `importance`."""
    forms, order = [*map(lookup_form, tokens)], model.ranker.order
    ids = torch.tensor([[forms.index(form) for form in forms]])
    ranker = Ranker(forms, counts, order, model.variant.entropy, torch.float64)
    ranker.classes.copy_(model.ranker.classes[model.vocabulary.encode(forms)])
    shuffle = torch.from_numpy(random.random(ids.shape, np.float32)) if order.random else None
    return list(ranker(ids, ids >= 0, Schedule().buckets, shuffle)[0].tolist())


@torch.inference_mode()
def corrupt_sentence(
    model: Diffusion, statistics: Statistics, tokens: list[str], schedule: Schedule, random: np.random.Generator
) -> Corruption:
    """One ε serves every time, so each frame has Eq. 9's distribution and the latents move smoothly."""
    vocabulary, buckets = model.vocabulary, torch.tensor(buckets_of(model, statistics, tokens, random))
    embeddings = model.denoiser.embeddings().cpu()
    clean = embeddings[vocabulary.read(tokens)]
    times, signal = schedule.course(buckets)
    noise = random.standard_normal(clean.shape, np.float32)
    latents = corrupt(clean, signal, torch.from_numpy(noise))

    # Bayes' rule, with the words' frequencies as the prior. All embeddings have one length, which cancels.
    evidence = (latents @ embeddings.T) * (signal.sqrt() / (1 - signal))[..., None]
    top = (evidence - model.surprisal.cpu()).softmax(-1).topk(min(TOP, len(vocabulary)))

    frames = []
    for t, *rows in zip(times, signal.tolist(), top.indices.tolist(), top.values.tolist(), strict=True):
        positions = []
        for token, bucket, level, indices, chances in zip(tokens, buckets.tolist(), *rows, strict=True):
            words = ["(a rare word)" if index == UNKNOWN else vocabulary.words[index] for index in indices]
            positions.append(Position(token, level, bucket + 1, None, tuple(map(Candidate, words, chances))))
        frames.append(Frame(t, tuple(positions)))

    # Two distinct words span only a line: with the origin among them, they give a plane.
    anchors = torch.cat([clean.unique(dim=0), torch.zeros_like(clean[:1])])
    plane = torch.linalg.svd(anchors - anchors.mean(0)).Vh[:2]
    unknown = list(dict.fromkeys(token for token in tokens if vocabulary.read([token]) == [UNKNOWN]))
    return Corruption(tokens, unknown, frames, (latents @ plane.T).numpy(), clean.numpy(), noise)
