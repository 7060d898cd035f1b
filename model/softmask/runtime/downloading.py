"""Getting the pretrained model under an adapter."""

from functools import partial
from pathlib import Path

from softmask.baselines import gpt2
from softmask.core.masked_lm import Adapter
from softmask.runtime.folders.bases import load_base
from softmask.runtime.folders.common import find_model
from softmask.runtime.folders.diffusion import read_config
from softmask.support.config import reading_config
from softmask.support.errors import InputError
from softmask.support.files import user_path
from softmask.support.hub import load_with_tokenizer, open_pretrained, remember_folder
from softmask.support.hub_models import is_pretrained


def _teachers_base(folder: Path) -> str | None:
    """Return the name of the base of the teacher in `folder`, or None if it holds no teacher."""
    if not (path := folder / "teacher.json").is_file():
        return None
    from softmask.baselines.teacher import FORMAT  # It imports peft, which takes seconds.

    with reading_config(path, FORMAT) as config:
        return str(config["base"])


def download_base(model: str | Path = "english", folder: str | Path | None = None) -> str:
    """Make the base that `model` was trained on ready for use, and return its name.

    The base is verified, and whatever is missing or damaged is downloaded. If it was a local folder, `folder` says
    where that lies on this machine. The model distilgpt2 stands for what `complete_with_gpt2` needs.
    """
    command = "softmask download-base --model MODEL"
    if name := gpt2.HUB_NAME if model == gpt2.NAME else _teachers_base(user_path(model)):
        if folder:
            remember_folder(name, folder)
        open_pretrained(name, partial(load_with_tokenizer, "AutoModelForCausalLM"), command, download=True)
        return name
    if is_pretrained(found := find_model(model)):
        open_pretrained(str(model), partial(load_with_tokenizer, "AutoModelForMaskedLM"), command, download=True)
        return str(model)
    if not isinstance(shape := read_config(found).architecture, Adapter):
        raise InputError(f"{model} has no pretrained base, so there is nothing to download.")
    if folder:
        remember_folder(shape.base, folder)
    load_base(shape, download=True)
    return shape.base
