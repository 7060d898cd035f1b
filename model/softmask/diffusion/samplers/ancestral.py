"""The plain reverse process (Ho et al., 2020): draw the words, and then the next latents given them and these ones.

No word is decided by itself. Each draw leaves a trace in its latent, and the traces add up until one word is certain.
"""

from collections.abc import Iterator

from softmask.diffusion.samplers.corrections import REDRAWING_ALONE, tempered_draw
from softmask.diffusion.samplers.run import Run, Sampler, Step
from softmask.diffusion.schedule import corrupt, posterior_step

# A step's new noise is scaled by this. At 1 the process is exact, and a little less gives more typical words.
_SPREAD = 0.85


def descend(run: Run) -> Iterator[Step]:
    ids, signal, spread = run.first_ids, run.first_signal, 1 if run.settings.plain else _SPREAD
    latents = corrupt(run.embed(ids), signal, run.noise(0))
    for step in range(run.settings.steps):
        logits = run.predict(latents, signal, step, ids)
        ids, probabilities = tempered_draw(run, step, logits, ids, signal), logits.softmax(-1)
        buckets = run.rank(ids, probabilities)
        before, signal = signal, run.signal(buckets, step)
        yield Step(ids, signal, buckets, probabilities)
        if step + 1 < run.settings.steps:
            latents = posterior_step(latents, run.embed(ids), before, signal, spread * run.noise(step + 1))


SAMPLER = Sampler("Ancestral", "draws every word, and takes a posterior step towards it", descend, REDRAWING_ALONE)
