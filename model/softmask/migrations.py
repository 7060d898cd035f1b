"""Bringing what was stored in an older format up to the newest one, which is the only one that is written.

A migration changes what was read, and never the file.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.support.config import Json


def migrate_order(name: Any) -> Any:
    """Return an order's present name. Folders, checkpoints and saved runs may call the paper's order `both`."""
    return "importance" if name == "both" else name


def _with_variant(config: Json) -> Json:
    """Return a config or a recipe whose variant, if it has one, names its order as today."""
    if not isinstance(variant := config.get("variant"), dict) or "order" not in variant:
        return config
    return config | {"variant": variant | {"order": migrate_order(variant["order"])}}


def migrate_record(record: Json) -> Json:
    """Return the record of a training run as a run that resumes it would write it."""
    # A checkpoint of format 1 doesn't say how many texts must hold a word. Its run lists every word.
    record = record | {"least_texts": record.get("least_texts", 1)}
    recipe = record.get("recipe")
    if not isinstance(recipe, dict):
        return record
    # A small model's recipe may lack its variant, or some of that variant's choices. Those were the paper's.
    if "objective" in recipe:
        paper = {"order": "importance", "entropy": "surprisal", "rounds": False, "encoder": None, "importance": None}
        recipe = recipe | {"variant": paper | recipe.get("variant", {})}
    return record | {"recipe": _with_variant(recipe)}


def _model_3_to_4(config: Json) -> Json:
    """Format 4 gave an adapter a second look, and commas in its list of avoided words."""
    looking = {name: config[name] | {"looks": 2} for name in ("sampler", "gaussian") if name in config}
    return config | looking | {"avoided": ", ".join(config.get("avoided", "").split())}


def _model_4_to_5(config: Json) -> Json:
    """Format 5 declares how a model writes. Before, that followed from the kind of its network."""
    config = _with_variant(config)
    if "base" in config["architecture"]:
        samplers = {"soft-mask": config["sampler"] | {"name": "fading"}}
        if "gaussian" in config:
            samplers["gaussian"] = config["gaussian"] | {"name": "ancestral"}
        writing = {"samplers": samplers, "selection": "denoiser", "prior": "ratio", "any_order": True}
    else:
        noise = "gaussian" if config["schedule"].get("buckets") == 1 else "soft-mask"
        name = "clamping" if config.get("variant", {}).get("rounds") else "redrawing"
        writing = {"samplers": {noise: config["sampler"] | {"name": name}}}
    lists = {name: config[name] for name in ("avoided", "shunned") if name in config}
    kept = {name: part for name, part in config.items() if name not in ("sampler", "gaussian", *lists)}
    return kept | {"writing": writing | lists}


def migrate_model(config: Json) -> Json:
    """Return a diffusion model's config as format 5 has it. Its `format` still tells what the folder holds."""
    if config["format"] == 3:
        config = _model_3_to_4(config)
    if config["format"] <= 4:
        config = _model_4_to_5(config)
    return config


def migrate_steering(config: Json) -> Json:
    """Return a steering's config as format 4 has it, which names its prior. Formats 2 and 3 always had a ratio."""
    if config["format"] >= 4:
        return config
    return config | {"prior": "side-network" if config["format"] == 1 else "ratio"}


def migrate_weights(stored: dict[str, Tensor], network: nn.Module) -> dict[str, Tensor]:
    """Return the tensors of a model's folder or of a checkpoint as `network` names and needs them."""
    # Format 4 kept an adapter one level deeper.
    weights = {name.replace("denoiser.network.", "denoiser.", 1): value for name, value in stored.items()}

    for name, fresh in network.state_dict().items():
        if name in weights:
            continue
        # An adapter of format 3 can't count a gap's pieces.
        if name.startswith(("denoiser.markers.", "denoiser.counter.")):
            weights[name] = torch.zeros_like(fresh)
        # A model on an encoder's latents that has no learned rounding rounds to the nearest embedding.
        if name == "denoiser.readout.words.weight" and "denoiser.directions" in weights:
            length: Any = network.get_submodule("denoiser").shape.embedding_length  # type: ignore[union-attr]
            weights[name] = functional.normalize(weights["denoiser.directions"].float(), dim=-1) * length
    return weights
