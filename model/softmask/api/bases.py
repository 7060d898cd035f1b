"""Getting the pretrained model under an adapter."""

from pathlib import Path

from softmask.autoregressive import gpt2
from softmask.base.errors import InputError
from softmask.diffusion.denoisers.masked_lm import Adapter
from softmask.systems.bases import load_base
from softmask.systems.diffusion_folder import read_shape
from softmask.systems.folders import find_model


def download_base(model: str | Path = "english") -> str:
    """Fetch the base that `model` was trained on, unless it is here, and verify it. Returns the base's name.

    The model distilgpt2 stands for what `complete_with_gpt2` needs.
    """
    if model == gpt2.NAME:
        gpt2.download()
        return gpt2.HUB_NAME
    if not isinstance(shape := read_shape(find_model(model)), Adapter):
        raise InputError(f"{model} has no pretrained base, so there is nothing to download.")
    return load_base(shape, download=True)[0].base
