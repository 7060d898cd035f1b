"""Judging any label, such as a sentiment, with an outside model of entailment that never saw our labels."""

from collections.abc import Sequence

import torch

from softmask.support.errors import InputError, shown
from softmask.support.hub import load_pretrained

BART = "facebook/bart-large-mnli"


class EntailmentJudge:
    """A judge that gives a text the value whose statement it entails most strongly (Yin et al., 2019)."""

    def __init__(self, name: str) -> None:
        self._tokenizer = load_pretrained("AutoTokenizer", name)
        self._network = load_pretrained("AutoModelForSequenceClassification", name)
        outputs = {label.lower(): number for label, number in self._network.config.label2id.items()}
        if "entailment" not in outputs:
            raise InputError(f"{shown(name, 200)} is no model of entailment. Try {BART}.")
        self._entailment = outputs["entailment"]

    @torch.inference_mode()
    def read(self, text: str, field: str, values: Sequence[str]) -> str:
        """Return the one of a field's `values` that suits the text best."""
        statements = [f"The {field} of this text is {value}." for value in values]
        pairs = self._tokenizer([text] * len(values), statements, padding=True, return_tensors="pt")
        return values[int(self._network(**pairs).logits[:, self._entailment].argmax())]
