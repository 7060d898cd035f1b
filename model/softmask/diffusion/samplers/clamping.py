"""Diffusion-LM's sampler (Li et al., 2022). The temperature scales the new noise of a step."""

from collections.abc import Iterator

from softmask.diffusion.samplers.run import Run, Sampler, Step
from softmask.diffusion.schedule import corrupt, posterior_step


def clamp(run: Run) -> Iterator[Step]:
    ids = run.first_ids
    signal = run.first_signal
    latents = corrupt(run.embed(ids), signal, run.noise(0))
    for step in range(run.settings.steps):
        logits = run.predict(latents, signal, step, ids)
        ids, probabilities = run.keep_given(logits.argmax(-1)), logits.softmax(-1)
        buckets = run.rank(ids, probabilities)
        before, signal = signal, run.signal(buckets, step)
        yield Step(ids, signal, buckets, probabilities)
        if step + 1 < run.settings.steps:
            noise = run.settings.temperature * run.noise(step + 1)
            latents = posterior_step(latents, run.embed(ids), before, signal, noise)


SAMPLER = Sampler(
    "Clamping",
    "takes the likeliest words, and a posterior step towards them, as Diffusion-LM does",
    clamp,
    ("cooling", "margin", "rarity", "revision", "echo", "persistence"),
)
