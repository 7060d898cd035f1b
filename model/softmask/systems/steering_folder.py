"""The two files that hold a model's steering in its folder."""

import json
from dataclasses import asdict
from pathlib import Path

from softmask.base.config import read_settings, reading_config
from softmask.base.files import write_whole
from softmask.base.tensors import read_network, write_network
from softmask.controls.tensors import Inventory
from softmask.diffusion.denoiser import Architecture
from softmask.steering.networks import PULLS, Pull, Steering
from softmask.systems.folders import StoredModel

FORMAT = 1
CONFIG, WEIGHTS = "steering.json", "steering.safetensors"


def write_steering(folder: Path, steering: Steering) -> None:
    config = {
        "format": FORMAT,
        "architecture": asdict(steering.shape),
        "settings": {
            mode: {name: asdict(pull) for name, pull in pulls.items()} for mode, pulls in steering.pulls.items()
        },
        "inventory": asdict(steering.inventory),
        "training": steering.record,
    }
    write_network(folder / WEIGHTS, steering)
    write_whole(folder / CONFIG, json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")


def read_steering(folder: Path, model: StoredModel) -> Steering | None:
    """None for a model without steering, which still takes a length and blanks."""
    if not (folder / CONFIG).exists():
        return None
    with reading_config(folder / CONFIG, FORMAT) as config:
        inventory, shape = Inventory(**config["inventory"]), read_settings(Architecture, config["architecture"])
        settings = {mode: {name: Pull(**config["settings"][mode][name]) for name in PULLS[mode]} for mode in PULLS}
        record = config["training"]
    return read_network(folder / WEIGHTS, lambda: Steering(model.vocabulary.words, inventory, shape, settings, record))
