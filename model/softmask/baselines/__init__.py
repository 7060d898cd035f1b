"""This package has the networks that write from left to right, which diffusion is compared with."""
