"""A Masked-Diffuse LM (Chen et al., 2023) to run, inspect and train.

The names in `__all__` are the public interface; the modules behind them are not. Each name loads on
first use, so that importing this package doesn't import PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from softmask.errors import InputError, TargetError
from softmask.text.tokens import MAX_TOKENS
from softmask.trajectory import MASK_RULE, Candidate, Frame, Position, Sample

_LAZY = {
    "diffusion.forward": ("Corruption",),
    "evaluation.settling": ("Settling", "Timing", "published_settling", "settling"),
    "model": ("Model", "load"),
    "storage": ("shipped_models",),
    "text.e2e": ("download_e2e",),
    "training.run": ("Progress", "train"),
    "word_importance": ("Importance", "WordImportance", "importance"),
}

if TYPE_CHECKING:
    from softmask.diffusion.forward import Corruption
    from softmask.evaluation.settling import Settling, Timing, published_settling, settling
    from softmask.model import Model, load
    from softmask.storage import shipped_models
    from softmask.text.e2e import download_e2e
    from softmask.training.run import Progress, train
    from softmask.word_importance import Importance, WordImportance, importance
else:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"softmask.{module}"), name)
        raise AttributeError(f"module 'softmask' has no attribute {name!r}")


__all__ = [
    "MASK_RULE",
    "MAX_TOKENS",
    "Candidate",
    "Corruption",
    "Frame",
    "Importance",
    "InputError",
    "Model",
    "Position",
    "Progress",
    "Sample",
    "Settling",
    "TargetError",
    "Timing",
    "WordImportance",
    "download_e2e",
    "importance",
    "load",
    "published_settling",
    "settling",
    "shipped_models",
    "train",
]
