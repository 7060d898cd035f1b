"""The pretrained masked LM under an adapter. Only the adapter is in a model's folder."""

import hashlib
from dataclasses import replace
from typing import Any

import torch

from softmask.core.masked_lm import Adapter
from softmask.support.devices import mixed_precision
from softmask.support.errors import InputError, shown
from softmask.support.hub import PINNED, lasting_name, load_with_tokenizer, open_pretrained
from softmask.text.pieces import Pieces


def precision_on(device: torch.device) -> torch.dtype:
    """bfloat16 where the device has it: a CPU's products are then about three times as fast."""
    return torch.bfloat16 if mixed_precision(device, large=True) == torch.bfloat16 else torch.float32


def weights_checksum(network: torch.nn.Module) -> str:
    """Return the SHA-256 of the weights, ignoring their names."""
    digests = (hashlib.sha256(weights.detach().numpy().data).digest() for weights in network.parameters())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def load_base(shape: Adapter, download: bool = False) -> tuple[Adapter, Any, Pieces]:
    """Return `shape` with the base's checksum, the base, and its pieces. A base that is here needs no network.

    `download` fetches or repairs the base if need be. It is for training, so the returned shape then names the base
    as a model's folder should: a local folder without its path, and a hub model with its commit.
    """

    def read(folder: str) -> tuple[str, Any, Pieces]:
        # The fused kernel's backward pass is slow in bfloat16.
        tokenizer, base = load_with_tokenizer("AutoModelForMaskedLM", folder, attn_implementation="eager")
        pieces = Pieces(tokenizer)
        if None in (pieces.start, pieces.end, pieces.mask) or base.get_output_embeddings().bias is None:
            raise InputError(f"{shown(shape.base, 200)} is not a masked language model like BERT.")
        checksum = weights_checksum(base)
        if shape.checksum and checksum != shape.checksum:
            raise InputError(f"The weights of {shown(shape.base, 200)} are not those that this model was trained on.")
        return checksum, base, pieces

    command = "softmask download-base" if shape.base in PINNED else "softmask download-base --model MODEL"
    checksum, base, pieces = open_pretrained(shape.base, read, command, download)
    name = lasting_name(shape.base) if download else shape.base
    return replace(shape, base=name, checksum=checksum), base, pieces
