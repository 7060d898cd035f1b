"""One training loop for every network, with its optimiser and checkpoints."""
