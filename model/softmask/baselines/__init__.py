"""Networks that read from left to right. This package and `diffusion` never import each other."""
