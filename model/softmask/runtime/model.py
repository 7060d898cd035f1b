"""A loaded model, and generating from it."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from softmask.controls import CONTROLS
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.core.orders import Words
from softmask.diffusion.forward import Corruption
from softmask.diffusion.likelihood import DRAWS, ids_of, likelihood_bound
from softmask.diffusion.own_importance import Measure, checked_measure
from softmask.diffusion.settings import SAMPLER_SETTINGS
from softmask.runtime.explaining import Why, explain
from softmask.runtime.folders.common import DEFAULT_MODEL, find_model, is_shipped
from softmask.runtime.folders.diffusion import TWIN
from softmask.runtime.forking import fork_of, request_of
from softmask.runtime.judging import judge as verdicts_of
from softmask.runtime.loading import has_twin, load_masked_lm, load_system
from softmask.runtime.reporting import Reporter
from softmask.runtime.request import Request
from softmask.runtime.surprisals import Surprisal, surprisals
from softmask.runtime.systems.diffusion import DiffusionSystem
from softmask.runtime.systems.pieces import PieceSystem
from softmask.runtime.systems.system import System
from softmask.samples.sample import Frame, Sample
from softmask.support.devices import choose_device, describe_device, device_of
from softmask.support.errors import InputError, TargetError, checked_seed, shown, whole_number
from softmask.support.hub_models import is_hub_name, is_pretrained
from softmask.support.passes import Watcher, watched_by
from softmask.support.progress import Report
from softmask.syntax.analyser import Analyser
from softmask.text.bans import Bans
from softmask.text.tokens import sentence_tokens

_MOST_DRAWS = 100_000


def _tokens_of(system: DiffusionSystem, text: str) -> list[str]:
    """Return the tokens of a user's text, or refuse a text that is too long for the system."""
    tokens = sentence_tokens(text, system.statistics.words.__contains__, system.max_tokens)
    if isinstance(system, PieceSystem):
        system.check_pieces(tokens)
    return tokens


def _judged(sample: Sample, request: Mapping[str, Any], judge: Analyser) -> Sample:
    verdicts = tuple(verdicts_of(replace(sample, request=request), judge))
    return replace(sample, verdicts=verdicts, unsteered=sample.unsteered and _judged(sample.unsteered, request, judge))


def _reported(request: Request, runs: int, on_progress: Report | None) -> tuple[Request, Watcher | None]:
    """Return a request that reports the steps and frames of its `runs`, and the watcher that reports its passes."""
    if not on_progress:
        return request, None
    reporter = Reporter(runs * request.steps, on_progress)
    return replace(request, stepped=reporter.stepped, framed=reporter.framed), reporter.passing


class Model:
    """A model that is ready to write, as `load` returns it. No call changes it, so threads may share it."""

    def __init__(self, system: System, twin: "Model | None" = None, shipped: bool = False) -> None:
        self._system = system
        self.name = system.name
        self.system = system.kind  # "diffusion", or the kind of left-to-right system.
        self.base = system.base  # The name of the pretrained model under it, or None.
        self.in_bfloat16 = system.in_bfloat16  # Whether that base computes in bfloat16 on this device.
        self.shipped = shipped  # Whether it came with softmask.
        self.twin = twin  # The model with the other noise that its folder holds, if any.
        self.noise = system.noise  # "soft-mask", "gaussian" or "none".
        self.noises = system.noises  # All that it can write with.
        self.controls = system.controls  # The names of those that it takes.
        self.steerable = all(name in self.controls for name, control in CONTROLS.items() if control.steered)
        self.statistics = system.statistics  # The word counts of its training texts.
        self.lacks = dict(system.lacks)  # Each part that its folder lacks, with the command that adds it.
        self.device = describe_device(device_of(system.network))
        self.parameters = system.parameters
        self.max_tokens = system.max_tokens  # The longest text that it takes.
        self.default_steps: int = system.defaults.steps
        self.default_temperature: float = system.defaults.temperature
        self.default_candidates: int = system.defaults.candidates

    @property
    def training(self) -> dict[str, Any]:
        """The command, data, seed and budget that made its weights."""
        return copy.deepcopy(self._system.training)

    @property
    def fields(self) -> dict[str, list[str]]:
        """The values that the control `content` can ask for, by field."""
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
        guidance: Callable[[Words], object] | None = None,
        reward: Callable[[str], object] | None = None,
        keep_arrays: bool = False,
        **controls: object,
    ) -> list[Sample]:
        """Write `n` texts under any of the `CONTROLS`, such as `length=7`. Whatever is None takes the model's default.

        Args:
            seed: The same seed writes the same texts. Without one, a new one is drawn and kept in each sample.
            steps: How many times the denoiser is asked.
            temperature: A lower one gives more typical words.
            candidates: Each sample is the best of this many runs. 1 means no selection.
            steering: The way of steering towards content, tags, trees and spans: default, paper or none.
            lambda_: The weight λ of fluency. A lower one steers harder.
            compare: Whether each sample also gets its `unsteered` run.
            judge: With one, each sample gets its `verdicts`.
            on_progress: It is called at every pass and step, and stops the work by raising.
            sampler: One of the `SAMPLERS`. Each of the `SAMPLER_SETTINGS` is a keyword too, such as `echo=0`.
            noise: One of the model's `noises`.
            order: One of the `ORDERS`, or a function that gives `Words` their priorities.
            plain: Whether to turn off every correction that isn't given.
            search: How a left-to-right system chooses its words: sample, greedy, or beam with `beam` hypotheses.
            guidance: A function from `Words` to numbers that are added to the logits at every step. They must
                broadcast to (sentence, position, vocabulary).
            reward: A function from a candidate's text to a number. The highest is kept, of 8 candidates by default.
            keep_arrays: Whether each sample's `arrays` also keep the probabilities and the latents.
        """
        tuning = {name: controls.pop(name, None) for name in SAMPLER_SETTINGS}
        outline = self._system.outline(controls)
        request = self._system.request(
            n=n,
            seed=seed,
            steps=steps,
            temperature=temperature,
            candidates=candidates,
            steering=steering,
            lambda_=lambda_,
            compare=compare,
            sampler=sampler,
            noise=noise,
            order=order,
            plain=plain,
            search=search,
            beam=beam,
            guidance=guidance,
            reward=reward,
            keep_arrays=keep_arrays,
            **tuning,
        )
        return [sample for _, sample in self._run([outline], request, judge, on_progress)]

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
        judge = settings.pop("judge", None)
        on_progress = settings.pop("on_progress", None)
        return self._run(outlines, self._system.request(n=n, **settings), judge, on_progress)

    def _diffusion(self, ability: str) -> DiffusionSystem:
        """Return the system, or refuse an `ability` that only a diffusion model has."""
        if not isinstance(self._system, DiffusionSystem):
            raise InputError(f"{self.name} writes left to right, so it can't {ability}. Use a diffusion model.")
        return self._system

    def fork(
        self,
        sample: Sample,
        *,
        step: int,
        position: int,
        word: str,
        judge: Analyser | None = None,
        on_progress: Report | None = None,
    ) -> Sample:
        """Return the run that `sample` would have been with `word` at `position`, from `trajectory[step]` on.

        Both count from 0. The earlier frames are the original's. From that frame the word is held, and the sampler goes
        on with the same random numbers. The text keeps its number of tokens. A fork can be forked again.
        """
        system = self._diffusion("fork a run")
        outline, request = request_of(system, sample)
        request, watcher = _reported(request, 1, on_progress)
        with watched_by(watcher):
            forked = fork_of(system, sample, outline, request, step, position, word)
        return _judged(forked, forked.request, judge) if judge else forked

    def why(self, sample: Sample, *, position: int, step: int | None = None, on_progress: Report | None = None) -> Why:
        """Explain the word at `position` in `trajectory[step]`, which by default is the last frame.

        Each word that showed when it was written is hidden in turn, and the change in its probability is measured.
        """
        reader = self._diffusion("explain a word by hiding others").reader
        with watched_by(Reporter(1, on_progress).passing if on_progress else None):
            return explain(reader, sample, position, step)

    def surprisals(self, text: str, on_progress: Report | None = None) -> list[Surprisal]:
        """Return for each word of `text` its surprisal with the rest in view, and its likeliest replacements."""
        system = self._diffusion("read a word with the rest in view")
        writing = system.stored.writing
        bans = Bans(filter(None, map(str.strip, f"{writing.avoided},{writing.shunned}".split(","))))
        tokens = _tokens_of(system, text)
        with watched_by(Reporter(1, on_progress).passing if on_progress else None):
            return surprisals(system.model, tokens, bans)

    def log_likelihood(
        self, texts: Iterable[str], seed: int = 0, *, draws: int = DRAWS, on_progress: Report | None = None
    ) -> list[float]:
        """Estimate each text's log-probability in nats, given its length: the masked-diffusion bound.

        The estimate is a mean over some `draws` of masks, and each takes one pass. Under one `seed`, texts of one
        length get the same masks, so that their difference is steadier than either estimate.
        """
        system = self._diffusion("estimate the masked-diffusion bound")
        seed = checked_seed(seed)
        draws = whole_number("The number of draws", draws, 1, _MOST_DRAWS)
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise InputError(f"The texts must be a list, such as ['It works.'], not {shown(texts)}.")
        encoded = []
        for index, text in enumerate(texts):
            try:
                encoded.append(ids_of(system.model, _tokens_of(system, text)))
            except InputError as error:
                raise TargetError(index, str(error)) from error

        reporter = Reporter(len(encoded), on_progress or (lambda progress: None))
        bounds = []
        with watched_by(reporter.passing if on_progress else None):
            for ids in encoded:
                bounds.append(likelihood_bound(system.model, ids, draws, seed))
                reporter.stepped(1)
        return bounds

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
        self, outlines: list[Outline], request: Request, judge: Analyser | None, on_progress: Report | None
    ) -> Iterator[tuple[int, Sample]]:
        """Yield each outline's index with each of its samples, which know their request and have their verdicts."""
        runs = request.n * sum(request.candidates + bool(request.compare and outline.goal) for outline in outlines)
        request, watcher = _reported(request, runs, on_progress)

        def finished() -> Iterator[tuple[int, Sample]]:
            for count, (target, sample) in enumerate(self._system.run(outlines, request)):
                place = {"sample": count % request.n + 1} | ({"target": target} if target else {})
                made = outlines[target].asked | {"model": self.name} | request.keywords | place
                judged = _judged(sample, made, judge) if judge else sample
                yield target, replace(judged, request=made, functions=request.functions)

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


def _ranking_by(importance: Measure | None, system: System) -> System:
    """Return a system that was just loaded, with a user's `importance` in the place of its own."""
    if importance is not None:
        if not isinstance(system, DiffusionSystem):
            raise InputError(f"{system.name} writes left to right, so it has no use for importance=.")
        system.model.rank_by(checked_measure(importance))
    return system


def load(
    model: str | Path = DEFAULT_MODEL,
    device: str = "auto",
    *,
    revision: str | None = None,
    importance: Measure | None = None,
) -> Model:
    """Load a shipped model by name, a folder that `train` made, or any pretrained masked LM.

    Both kinds of folder may be on the Hugging Face hub, as `owner/model`. A `revision` there is a branch, a tag or a
    commit, and can also be written as `owner/model@revision`. No model's own code is ever run.

    `importance` is a function from a sentence's words to their scores. It takes the place of the paper's measure, in
    the forward process and in the order of writing. The word with the highest score is masked first.
    """
    target = choose_device(device)
    if revision is not None:
        if "@" in str(model) or not is_hub_name(named := f"{model}@{revision}"):
            raise InputError(f"A revision goes with a name like owner/model, not {shown(f'{model}@{revision}', 200)}.")
        model = named
    folder = find_model(model)
    hub_name = str(model) if is_hub_name(model) else None
    if is_pretrained(folder):
        return Model(_ranking_by(importance, load_masked_lm(hub_name or str(folder.resolve()), folder, target)))
    system = _ranking_by(importance, load_system(folder, target, hub_name))
    twin = None
    if has_twin(folder):
        twin = Model(_ranking_by(importance, load_system(folder / TWIN, target, f"{system.name}/{TWIN}")))
    return Model(system, twin, is_shipped(folder))
