"""From a folder to its system."""

from pathlib import Path

import torch

from softmask.core.lora import merge
from softmask.systems.adapted import AdaptedSystem
from softmask.systems.diffusion import DiffusionSystem
from softmask.systems.diffusion_folder import TWIN, read_model, read_steering
from softmask.systems.folders import CHECKPOINT, CONFIG, DIFFUSION, is_shipped, system_in
from softmask.systems.lacks import lacks_of
from softmask.systems.left_to_right import LeftToRightSystem
from softmask.systems.left_to_right_folder import read_baseline
from softmask.systems.system import System


def has_twin(folder: Path) -> bool:
    return (folder / TWIN / CONFIG).is_file() and not (folder / TWIN / CHECKPOINT).exists()


def load_system(folder: Path, device: torch.device, name: str | None = None) -> System:
    name = name or folder.resolve().name
    if system_in(folder) != DIFFUSION:
        baseline = read_baseline(folder)
        baseline.network.to(device)
        return LeftToRightSystem(name, baseline)
    stored = read_model(folder, device)
    merge(stored.diffusion)
    steering = read_steering(folder, stored.words)
    for network in filter(None, (stored.diffusion, stored.proofreader, steering)):
        network.to(device)
    system = (AdaptedSystem if stored.adapted else DiffusionSystem)(name, stored, steering)
    if not is_shipped(folder):
        system.lacks = lacks_of(folder, name, stored, steering, has_twin(folder))
    return system
