"""A generated sentence with its trajectory, and its JSON."""
