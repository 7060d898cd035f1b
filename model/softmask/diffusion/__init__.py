"""The Masked-Diffuse LM: schedule, denoiser, losses and sampler."""
