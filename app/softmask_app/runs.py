"""A run of the Generate tab, whether its inputs, a link or a shown result asks for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qsl

from softmask import CONTROLS, Analyser, InputError, Model, Sample
from softmask_app import links
from softmask_app.limits import checked_cost
from softmask_app.results import generate, label_of

_LINKED = (*links.SETTINGS, "sample", "versus", "versus_search", *CONTROLS, "tokens")


@dataclass(frozen=True)
class Run:
    """The model `label` gets the `keywords`. The system `versus` gets the same controls and seed, and a `search`."""

    label: str
    keywords: Mapping[str, Any]
    versus: Any = ""
    search: Any = "sample"
    chosen: Any = 1


@dataclass(frozen=True)
class Runner:
    models: Mapping[str, Model]
    baselines: Mapping[str, Model]
    judge: Analyser

    def linked(self, parameters: Mapping[str, str]) -> Run | None:
        """What a link asks for, if anything."""
        if "tab" in parameters or not (keywords := links.read(parameters, _LINKED)):
            return None
        label, chosen = label_of(self.models, keywords.pop("model", None)), keywords.pop("sample", 1)
        versus, search = keywords.pop("versus", ""), keywords.pop("versus_search", keywords.get("search", "sample"))
        renamed = {"lambda": "lambda_", "tokens": "template"}
        keywords = {"compare": True} | {renamed.get(name, name): value for name, value in keywords.items()}
        return Run(label, keywords, versus, search, chosen)

    def _check_versus(self, run: Run) -> None:
        if run.versus and (not isinstance(run.versus, str) or run.versus not in self.baselines):
            raise InputError(f"Compare with one of {', '.join(self.baselines)}, or with nothing.")

    def link_to(self, sample: Sample) -> str | None:
        """None if this server would refuse it. No link can ask for the random numbers of a batch's later target."""
        query = links.query_of(sample)
        try:
            if sample.request.get("target") or not (run := self.linked(dict(parse_qsl(query)))):
                return None
            self._check_versus(run)
            checked_cost(self.models[run.label], run.keywords)
        except InputError:
            return None
        return query

    def samples(self, run: Run) -> tuple[list[Sample], list[str]]:
        """With the reason why the other system wrote nothing, if it didn't."""
        self._check_versus(run)
        samples = generate(self.models[run.label], self.judge, **run.keywords)
        if not run.versus:
            return samples, []
        shared = {name: value for name, value in samples[0].request.items() if name in (*CONTROLS, "n", "seed")}
        try:
            others = generate(self.baselines[run.versus], self.judge, **shared, search=run.search)
        except InputError as error:
            return samples, [str(error)]
        return [replace(sample, versus=other) for sample, other in zip(samples, others, strict=True)], []
