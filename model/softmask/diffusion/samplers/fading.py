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
    ids, signal = run.first_ids, run.first_signal
    waiting = run.prompt.valid & (signal == 0)
    count, turns = waiting.sum(-1, keepdim=True), torch.zeros_like(ids)
    for step in range(run.settings.steps):
        logits = run.predict(corrupt(run.embed(ids), signal, run.noise(step)), signal, step)
        probabilities = logits.softmax(-1)
        ids = tempered_draw(run, step, logits, ids, signal)
        # A position keeps its turn once it has begun to fade in. Turn 0 is the last, as bucket 0 is.
        priority = torch.where(signal > 0, -1e3 - turns, run.expected_priority(ids, probabilities))
        turns = ranks(priority, waiting)
        fading = signal_level(count * run.times[step + 1] / run.times[0] - turns)
        signal = torch.where(waiting, fading, run.signal(run.first_buckets, step))
        yield Step(ids, signal, run.rank(ids, probabilities), probabilities)


SAMPLER = Sampler(
    "Fading", "lets one word fade in at a time, where the least important one is expected", fade, REDRAWING_ALONE
)
