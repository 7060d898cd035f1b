"""A Masked-Diffuse LM (Chen et al., 2023) to run, inspect and train.

The names in `__all__` are the public interface; the modules behind them are not. Each name loads on
first use, so that importing this package doesn't import PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from softmask.controls.verdict import Verdict
from softmask.errors import InputError, TargetError
from softmask.goal import Goal
from softmask.reading.batch import read_batch
from softmask.syntax.analyser import Analyser, Analysis
from softmask.syntax.labels import PHRASES, TAGS
from softmask.syntax.trees import Span, Tree
from softmask.text.corpus import Corpus, read_corpus
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import MAX_TOKENS
from softmask.training.progress import Progress
from softmask.trajectory import MASK_RULE, Candidate, Frame, Hypothesis, Position, Rival, Sample

_LAZY = {
    "diffusion.forward": ("Corruption",),
    "evaluation.benchmark": ("benchmark",),
    "evaluation.protocol": ("evaluate",),
    "evaluation.published": ("published_results",),
    "evaluation.settling": ("Settling", "Timing", "published_settling", "settling"),
    "loading": ("load",),
    "model": ("Model",),
    "saving": ("open_sample",),
    "storage": ("shipped_baselines", "shipped_models"),
    "text.e2e": ("download_e2e",),
    "training.ensembles": ("ensemble",),
    "training.labelling": ("label",),
    "training.parser": ("train_parser",),
    "training.steering": ("train_steering",),
    "training.teacher": ("train_teacher",),
    "judging": ("judge",),
    "training.run": ("train",),
    "word_importance": ("Importance", "WordImportance", "importance"),
}

if TYPE_CHECKING:
    from softmask.diffusion.forward import Corruption
    from softmask.evaluation.benchmark import benchmark
    from softmask.evaluation.protocol import evaluate
    from softmask.evaluation.published import published_results
    from softmask.evaluation.settling import Settling, Timing, published_settling, settling
    from softmask.judging import judge
    from softmask.loading import load
    from softmask.model import Model
    from softmask.saving import open_sample
    from softmask.storage import shipped_baselines, shipped_models
    from softmask.text.e2e import download_e2e
    from softmask.training.ensembles import ensemble
    from softmask.training.labelling import label
    from softmask.training.parser import train_parser
    from softmask.training.run import train
    from softmask.training.steering import train_steering
    from softmask.training.teacher import train_teacher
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
    "PHRASES",
    "TAGS",
    "Analyser",
    "Analysis",
    "Candidate",
    "Corpus",
    "CorpusStatistics",
    "Corruption",
    "Frame",
    "Goal",
    "Hypothesis",
    "Importance",
    "InputError",
    "Model",
    "Position",
    "Progress",
    "Rival",
    "Sample",
    "Settling",
    "Span",
    "TargetError",
    "Timing",
    "Tree",
    "Verdict",
    "WordImportance",
    "benchmark",
    "download_e2e",
    "ensemble",
    "evaluate",
    "importance",
    "judge",
    "label",
    "load",
    "open_sample",
    "published_results",
    "published_settling",
    "read_batch",
    "read_corpus",
    "settling",
    "shipped_baselines",
    "shipped_models",
    "train",
    "train_parser",
    "train_steering",
    "train_teacher",
]
