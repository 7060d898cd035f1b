"""This package steers the frozen denoiser towards a goal (Eq. 13), with a classifier and a prior."""
