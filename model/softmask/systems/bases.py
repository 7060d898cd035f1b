"""The pretrained masked LM under an adapter. Only the adapter is in a model's folder."""

from dataclasses import replace
from typing import Any

import torch

from softmask.base.devices import mixed_precision
from softmask.base.errors import InputError, shown
from softmask.base.hub import load_pretrained, local_folder
from softmask.diffusion.denoisers.masked_lm import Adapter, weights_checksum
from softmask.text.pieces import Pieces


def precision_on(device: torch.device) -> torch.dtype:
    """bfloat16 where the device has it: a CPU's products are then about three times as fast."""
    return torch.bfloat16 if mixed_precision(device, large=True) == torch.bfloat16 else torch.float32


def load_base(shape: Adapter, download: bool = False) -> tuple[Adapter, Any, Pieces]:
    """`shape` with the base's checksum, the base, and its pieces. A base that is here needs no network."""
    if not (folder := local_folder(shape.base)) and not download:
        missing = f"This model needs its base, {shown(shape.base, 200)}, which is not on this machine."
        raise InputError(f"{missing} Get it once with: softmask download-base")
    source, progress = folder or shape.base, not folder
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
