"""Other people's models, by their name on the Hugging Face hub or from a folder."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache

from softmask.base.errors import InputError, shown

GPT2 = "openai-community/gpt2"
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


def local_folder(name: str) -> str | None:
    """Where a model is on this machine. Open it by that: by name, transformers asks the hub even if told not to."""
    if Path(name).is_dir():
        return name
    with suppress(ValueError):  # It is no name of the hub's.
        for weights in (try_to_load_from_cache(name, file) for file in _WEIGHT_FILES):
            if isinstance(weights, str):
                return str(Path(weights).parent)
    return None


def load_pretrained(kind: str, name: str, progress: bool = False, **options: Any) -> Any:
    """`kind` is one of transformers' Auto classes. Networks come in float32, and no code of theirs is run."""
    import transformers

    switch: Any = transformers.logging.enable_progress_bar if progress else transformers.logging.disable_progress_bar
    switch()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # It would list the weights of heads that aren't used.
    precision = {} if kind == "AutoTokenizer" else {"dtype": torch.float32}
    try:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **precision, **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't load {shown(name, 200)} ({str(error).strip().splitlines()[0].rstrip('.')}). Check the name. "
            "A model is downloaded on its first use, which needs the network."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
