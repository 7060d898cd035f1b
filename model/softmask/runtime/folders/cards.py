"""The model card of a trained folder, so that the folder can be uploaded to the Hugging Face hub as it is.

A card holds numbers and public names alone. It has no path, no file's name and no word of the corpus.
"""

import json
from pathlib import Path

from huggingface_hub import ModelCardData

from softmask.runtime.folders.common import CONFIG, DIFFUSION
from softmask.support.config import Json, reading
from softmask.support.files import write_whole
from softmask.support.hub_models import is_hub_name

CARD = "README.md"
_LOADING = """```python
import softmask

model = softmask.load("OWNER/MODEL")  # Its name on the hub, or its folder.
print(model.generate(seed=0)[0].text)
```"""
# For each kind of folder, by the file of its settings: what it is, and how it is used.
_HELPERS = {
    "teacher.json": ("a language model that scores fluency", "Give its folder to `softmask evaluate --teacher`."),
    "parser.json": ("a tagger and a parser", "Give its folder to the flags `--tagger` and `--parser`."),
}
_LIMITS = (
    "It has not been evaluated, and it can repeat the errors and biases of its training texts. Its files list those "
    "texts' commoner words, and its weights may hold whole texts, so share it only if the texts may be shared."
)


def _described(settings: str, config: Json, base: str | None) -> tuple[str, str]:
    """Return what a folder holds, and how it is used."""
    if settings in _HELPERS:
        return _HELPERS[settings]
    if (system := config.get("system", DIFFUSION)) != DIFFUSION:
        return f"a left-to-right system of the kind {system}", "Open it with `softmask.load`."
    use = _LOADING
    if base:
        use = f"Get its base once, with `softmask download-base --model OWNER/MODEL`.\n\n{use}"
    return "a Masked-Diffuse LM (Chen et al., 2023)", use


def _facts(config: Json, base: str | None) -> dict[str, object]:
    """Return the rows of a card's table. Whatever the folder doesn't record is None."""
    record = config.get("training", {})
    data = record.get("data", {})
    losses = record.get("dev_loss")
    return {
        "Base": base and (base if is_hub_name(base) else "a local model, which is not part of this folder"),
        "Noise": ", ".join(config.get("writing", {}).get("samplers", ())) or None,
        "Training texts": data.get("texts") or data.get("passages") or data.get("sentences"),
        "Steps": record.get("step"),
        "Seed": record.get("seed"),
        "Last dev loss": losses[-1][1] if losses else None,
    }


def write_card(folder: Path) -> None:
    """Give a trained folder a card. One that is there already may have been edited, and so it stays."""
    settings = next((name for name in (CONFIG, *_HELPERS) if (folder / name).is_file()), None)
    if settings is None or (folder / CARD).exists():
        return
    with reading(folder / settings):
        config = json.loads((folder / settings).read_bytes())
        base = config.get("base") or config.get("architecture", {}).get("base")
        what, use = _described(settings, config, base)
        rows = [f"| {name} | {value} |" for name, value in _facts(config, base).items() if value is not None]

    metadata = ModelCardData(
        library_name="softmask",
        pipeline_tag="token-classification" if settings == "parser.json" else "text-generation",
        base_model=base.partition("@")[0] if is_hub_name(base) else None,
    )
    parts = [
        f"---\n{metadata.to_yaml()}\n---",
        f"# A softmask model\n\nThis is {what}, trained with softmask. None of its files is code or a pickle.",
        f"## Use\n\n{use}",
        *(["\n".join(["## Training\n", "| | |", "| --- | --- |", *rows])] if rows else []),
        f"## Limits\n\n{_LIMITS}",
    ]
    write_whole(folder / CARD, "\n\n".join(parts).encode() + b"\n")
