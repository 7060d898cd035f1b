"""A run of the Generate tab, whether its inputs, a link or a shown result asks for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from softmask import CONTROLS, Analyser, InputError, Model, Sample, Why, forks_of
from softmask_app import futures, links
from softmask_app.limits import checked_cost
from softmask_app.names import with_titles
from softmask_app.results import generate, label_of
from softmask_app.worker import checkpoint, in_line

_LINKED = (*links.SETTINGS, "sample", "versus", "versus_search", *CONTROLS, "tokens", *links.CHANGES)
# A link replays each of a run's forks.
MAX_FORKS = 12


@dataclass(frozen=True)
class Run:
    """The model `label` gets the `keywords`. The system `versus` gets the same controls and seed, and a `search`.

    A link's `changes` are made to the `chosen` sample.
    """

    label: str
    keywords: Mapping[str, Any]
    versus: Any = ""
    search: Any = "sample"
    chosen: Any = 1
    changes: Mapping[str, str] = field(default_factory=dict)


def _check_forks(count: int) -> None:
    if count > MAX_FORKS:
        raise InputError(f"A run can have at most {MAX_FORKS} forks on this page. Fork an earlier run, or a new one.")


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
        changes = {name: keywords.pop(name) for name in links.CHANGES if name in keywords}
        renamed = {"lambda": "lambda_", "tokens": "template"}
        keywords = {"compare": True} | {renamed.get(name, name): value for name, value in keywords.items()}
        return Run(label, keywords, versus, search, chosen, changes)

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
        if run.changes and run.chosen in range(1, len(samples) + 1):
            at = int(run.chosen) - 1
            return [*samples[:at], self._changed(run, samples[at]), *samples[at + 1 :]], []
        if not run.versus:
            return samples, []
        shared = {name: value for name, value in samples[0].request.items() if name in (*CONTROLS, "n", "seed")}
        try:
            others = generate(self.baselines[run.versus], self.judge, **shared, search=run.search)
        except InputError as error:
            return samples, [with_titles(str(error))]
        return [replace(sample, versus=other) for sample, other in zip(samples, others, strict=True)], []

    def _run_of(self, sample: Sample) -> Run:
        """Return the run that wrote a sample, before any fork."""
        run = self.linked(dict(parse_qsl(links.query_of(sample, sample.request))))
        if not run or "model" not in sample.request:
            raise InputError(
                "That file doesn't say which model wrote it, so nothing in it can be changed or explained."
            )
        return run

    def _model_and_cost(self, sample: Sample) -> tuple[Model, float]:
        """Return the model that wrote a sample, and the seconds of one run like it, if this page allows that many."""
        run = self._run_of(sample)
        model = self.models[run.label]
        return model, checked_cost(model, {**run.keywords, "n": 1, "candidates": 1, "compare": False})

    def fork(self, sample: Sample, step: int, position: int, word: str) -> Sample:
        """Return a fork of a sample, with that sample beside it."""
        model, cost = self._model_and_cost(sample)
        _check_forks(1 + sum(earlier.step <= step for earlier in forks_of(sample)))
        work = partial(model.fork, sample, step=step, position=position, word=word)
        return futures.beside(in_line(partial(work, judge=self.judge, on_progress=checkpoint), cost), sample)

    def why(self, sample: Sample, step: int, position: int) -> Why:
        model, cost = self._model_and_cost(sample)
        return in_line(partial(model.why, sample, position=position, step=step, on_progress=checkpoint), cost)

    def _avoiding(self, run: Run, words: object) -> Sample:
        """Return a run's chosen sample, written with another list of words to avoid."""
        samples = generate(self.models[run.label], self.judge, **{**run.keywords, "avoid": words})
        return samples[int(run.chosen) - 1]

    def forbid(self, sample: Sample, word: str) -> Sample:
        """Write a sample's request again with its seed, but without a word. The sample stands beside the result."""
        run = self._run_of(sample)
        if sample.request.get("target") or run.chosen not in range(1, run.keywords.get("n", 1) + 1):
            raise InputError("This page can't make that run again, so no word can be forbidden in it. Fork it instead.")
        quoted = f"«{word}»" if '"' in word else f'"{word}"'
        return futures.beside(self._avoiding(run, [*futures.avoided(sample), quoted]), sample)

    def _forked(self, sample: Sample, listed: str) -> Sample:
        """Return a sample after each of the forks that a link lists."""
        forks = links.forks_in("" if listed == links.NOTHING else listed)
        _check_forks(len(forks))
        for fork in forks:
            sample = self.fork(sample, *fork)
        return sample

    def _changed(self, run: Run, sample: Sample) -> Sample:
        """Make a link's changes to its sample, and return that beside its earlier future."""
        changed = self._forked(sample, run.changes.get("forks", ""))
        if run.changes.keys() == {"forks"}:
            return changed
        if words := run.changes.get("before_avoid"):
            sample = self._avoiding(run, None if words == links.NOTHING else words)
        paired = futures.beside(changed, self._forked(sample, run.changes.get("before_forks", "")))
        return paired if futures.earlier_future(paired) else changed
