"""From a name or a folder to a model of any system."""

from pathlib import Path

import torch

from softmask.api.baseline import Baseline
from softmask.api.model import Model
from softmask.base.devices import choose_device
from softmask.systems.folders import (
    CONFIG,
    DEFAULT_MODEL,
    DIFFUSION,
    TWIN,
    find_model,
    is_shipped,
    read_model,
    system_in,
)
from softmask.systems.lacks import lacks_of
from softmask.systems.left_to_right_folder import read_baseline
from softmask.systems.steering_folder import read_steering
from softmask.training.checkpoint import CHECKPOINT


def load(model: str | Path = DEFAULT_MODEL, device: str = "auto") -> Model:
    """Load a shipped model by name, or a folder that `train` made."""
    target, folder = choose_device(device), find_model(model)
    name, twin = folder.resolve().name, None
    if system_in(folder) != DIFFUSION:
        stored = read_baseline(folder)
        stored.network.to(target)
        return Baseline(name, stored, is_shipped(folder))
    if (folder / TWIN / CONFIG).is_file() and not (folder / TWIN / CHECKPOINT).exists():
        twin = _diffusion(folder / TWIN, f"{name}/{TWIN}", target, None)
    return _diffusion(folder, name, target, twin)


def _diffusion(folder: Path, name: str, device: torch.device, twin: Model | None) -> Model:
    stored = read_model(folder)
    steering = read_steering(folder, stored)
    for network in filter(None, (stored.diffusion, stored.proofreader, steering)):
        network.to(device)
    lacks = {} if is_shipped(folder) else lacks_of(folder, name, stored, steering, bool(twin))
    return Model(name, stored, steering, twin, lacks, is_shipped(folder))
