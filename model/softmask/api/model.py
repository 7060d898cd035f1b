"""A loaded model, and generating from it."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from softmask.api.judging import judge as verdicts_of
from softmask.api.reporting import Reporter
from softmask.base.devices import choose_device, describe_device, device_of
from softmask.base.errors import InputError, TargetError
from softmask.base.passes import watched_by
from softmask.base.progress import Report
from softmask.controls import CONTROLS
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.diffusion.forward import Corruption
from softmask.diffusion.orders.order import Words
from softmask.diffusion.samplers.settings import SAMPLER_SETTINGS
from softmask.samples.sample import Frame, Sample
from softmask.syntax.analyser import Analyser
from softmask.systems.diffusion_folder import TWIN
from softmask.systems.folders import DEFAULT_MODEL, find_model, is_shipped
from softmask.systems.loading import has_twin, load_system
from softmask.systems.system import System


def _judged(sample: Sample, request: Mapping[str, Any], judge: Analyser) -> Sample:
    verdicts = tuple(verdicts_of(replace(sample, request=request), judge))
    return replace(sample, verdicts=verdicts, unsteered=sample.unsteered and _judged(sample.unsteered, request, judge))


class Model:
    """Made by `load`. No call changes what a later one returns, so threads may share it.

    `system` is diffusion or the kind of left-to-right system. `noise` is soft-mask, gaussian or none, and `noises` has
    all that it can sample with. It takes the `controls`, and is `steerable` if those include content, tags, trees and
    spans. `fields` has the values that content can ask for. `statistics` are the word counts of its training texts, and
    `training` the command, data, seed and budget that made its weights. `twin` is the model with the other noise that
    its folder holds, if any. `lacks` explains each part that the folder lacks, with the command that adds it:
    proofreader, classifiers, fields or twin. A `shipped` one came with softmask. A typed text may have `max_tokens`.
    """

    def __init__(self, system: System, twin: "Model | None" = None, shipped: bool = False) -> None:
        self._system, self.twin, self.shipped = system, twin, shipped
        self.name, self.system, self.noise, self.controls = system.name, system.kind, system.noise, system.controls
        self.steerable = all(name in self.controls for name, control in CONTROLS.items() if control.steered)
        self.noises, self.statistics, self.lacks = system.noises, system.statistics, dict(system.lacks)
        self.device = describe_device(device_of(system.network))
        self.parameters = system.parameters
        self.max_tokens = system.max_tokens
        self.default_steps: int = system.defaults.steps
        self.default_temperature: float = system.defaults.temperature
        self.default_candidates: int = system.defaults.candidates

    @property
    def training(self) -> dict[str, Any]:
        return copy.deepcopy(self._system.training)

    @property
    def fields(self) -> dict[str, list[str]]:
        return {field: list(values) for field, values in self._system.blank.fields.items()}

    def generate(
        self,
        n: int = 1,
        *,
        seed: int | None = None,
        steps: int | None = None,
        temperature: float | None = None,
        candidates: int | None = None,
        steering: str = "default",
        lambda_: float = 1.0,
        compare: bool = False,
        judge: Analyser | None = None,
        on_progress: Report | None = None,
        sampler: str | None = None,
        noise: str | None = None,
        order: str | Callable[[Words], object] | None = None,
        plain: bool = False,
        search: str = "sample",
        beam: int | None = None,
        **controls: object,
    ) -> list[Sample]:
        """Generate `n` sentences under any of the `CONTROLS`, such as `length=7`.

        Without a seed, a new one is drawn and kept in each sample. Without a length, one is drawn from
        the corpus. Each sample is the best of `candidates` runs; 1 means no selection. `steering` is default,
        paper or none, and a lower `lambda_` steers harder. `compare` adds each sample's `unsteered` run,
        and a `judge` its `verdicts`. `on_progress` is called at every pass and step, and stops the work by raising.
        One of the `SAMPLERS` can replace a diffusion model's own `sampler`, and one of its `noises` its `noise`.
        So can one of the `SAMPLING_ORDERS` its `order`, or a function that gives `Words` their priorities. Each of
        the `SAMPLER_SETTINGS` is a keyword too, such as `echo=0`, and `plain` turns off all that aren't given.
        A left-to-right system's `search` is sample, greedy, or beam with `beam` hypotheses.
        """
        settings: dict[str, Any] = {"seed": seed, "steps": steps, "temperature": temperature, "candidates": candidates}
        settings |= {"steering": steering, "lambda_": lambda_, "sampler": sampler, "noise": noise}
        settings |= {"search": search, "beam": beam, "order": order, "plain": plain}
        settings |= {name: controls.pop(name, None) for name in SAMPLER_SETTINGS}
        results = self._run([self._system.outline(controls)], judge, on_progress, n=n, compare=compare, **settings)
        return [sample for _, sample in results]

    def generate_batch(
        self, targets: Sequence[Mapping[str, object]], n: int = 1, **settings: Any
    ) -> Iterator[tuple[int, Sample]]:
        """Yield (index of the target, sample), `n` for each mapping of controls. All are checked first.

        The `settings` are those of `generate`.
        """
        outlines = []
        for index, controls in enumerate(targets):
            try:
                outlines.append(self._system.outline(controls))
            except InputError as error:
                raise TargetError(index, str(error)) from error
        return self._run(outlines, n=n, **settings)

    def check(self, **controls: object) -> Goal:
        """Read controls as `generate` would, and return those that steer in their clean form."""
        return self._system.outline(controls).goal

    def cost(self, n: int = 1, **keywords: Any) -> float:
        """Roughly the seconds that `generate` would take on two cores. It checks the keywords, and runs nothing."""
        outline = self._system.outline({name: keywords.pop(name) for name in CONTROLS if name in keywords})
        return self._system.cost(outline, self._system.request(n=n, **keywords))

    def corrupt(
        self, text: str, noise: str = "soft-mask", seed: int = 0, on_progress: Report | None = None
    ) -> Corruption:
        """Run the forward process on this model's embeddings of `text`. A seed fixes ε for every noise."""
        with watched_by(Reporter(1, on_progress).passing if on_progress else None):
            return self._system.corrupt(text, noise, seed)

    def guess(
        self, text: str, noise: str = "soft-mask", seed: int = 0, on_progress: Report | None = None
    ) -> list[Frame]:
        """Pass the network over `corrupt`'s latents, at each of 21 times, or at fewer for a long text.

        A position's `candidates` are the network's. Its `confidence` is in the true word: training lowers −ln of it.
        """
        run = self.corrupt(text, noise, seed, on_progress)
        with watched_by(Reporter(1, on_progress).passing if on_progress else None):
            return self._system.guess(run)

    def perplexity(self, texts: Sequence[Sequence[str]], records: Sequence[Mapping[str, str]]) -> float:
        """A left-to-right system's, of texts and their ends given their records. A slot stands for all its tokens."""
        return self._system.perplexity(texts, records)

    def _run(
        self, outlines: list[Outline], judge: Analyser | None = None, on_progress: Report | None = None, **settings: Any
    ) -> Iterator[tuple[int, Sample]]:
        request = self._system.request(**settings)
        watcher = None
        if on_progress:
            runs = sum(request.candidates + bool(request.compare and outline.goal) for outline in outlines) * request.n
            reporter = Reporter(runs * request.steps, on_progress)
            request = replace(request, stepped=reporter.stepped, framed=reporter.framed)
            watcher = reporter.passing

        def finished() -> Iterator[tuple[int, Sample]]:
            for count, (target, sample) in enumerate(self._system.run(outlines, request)):
                place = {"sample": count % request.n + 1} | ({"target": target} if target else {})
                made = outlines[target].asked | {"model": self.name} | request.keywords | place
                yield target, replace(_judged(sample, made, judge) if judge else sample, request=made)

        def samples() -> Iterator[tuple[int, Sample]]:
            """Yield the finished samples. The watcher is not in place while the caller has the turn."""
            results = finished()
            while True:
                with watched_by(watcher):
                    result = next(results, None)
                if result is None:
                    return
                yield result

        return samples()


def load(model: str | Path = DEFAULT_MODEL, device: str = "auto") -> Model:
    """Load a shipped model by name, or a folder that `train` made."""
    target, folder = choose_device(device), find_model(model)
    system = load_system(folder, target)
    twin = Model(load_system(folder / TWIN, target, f"{system.name}/{TWIN}")) if has_twin(folder) else None
    return Model(system, twin, is_shipped(folder))
