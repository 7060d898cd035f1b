"""The reverse process. A new sampler is a file here, and a line in `SAMPLERS`."""

from softmask.diffusion.samplers import ancestral, clamping, fading, redrawing, unmasking

SAMPLERS = {
    "redrawing": redrawing.SAMPLER,
    "clamping": clamping.SAMPLER,
    "fading": fading.SAMPLER,
    "ancestral": ancestral.SAMPLER,
    "unmasking": unmasking.SAMPLER,
    "remasking": unmasking.REMASKING,
}
