"""The usual sampler of masked diffusion (MDLM, LLaDA), to compare with: a word is wholly masked, or wholly shown.

Each step draws a word under every mask, and shows those that the order puts first. Once shown, a word stays, unless
there is remasking (ReMDM; Wang et al., 2025), which gives it a chance to be written again among more of the others.
"""

from collections.abc import Iterator
from functools import partial

import torch

from softmask.diffusion.samplers.corrections import REDRAWING_ALONE, tempered_draw
from softmask.diffusion.samplers.run import READABLE, Run, Sampler, Step
from softmask.diffusion.schedule import corrupt
from softmask.text.importance import ranks


def unmask(run: Run, remasking: float = 0) -> Iterator[Step]:
    """At each step, a word that shows has the chance `remasking` to be masked again, while another takes its turn."""
    ids, writable = run.first_ids, run.prompt.valid & (run.first_signal < READABLE)
    masked, count = writable, writable.sum(-1, keepdim=True)
    for step in range(run.settings.steps):
        signal = (~masked).float()
        logits = run.predict(corrupt(run.embed(ids), signal, run.noise(step)), signal, step, ids)
        probabilities = logits.softmax(-1)
        ids = torch.where(masked, tempered_draw(run, step, logits, ids, signal), ids)
        priority = run.expected_priority(ids, probabilities).masked_fill(~masked, torch.inf)
        maskable = masked | (writable & (run.uniform[:, :, step] < remasking))
        masked = ranks(priority, maskable) < (count * run.times[step + 1] / run.times[0]).round()
        yield Step(ids, (~masked).float(), run.rank(ids, probabilities), probabilities)


SAMPLER = Sampler(
    "Unmasking", "uses hard masks: it shows some words at each step, for good", unmask, REDRAWING_ALONE, spare_steps=0
)
REMASKING = Sampler(
    "Remasking",
    "is unmasking that masks a tenth of the shown words again at each step",
    partial(unmask, remasking=0.1),
    REDRAWING_ALONE,
)
