"""From a folder to its system."""

from pathlib import Path

import torch

from softmask.diffusion.pieces.alphabet import PieceAlphabet
from softmask.runtime.folders.common import CHECKPOINT, CONFIG, DIFFUSION, is_shipped, system_in
from softmask.runtime.folders.diffusion import TWIN, read_model, read_steering
from softmask.runtime.folders.lacks import lacks_of, lacks_of_masked_lm
from softmask.runtime.folders.left_to_right import read_baseline
from softmask.runtime.folders.masked_lms import read_masked_lm
from softmask.runtime.systems.diffusion import DiffusionSystem
from softmask.runtime.systems.left_to_right import LeftToRightSystem
from softmask.runtime.systems.pieces import PieceSystem
from softmask.runtime.systems.system import System
from softmask.support.hub_models import is_hub_name


def has_twin(folder: Path) -> bool:
    return (folder / TWIN / CONFIG).is_file() and not (folder / TWIN / CHECKPOINT).exists()


def load_masked_lm(name: str, folder: Path, device: torch.device) -> System:
    """Return a pretrained masked LM as a system. `name` is its name on the hub, or its folder."""
    system = PieceSystem(name if is_hub_name(name) else folder.resolve().name, read_masked_lm(name, folder, device))
    system.lacks = lacks_of_masked_lm(system.name)
    return system


def load_system(folder: Path, device: torch.device, name: str | None = None) -> System:
    name = name or folder.resolve().name
    if system_in(folder) != DIFFUSION:
        baseline = read_baseline(folder)
        baseline.network.to(device)
        return LeftToRightSystem(name, baseline)
    stored = read_model(folder, device)
    steering = read_steering(folder, stored.words)
    for network in filter(None, (stored.diffusion, stored.proofreader, steering)):
        network.to(device)
    writes_pieces = isinstance(stored.diffusion.alphabet, PieceAlphabet)
    system = (PieceSystem if writes_pieces else DiffusionSystem)(name, stored, steering)
    if not is_shipped(folder):
        system.lacks = lacks_of(folder, name, stored, steering, has_twin(folder))
    return system
