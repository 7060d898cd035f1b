"""Does everything work on a device? It needs only PyTorch, transformers and pydantic, and skips what needs more."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from statistics import median
from typing import Any, NamedTuple

import softmask
from softmask import Frame, InputError, Model, NotDownloaded, Sample
from softmask_app.runs import Run, Runner

_STEPS, _LIKELY = 6, 0.02
# How far a likely word's log-probability may be from the CPU's, in nats. A pretrained base computes in bfloat16.
_NEAR, _NEAR_IN_BFLOAT16 = 0.05, 1.0
_TAGS, _SENTENCE = "DET NOUN AUX ADJ PUNCT", "The food is very good here."
_REQUESTS: dict[str, dict[str, Any]] = {
    "length": {"length": 6},
    "template": {"template": ["The", None, None, "is", None, "."]},
    "complete": {"complete": "The food is ..."},
    "keywords": {"keywords": "food, near"},
    "rewrite": {"rewrite": _SENTENCE, "strength": 0.8},
    "pos": {"pos": _TAGS},
    "tree": {"tree": "(S (NP * *) (VP * (ADJP *)) *)"},
    "span": {"span": "1,2,NP", "length": 6},
}
_CLICK_TOKENS, _SENTENCE_TOKENS, _CPU_SENTENCES, _GPU_SENTENCES = 24, 12, 20, 1000


class Finding(NamedTuple):
    """The `outcome` is ok, skipped or FAILED."""

    name: str
    outcome: str
    detail: str


class _Skipped(Exception):
    """This machine can't tell."""


def difference(ours: Sequence[Frame], theirs: Sequence[Frame]) -> tuple[float, int]:
    """The largest in a likely word's log-probability, and over how many frames. It ends where two runs part."""
    gaps, frames = [0.0], 0
    for one, other in zip(ours, theirs, strict=False):
        for here, there in zip(one.positions, other.positions, strict=False):
            # A word that fell out of the listed ones is no likelier than the last of them.
            found, floor = dict(here.candidates), here.candidates[-1].probability if here.candidates else 0
            likely = (candidate for candidate in there.candidates if candidate.probability > _LIKELY)
            gaps += [abs(math.log(max(found.get(word, floor), 1e-9) / chance)) for word, chance in likely if found]
        frames += any(position.candidates for position in other.positions)
        if [position.word for position in one.positions] != [position.word for position in other.positions]:
            break
        if any(abs(a.signal - b.signal) > 1e-3 for a, b in zip(one.positions, other.positions, strict=True)):
            break
    return math.inf if any(map(math.isnan, gaps)) else max(gaps), frames


def _content(model: Model) -> dict[str, str]:
    field = "food" if "food" in model.fields else next(iter(model.fields))
    return {field: model.fields[field][0]}


def _seconds(work: Callable[[], object], rounds: int = 3) -> float:
    """The median, after a warm-up."""
    times = []
    for _ in range(rounds + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times[1:])


class Checkup:
    def __init__(self, device: str) -> None:
        self._device, self._load = device, cache(softmask.load)
        self._judge = softmask.Analyser()

    def model(self, name: str) -> Model:
        try:
            return self._load(name, self._device)
        except NotDownloaded as error:
            raise _Skipped(error) from error

    def _agrees(self, name: str, frames_of: Callable[[Model], Sequence[Frame]]) -> str:
        ours, again = (list(frames_of(self.model(name))) for _ in range(2))
        on_cpu = self.model(name).device == "CPU"
        gap, frames = difference(ours, again if on_cpu else frames_of(self._load(name, "cpu")))
        if not gap <= (_NEAR_IN_BFLOAT16 if name in softmask.shipped_models("adapter") else _NEAR):
            raise AssertionError(f"a log-probability is {gap:.2g} from the CPU's")
        if ours != again:
            raise AssertionError("the same seed gave two different runs")
        if not frames:
            raise _Skipped("it parts from the CPU's run before the first step")
        return "a seed repeats" + f", within {gap:.1g} nats of the CPU over {frames} steps" * (not on_cpu)

    def _generates(self, name: str, **keywords: Any) -> str:
        asked: dict[str, Any] = {"seed": 0, "steps": _STEPS, "candidates": 1} | keywords
        return self._agrees(name, lambda model: model.generate(**asked)[0].trajectory)

    def _of_model(self, name: str) -> Iterator[Finding]:
        yield (loaded := _attempt(f"{name}, loading", lambda: self.model(name).device))
        if loaded.outcome != "ok":
            return
        model, requests = self.model(name), {"free": dict[str, Any]()}
        requests |= {label: asked for label, asked in _REQUESTS.items() if asked.keys() <= {*model.controls}}
        if "content" in model.controls:
            requests["content"] = {"content": _content(model)}
        requests |= {f"{noise} noise": {"noise": noise} for noise in model.noises if noise != model.noise}
        for label, keywords in requests.items():
            yield _attempt(f"{name}, {label}", partial(self._generates, name, **keywords))
        if model.system == "diffusion":
            yield _attempt(f"{name}, guessing", partial(self._agrees, name, lambda one: one.guess(_SENTENCE)))

    def _click(self, name: str, steered: bool = False, **keywords: Any) -> Sample:
        """What the Generate button does, on the app's worker."""
        model = self.model(name)
        keywords = {"seed": 0, "compare": True} | ({"content": _content(model)} if steered else {}) | keywords
        return Runner({name: model}, {}, self._judge).samples(Run(name, keywords))[0][0]

    def _page(self, name: str) -> str:
        from softmask_app.player.stage import show_samples

        sample = self._click(name, pos=_TAGS, steps=_STEPS)
        return f"{len(show_samples([sample], [None])):,} characters for the page"

    def _timed_click(self, name: str, steered: bool) -> str:
        length = _SENTENCE_TOKENS if name in softmask.shipped_models("adapter") else _CLICK_TOKENS
        return f"{1000 * _seconds(partial(self._click, name, steered, length=length)):,.0f} ms"

    def _throughput(self, name: str) -> str:
        count = _CPU_SENTENCES if (model := self.model(name)).device == "CPU" else _GPU_SENTENCES
        seconds = _seconds(partial(model.generate, count, seed=0, candidates=1, length=_SENTENCE_TOKENS), 1)
        return f"{count / seconds:,.0f} sentences a second"

    def _benchmark(self, name: str) -> str:
        self.model(name)
        try:
            found = softmask.benchmark(name, quick=True, device=self._device)
        except InputError as error:  # GPT-2 can't be had.
            raise _Skipped(error) from error
        return f"GPT-2's time over ours: {found['vs_gpt2_one']:.2f}× for one, {found['vs_gpt2_fifty']:.2f}× for 50"

    def findings(self, names: Sequence[str], timed: bool) -> Iterator[Finding]:
        for name in names:
            yield from self._of_model(name)
        for name in (name for name in ("soft-mask", "english") if name in names):
            checks = {"a click": partial(self._click_text, name), "the page": partial(self._page, name)}
            if timed:
                checks["a default click"] = partial(self._timed_click, name, False)
                checks["a steered click"] = partial(self._timed_click, name, True)
                checks |= {"in batches": partial(self._throughput, name), "bench": partial(self._benchmark, name)}
            yield from (_attempt(f"{name}, {label}", check) for label, check in checks.items())

    def _click_text(self, name: str) -> str:
        return self._click(name, length=8, steps=_STEPS).text


def _attempt(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except ModuleNotFoundError as error:
        return Finding(name, "skipped", f"it needs {str(error.name).partition('.')[0]}")
    except _Skipped as reason:
        return Finding(name, "skipped", str(reason))
    except Exception as error:  # Whatever one check raises, the others still have something to say.
        return Finding(name, "FAILED", f"{type(error).__name__}: {str(error).partition(chr(10))[0]}")
