"""This package trains a user's model: its denoiser or adapter, its proofreader and its steering.

`trainer.py` takes one step, and `fit.py` takes a run's steps with their checks and checkpoints. Each `*_run.py` sets up
one kind of network for them, and `stages.py` puts the runs of `softmask train` in order.
"""
