"""Steering the frozen denoiser towards a goal (Eq. 13), and choosing among the candidates."""
