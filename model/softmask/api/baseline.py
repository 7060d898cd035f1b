"""A loaded left-to-right system, with the interface of a diffusion model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch

from softmask.api.model import Model
from softmask.autoregressive.likelihood import surprisals
from softmask.autoregressive.records import Record
from softmask.base.errors import InputError, whole_number
from softmask.controls import CONTROLS, outline_of
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.diffusion.forward import Corruption
from softmask.diffusion.sampler import SamplerSettings
from softmask.systems.diffusion import Request
from softmask.systems.left_to_right import Writing
from softmask.systems.left_to_right_folder import StoredBaseline
from softmask.text.tokens import MAX_TOKENS

MAX_BEAM = 32
_BATCH = 64
_CALLED = {
    "length": "a length",
    "template": "blanks",
    "content": "content",
    "pos": "tags",
    "tree": "a tree",
    "span": "spans",
}


class Baseline(Model):
    """A step writes one token, so `steps` is the most that a text may have. Candidates are chosen by MBR."""

    def __init__(self, name: str, stored: StoredBaseline, shipped: bool = False) -> None:
        self.name, self.twin, self.lacks, self.shipped = name, None, {}, shipped
        self._baseline, self._generation, self._network = stored, Writing(stored), stored.network
        self._statistics, self._training = stored.statistics, stored.training
        self._blank = Goal(fields=stored.network.design.fields)

    @property
    def system(self) -> str:
        return self._baseline.network.design.system

    @property
    def controls(self) -> tuple[str, ...]:
        return self._baseline.network.kind.controls

    @property
    def noise(self) -> str:
        return "none"

    @property
    def steerable(self) -> bool:
        return {"content", "pos", "tree", "span"} <= set(self.controls)

    @property
    def default_candidates(self) -> int:
        return 1

    def corrupt(self, text: str, noise: str = "soft-mask", seed: int = 0) -> Corruption:
        raise InputError(f"{self.name} writes left to right, and has no noise. Use a diffusion model.")

    @torch.inference_mode()
    def perplexity(self, texts: Sequence[Sequence[str]], records: Sequence[Record]) -> float:
        """Of texts given their records, a token and with their ends. A slot stands for all the tokens of its value."""
        batches = (slice(start, start + _BATCH) for start in range(0, len(texts), _BATCH))
        nats = sum(float(surprisals(self._baseline.network, texts[some], records[some])) for some in batches)
        return math.exp(nats / sum(len(text) + 1 for text in texts))

    @property
    def _sampler(self) -> tuple[SamplerSettings, int]:
        return SamplerSettings(MAX_TOKENS, temperature=self._baseline.decoding.temperature), MAX_TOKENS

    def _completed(self, request: Request, beam: int | None) -> Request:
        if request.search != "sample" and request.candidates > 1:
            raise InputError(f"A {request.search} search always finds the same text. Use 1 candidate, or sample.")
        if request.search == "beam":
            return replace(
                request,
                beam=whole_number("The beam", self._baseline.decoding.beam if beam is None else beam, 1, MAX_BEAM),
            )
        if beam is not None:
            raise InputError(f"A beam's size needs the search beam, not {request.search}. Add --search beam.")
        return request

    def _outline(self, controls: Mapping[str, object]) -> Outline:
        for name in CONTROLS:
            if name not in self.controls and controls.get(name) not in (None, [], (), {}):
                takes = ", ".join(_CALLED[control] for control in self.controls) or "no control"
                raise InputError(
                    f"{self.name} can't take {_CALLED[name]}: it takes {takes}. Leave that out, or use soft-mask."
                )
        return outline_of(controls, self._blank, self.statistics.words)
