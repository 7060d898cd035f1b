"""What the player and every export show: sentences over time, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from softmask import CONTROLS, Corruption, Frame, Sample, Verdict
from softmask_app.names import NOISES


class Lane(NamedTuple):
    """`confidence` has a value a frame for each control. `points` are a `Corruption`'s."""

    frames: Sequence[Frame]
    title: str = ""
    text: str = ""
    given: Sequence[bool] = ()
    confidence: Mapping[str, Sequence[float]] = {}
    noising: Sequence[Frame] = ()
    points: Any = None

    @property
    def forward(self) -> bool:
        return self.frames[0].t == 0

    @property
    def plain_title(self) -> str:
        """Not every font has a tick and a cross."""
        return self.title.replace("✓ ", "").replace("✗ ", "")

    def reached(self, t: int) -> int:
        """How many frames have played by the time `t`."""
        return max(1, sum(frame.t <= t if self.forward else frame.t >= t for frame in self.frames))


class Reel(NamedTuple):
    """`asked` says what the lanes were to do, and `origin` how they were made."""

    lanes: Sequence[Lane]
    asked: str = ""
    origin: str = ""

    @property
    def times(self) -> list[int]:
        """Every lane's, in playing order."""
        return sorted({frame.t for lane in self.lanes for frame in lane.frames}, reverse=not self.lanes[0].forward)

    @property
    def buckets(self) -> int:
        return max(3, *(position.bucket or 0 for position in self.lanes[0].frames[-1].positions))


def typed(name: str, value: object) -> str:
    """A control of a sample's `request`, as one would type it."""
    if not isinstance(value, list):
        return str(value)
    return {"template": " ", "span": "; "}.get(name, ", ").join("___" if part is None else str(part) for part in value)


def tally(verdicts: Sequence[Verdict]) -> str:
    missed = sum(not (verdict.met or verdict.untold) for verdict in verdicts)
    if not missed:
        return "? can't tell" if any(verdict.untold for verdict in verdicts) else "✓ met" if verdicts else ""
    return "✗ missed" if len(verdicts) == 1 else f"✗ missed {missed} of {len(verdicts)}"


def _titles(sample: Sample) -> list[tuple[str, Sample]]:
    steered = "Steered" if sample.goal and sample.request.get("steering") != "none" else ""
    runs = [(steered, sample)]
    if (other := sample.versus) and other.request.get("noise") in NOISES:
        runs = [(f"{NOISES.get(str(run.request.get('noise')))} noise", run) for run in (sample, other)]
    elif other:
        own = f"{sample.request.get('model')}, {steered.lower() or 'by diffusion'}"
        runs = [(own, sample), (f"{other.request.get('model')}, left to right", other)]
    return runs + ([("Same noise, not steered", sample.unsteered)] if sample.unsteered else [])


def reel_of(sample: Sample) -> Reel:
    """The sample, the run that it is compared with, and its unsteered run."""
    lanes = []
    for title, run in _titles(sample):
        title = ": ".join(filter(None, [title, tally(run.verdicts)]))
        confidence = {CONTROLS[name].label: course for name, course in run.confidence.items()}
        lanes.append(Lane(list(run.trajectory), title, run.text, run.given, confidence, run.noising[:-1]))
    controls = (f"{name}: {typed(name, sample.request[name])}" for name in CONTROLS if name in sample.request)
    asked = "; ".join(controls) or "no control"
    settings = (f"{name.rstrip('_')} {value}" for name, value in sample.request.items() if name not in CONTROLS)
    return Reel(lanes, asked, f"Made by softmask with {asked}. Settings: {', '.join(settings)}.")


def race_reel(runs: Sequence[tuple[str, Sample]]) -> Reel:
    """Runs of one request, each under its title."""
    reels = [reel_of(sample) for _, sample in runs]
    lanes = [reel.lanes[0]._replace(title=title) for (title, _), reel in zip(runs, reels, strict=True)]
    origins = (f"{lane.title}. {reel.origin}" for lane, reel in zip(lanes, reels, strict=True))
    return Reel(lanes, reels[0].asked, " ".join(origins))


def forward_reel(runs: Mapping[str, Corruption], model: str, seed: int) -> Reel:
    """One sentence on its way to each noise."""
    lanes = [Lane(run.trajectory, f"{NOISES[noise]} noise", points=run.points) for noise, run in runs.items()]
    text = " ".join(next(iter(runs.values())).tokens)
    return Reel(lanes, f"corrupt: {text}", f"Made by softmask with the embeddings of {model}, and seed {seed}.")
