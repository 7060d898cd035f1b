"""This package reproduces the paper: it has the evaluation, the benchmark, and the trainers of its judges."""
