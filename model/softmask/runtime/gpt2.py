"""Putting a text to `complete` to DistilGPT2, a model that can only write from the left."""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np

from softmask.baselines.gpt2 import NAME, continuation
from softmask.controls import outline_of
from softmask.controls.complete import beginning
from softmask.core.schedule import Schedule
from softmask.runtime.judging import judge
from softmask.runtime.reporting import Reporter
from softmask.samples.sample import Frame, Position, Sample
from softmask.support.errors import checked_seed
from softmask.support.passes import current_watcher, watched_by
from softmask.support.progress import Report
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_TEXT_TOKENS, Token, typed_tokens


def complete_with_gpt2(text: str, seed: int = 0, on_progress: Report | None = None) -> Sample:
    """Let DistilGPT2 continue what stands before the first gap or blank of `text`, and judge it on all of that text.

    Its words are spread over a diffusion model's times, and have no buckets. It runs on the CPU.
    `on_progress` is called at every pass, and stops the work by raising.
    """
    asked = outline_of({"complete": text}, max_tokens=MAX_TEXT_TOKENS).asked
    start = beginning(text)
    prompt = detokenize(start).rstrip(" ")  # A piece brings the space before it.
    with watched_by(Reporter(1, on_progress).passing if on_progress else current_watcher()):
        pieces = list(continuation(prompt, np.random.default_rng(checked_seed(seed))))
    given = [Position(token, 1.0) for token in start]

    # A token takes the probability of the pieces that spell it, and the candidates of the first.
    ends = list(accumulate(len("".join(piece.text.split())) for piece in pieces))
    written = []
    at = 0
    for token in typed_tokens("".join(piece.text for piece in pieces))[: MAX_TEXT_TOKENS - len(given)]:
        own = pieces[np.searchsorted(ends, at, "right") : np.searchsorted(ends, at + len(token.typed)) + 1]
        word = Token(token, token.before)
        written.append(Position(word, 1.0, None, math.prod(piece.probability for piece in own), own[0].candidates))
        at += len(token.typed)

    times = np.linspace(Schedule().horizon, 0, len(written) + 1).round().astype(int).tolist()
    unwritten = [Position(None, 0.0)] * len(written)
    frames = [Frame(t, (*given, *written[:count], *unwritten[count:])) for count, t in enumerate(times)]
    tokens = [position.word for position in frames[-1].positions if position.word]
    flags = [True] * len(given) + [False] * len(written)
    sample = Sample(detokenize(tokens), tokens, flags, seed, (), frames, request=asked | {"model": NAME, "seed": seed})
    return replace(sample, verdicts=tuple(judge(sample)))
