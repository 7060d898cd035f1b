"""This package trains the judges, and the left-to-right systems that the study compares diffusion with."""
