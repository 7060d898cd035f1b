"""Soft-masking with a bucket for each word, so that the words fade in one after another.

Words that appear together can't agree with each other. And were the drawn words ranked, the commonest draw would always
come first. So here one position has its turn at a time: the one whose word is *expected* to be the least important.
"""

from collections.abc import Iterator

import torch

from softmask.diffusion.samplers.corrections import REDRAWING_ALONE, tempered_draw
from softmask.diffusion.samplers.run import Run, Sampler, Step
from softmask.diffusion.schedule import corrupt, signal_level
from softmask.text.importance import ranks


def fade(run: Run) -> Iterator[Step]:
    """Given a step for each masked position and one more, each step half shows one word and finishes the one before."""
    ids = run.first_ids
    signal = run.first_signal
    waiting = run.prompt.valid & (signal == 0)
    count = waiting.sum(-1, keepdim=True)
    turns = torch.zeros_like(ids)
    for step in range(run.settings.steps):
        # 1. Noise the words that are held, and draw each anew.
        logits = run.predict(corrupt(run.embed(ids), signal, run.noise(step)), signal, step, ids)
        probabilities = logits.softmax(-1)
        ids = tempered_draw(run, step, logits, ids, signal)

        # 2. Give out the turns. Turn 0 is the last, as bucket 0 is. A word that has started to fade in keeps its turn.
        started = waiting & (signal > 0)
        turns = torch.where(started, turns, ranks(run.expected_priority(ids, probabilities), waiting & ~started))

        # 3. A word fades in over two turns. The square undoes the schedule's root, so that its signal rises evenly.
        clock = (count + 1) * run.clock(step)
        fading = signal_level(((clock - turns) / 2).clamp_min(0).square())
        signal = torch.where(waiting, fading, run.signal(run.first_buckets, step))
        yield Step(ids, signal, run.rank(ids, probabilities), probabilities)


SAMPLER = Sampler(
    "Fading",
    "lets one word fade in at a time, where the least important one is expected",
    fade,
    REDRAWING_ALONE,
    spare_steps=1,
)
