"""A model that a user names on the Hugging Face hub: a softmask folder, or a pretrained masked LM."""

import json
import re
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download

from softmask.support.config import Json, reading
from softmask.support.downloads import download_snapshot, first_line, full_disk
from softmask.support.errors import InputError, shown
from softmask.support.hub import local_folder, on_hub

_CONFIG = "config.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)
# All that a softmask folder needs. None of it is code or a pickle.
_OUR_FILES = ["*.json", "*.safetensors"]
_UNFINISHED = ["*checkpoint.safetensors"]


def is_hub_name(name: object) -> bool:
    """Tell whether a name is `owner/model` or `owner/model@revision`. A path into a folder that exists is not."""
    return isinstance(name, str) and bool(_HUB_NAME.fullmatch(name)) and not Path(name.partition("/")[0]).is_dir()


def config_in(folder: Path) -> Json:
    """Return the content of a folder's config.json, whoever wrote it."""
    with reading(folder / _CONFIG):
        if not isinstance(config := json.loads((folder / _CONFIG).read_bytes()), dict):
            raise ValueError("it is no JSON object")
        return config


def is_pretrained(folder: Path) -> bool:
    """Tell whether a folder's model was saved by transformers, and not by softmask."""
    return "model_type" in config_in(folder)


def check_masked_lm(name: str, config: Json) -> None:
    """Refuse a model whose config shows that it is no masked LM, or that it needs code of its own."""
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    kind = str(config.get("model_type"))
    if kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES and "auto_map" in config:
        raise InputError(
            f"{shown(name, 200)} needs code of its own, and softmask never runs a model's code. "
            "You can run it yourself, and open its steps with `open_sample`."
        )
    if kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or config.get("is_decoder") or config.get("is_encoder_decoder"):
        raise InputError(
            f"{shown(name, 200)} is not a masked language model: its type is {shown(kind)}, which doesn't guess the "
            "words under masks from both sides. Choose one like FacebookAI/roberta-base."
        )


def _download_error(name: str, error: Exception) -> InputError:
    return full_disk(name, error) or InputError(
        f"{shown(name, 200)} is no folder on this machine, and can't be downloaded from the Hugging Face hub "
        f"({first_line(error)}). Check the name, the revision and the network."
    )


def hub_folder(name: str) -> Path:
    """Return the folder of a hub model, which is downloaded if need be. What is here already works offline."""
    if (cached := local_folder(name)) and Path(cached, _CONFIG).is_file():
        return Path(cached)

    # The config comes first, so that no weights are downloaded in vain.
    repository, revision = on_hub(name)
    try:
        folder = Path(str(hf_hub_download(repository, _CONFIG, revision=revision))).parent
    except Exception as error:  # The hub's client raises those of its HTTP library, which changes between releases.
        raise _download_error(name, error) from error
    config = config_in(folder)
    if "format" not in config:
        check_masked_lm(name, config)
        return download_snapshot(repository, revision)
    try:
        return Path(
            snapshot_download(repository, revision=revision, allow_patterns=_OUR_FILES, ignore_patterns=_UNFINISHED)
        )
    except Exception as error:
        raise _download_error(name, error) from error
