"""What a diffusion model's folder says about the model, for a program that offers it before loading it."""

from dataclasses import dataclass
from pathlib import Path

import safetensors

from softmask.core.masked_lm import Adapter
from softmask.runtime.folders.common import DIFFUSION, find_model, is_shipped
from softmask.runtime.folders.diffusion import read_config, read_fields
from softmask.runtime.systems.diffusion import default_request, usable_controls
from softmask.support.errors import InputError
from softmask.support.hub import open_pretrained


@dataclass(frozen=True)
class Description:
    """Each field is the attribute of the same name that the loaded `Model` will have."""

    name: str
    system: str
    base: str | None
    shipped: bool
    controls: tuple[str, ...]
    fields: dict[str, list[str]]
    default_steps: int
    default_temperature: float
    default_candidates: int


def _check_sizes(folder: str) -> None:
    """Refuse a base whose weights were cut short. Only the headers are read, so other damage shows when it loads."""
    for file in Path(folder).glob("*.safetensors"):
        try:
            safetensors.safe_open(file, "pt")
        except (safetensors.SafetensorError, OSError) as error:
            raise InputError(f"{file.name} can't be opened.") from error


def describe(model: str | Path) -> Description:
    """Describe a diffusion model's folder without reading any weights. Refuse one whose base is not on this machine."""
    folder = find_model(model)
    config = read_config(folder)
    base = config.architecture.base if isinstance(config.architecture, Adapter) else None
    if base:
        command = "softmask download-base" if is_shipped(folder) else "softmask download-base --model MODEL"
        open_pretrained(base, _check_sizes, command)

    fields = read_fields(folder)
    defaults = default_request(config.writing, has_proofreader=bool(config.proofreader))
    return Description(
        name=folder.resolve().name,
        system=DIFFUSION,
        base=base,
        shipped=is_shipped(folder),
        controls=usable_controls(steers=fields is not None),
        fields=fields or {},
        default_steps=defaults.steps,
        default_temperature=defaults.temperature,
        default_candidates=defaults.candidates,
    )
