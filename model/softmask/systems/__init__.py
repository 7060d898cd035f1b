"""What a `Model` runs, each with its folder on disk: diffusion, and left to right."""
