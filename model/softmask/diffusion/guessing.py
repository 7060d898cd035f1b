"""One step of the network on a noised text: the guess that sampling draws from, and that training scores."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from softmask.core.denoiser import Texts
from softmask.core.schedule import corrupt
from softmask.diffusion.forward import Corruption
from softmask.diffusion.model import Diffusion
from softmask.diffusion.recording import TOP
from softmask.samples.sample import Candidate, Frame, ranked
from softmask.support.devices import send
from softmask.support.passes import one_pass

# The network guesses at every fifth of the forward process's 101 frames. For a long text it takes fewer of them.
_EVERY = 5
_EVERY_IF_LONG = 20
_LONG = 64


def _guessed(model: Diffusion, frames: Sequence[Frame], latents: Tensor, signal: Tensor, texts: Texts) -> Tensor:
    """Return the probabilities (frame, position, vocabulary) that the network gives."""
    time = send(torch.tensor([float(frame.t) for frame in frames]), model.device) / model.schedule.horizon
    logits: Tensor = one_pass(model.denoiser, latents, time, signal, texts, tokens=texts.tokens).logits
    return logits.softmax(-1)


def _candidates(model: Diffusion, probabilities: Tensor) -> list[list[tuple[Candidate, ...]]]:
    """Return the likeliest words that could be written, for each frame and position."""
    words = model.vocabulary.words
    top = probabilities.index_fill(-1, model.alphabet.barred, 0).topk(min(TOP, len(words) - len(model.alphabet.barred)))
    return [
        [
            ranked(Candidate(words[index].strip() or "↵", chance) for index, chance in zip(*own, strict=True))
            for own in zip(*row, strict=True)
        ]
        for row in zip(top.indices.tolist(), top.values.tolist(), strict=True)
    ]


def _with_guesses(frame: Frame, chances: Sequence[float | None], candidates: Sequence[tuple[Candidate, ...]]) -> Frame:
    parts = zip(frame.positions, chances, candidates, strict=True)
    return Frame(frame.t, tuple(one._replace(confidence=chance, candidates=top) for one, chance, top in parts))


@torch.inference_mode()
def word_guesses(model: Diffusion, run: Corruption, frames: Sequence[Frame]) -> list[Frame]:
    """Return `frames` with a small model's candidates, and its confidence in each true word.

    A word outside the vocabulary can't be guessed, and has no confidence. It is given while it shows.
    """
    texts = model.alphabet.encode([[word if word in run.unknown else None for word in one.tokens] for one in frames])
    levels = [[0.0 if one.word in run.unknown else one.signal for one in frame.positions] for frame in frames]
    signal = send(torch.tensor(levels), model.device).masked_fill(texts.given, 1.0)
    clean, noise = (send(torch.from_numpy(array), model.device) for array in (run.embeddings, run.noise))
    probabilities = _guessed(model, frames, corrupt(clean, signal, noise), signal, texts)

    true = probabilities[:, range(len(run.tokens)), model.vocabulary.read(run.tokens)].tolist()
    chances = [
        [None if word in run.unknown else chance for word, chance in zip(run.tokens, row, strict=True)] for row in true
    ]
    return [*map(_with_guesses, frames, chances, _candidates(model, probabilities))]


@torch.inference_mode()
def piece_guesses(model: Diffusion, run: Corruption, frames: Sequence[Frame]) -> list[Frame]:
    """Return `frames` with the candidates of a model on pieces, and its confidence in each true word.

    A word's pieces share its signal. Its confidence is the product of theirs, and its candidates are its first's.
    """
    # 1. Find each word's pieces. A piece that holds two words, such as '."', belongs to the later one.
    plan = model.alphabet.lay_out(run.tokens)
    firsts = torch.tensor([position.place - 1 for position in plan.positions])  # (word)
    ids = torch.tensor(plan.ids[1:-1])  # (piece)
    word_of = (torch.searchsorted(firsts, torch.arange(len(ids)), right=True) - 1).clamp_min(0)

    # 2. Noise them. A word's first piece has the noise that the forward process showed.
    noise = torch.from_numpy(np.random.default_rng(0).standard_normal((len(ids), run.noise.shape[1]), np.float32))
    noise[firsts] = torch.from_numpy(run.noise)
    signal = torch.tensor([[position.signal for position in frame.positions] for frame in frames])[:, word_of]
    ids, noise, signal = (send(part, model.device) for part in (ids, noise, signal))
    texts = model.alphabet.encode([[None] * len(ids)] * len(frames))
    probabilities = _guessed(model, frames, corrupt(model.denoiser.embed(ids), signal, noise), signal, texts)

    # 3. Gather the pieces' probabilities by word.
    true = probabilities[:, range(len(ids)), ids].cpu()  # (frame, piece)
    by_word = torch.ones(len(frames), len(firsts)).scatter_reduce(1, word_of.expand_as(true), true, "prod")
    return [
        *map(_with_guesses, frames, by_word[:, word_of[firsts]].tolist(), _candidates(model, probabilities[:, firsts]))
    ]


def frames_to_guess(model: Diffusion, run: Corruption) -> list[Sequence[Frame]]:
    """Return the frames of the forward process at which the network guesses, in batches of one pass each."""
    frames = run.trajectory[:: _EVERY_IF_LONG if len(run.tokens) > _LONG else _EVERY]
    size = max(1, model.tokens_a_pass // len(run.tokens))
    return [frames[start : start + size] for start in range(0, len(frames), size)]
