"""The pretrained masked LM under an adapter. Only the adapter is in a model's folder."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache

from softmask.base.devices import mixed_precision
from softmask.base.errors import InputError, shown
from softmask.base.hub import load_pretrained
from softmask.diffusion.denoisers.masked_lm import Adapter, weights_checksum
from softmask.text.pieces import Pieces

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


def precision_on(device: torch.device) -> torch.dtype:
    """bfloat16 where the device has it: a CPU's products are then about three times as fast."""
    return torch.bfloat16 if mixed_precision(device, large=True) == torch.bfloat16 else torch.float32


def _source(name: str, download: bool) -> str:
    """A base that is here is opened by its folder: by name, transformers asks the hub even if told not to."""
    if Path(name).is_dir():
        return name
    with suppress(ValueError):  # It is no name of the hub's.
        for weights in (try_to_load_from_cache(name, file) for file in _WEIGHT_FILES):
            if isinstance(weights, str):
                return str(Path(weights).parent)
    if not download:
        missing = f"This model needs its base, {shown(name, 200)}, which is not on this machine."
        raise InputError(f"{missing} Get it once with: softmask download-base")
    return name


def load_base(shape: Adapter, download: bool = False) -> tuple[Adapter, Any, Pieces]:
    """`shape` with the base's checksum, the base, and its pieces. A base that is here needs no network."""
    source = _source(shape.base, download)
    progress = not Path(source).is_dir()
    tokenizer = load_pretrained("AutoTokenizer", source, progress)
    # The fused kernel's backward pass is slow in bfloat16.
    base = load_pretrained("AutoModelForMaskedLM", source, progress, attn_implementation="eager")
    pieces, head = Pieces(tokenizer), base.get_output_embeddings()
    if None in (pieces.start, pieces.end, pieces.mask) or head.bias is None:
        raise InputError(f"{shown(shape.base, 200)} is not a masked language model like BERT. Choose another --base.")
    if (checksum := weights_checksum(base)) != (shape.checksum or checksum):
        raise InputError(
            f"The weights of {shown(shape.base, 200)} here are not those that this model was trained on. Delete that "
            "model from the Hugging Face cache, and run: softmask download-base"
        )
    return replace(shape, checksum=checksum), base, pieces
