"""Our sampler for soft-masking, which the paper leaves open. No word is ever locked, so any can be revised."""

from collections.abc import Iterator

from softmask.diffusion.samplers.corrections import corrected_draw
from softmask.diffusion.samplers.run import Run, Sampler, Step
from softmask.diffusion.schedule import corrupt


def redraw(run: Run) -> Iterator[Step]:
    ids, signal, noise = run.first_ids, run.first_signal, run.noise(0)
    persistence = run.settings.persistence
    for step in range(run.settings.steps):
        if step:
            noise = persistence * noise + (1 - persistence**2) ** 0.5 * run.noise(step)
        # 1. Noise each word to its signal level. At first that is 0, and there is only noise.
        latents = corrupt(run.embed(ids), signal, noise)
        # 2. Predict a distribution over words at every position.
        logits = run.predict(latents, signal, step, ids)
        probabilities = logits.softmax(-1)
        # 3. Draw a whole sentence from it.
        ids = corrected_draw(run, step, logits, probabilities, ids, signal)
        # 4. Rank that sentence's words. The least important get their signal first.
        buckets = run.rank(ids, probabilities)
        signal = run.signal(buckets, step)
        yield Step(ids, signal, buckets, probabilities)


SAMPLER = Sampler("Redrawing", "draws every word anew at each step, and noises it by its importance", redraw)
