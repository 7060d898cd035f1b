"""What reproduces the paper: the evaluation, the benchmark, and the trainers of its judges and baselines."""
