"""What the player and every export show: sentences over time, side by side."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from softmask import CONTROLS, Corruption, Fork, Frame, Layout, Sample, Verdict, detokenize, forks_of, spaces
from softmask_app import futures
from softmask_app.names import NOISES, title_of

# A text of more tokens than this is shown as running text, and not as a row of large tiles.
_LONG = 48
# These controls put the visitor's own words into the text, so meeting them is no achievement.
_BY_CONSTRUCTION = ("complete", "keywords", "rewrite")
_LINE_BREAK = re.compile(r"\r\n|[\r\v\f\x1c-\x1e\x85\u2028\u2029]")


class Moment(NamedTuple):
    """A place on the scrubber. A rewrite passes each time twice: while it is `noising`, and on its way back."""

    t: int
    noising: bool = False


class Lane(NamedTuple):
    """One text over time.

    `confidence` has a value a frame for each control. `points` are a `Corruption`'s, and `tokens` a sample's.
    A lane that can be forked has its sampler's `steps`. One of two futures has the positions that are `differing`
    from the other at each time. A lane that is written `left_to_right` has no masks: its later words aren't there yet.
    """

    frames: Sequence[Frame]
    title: str = ""
    text: str = ""
    given: Sequence[bool] = ()
    confidence: Mapping[str, Sequence[float]] = {}
    noising: Sequence[Frame] = ()
    points: Any = None
    tokens: Sequence[str] = ()
    steps: int = 0
    forks: Sequence[Fork] = ()
    differing: Mapping[int, Sequence[int]] = {}
    left_to_right: bool = False

    @property
    def forward(self) -> bool:
        return self.frames[0].t == 0

    @property
    def long(self) -> bool:
        return len(self.frames[0].positions) > _LONG

    @property
    def words(self) -> list[str]:
        """The words of the clean text, with their spacing. A run that is still being written may have empty ones."""
        clean = self.frames[0 if self.forward else -1]
        return list(self.tokens) or [position.word or "" for position in clean.positions]

    @property
    def spaces(self) -> list[str]:
        """The white space before, between and after the words. Every kind of line break is a line feed here."""
        return [_LINE_BREAK.sub("\n", space) for space in spaces(self.words)]

    def is_given(self, at: int) -> bool:
        return bool(self.given and self.given[at])

    def is_unwritten(self, frame: Frame, at: int) -> bool:
        return self.left_to_right and frame.positions[at].masked

    def differs(self, frame: Frame, at: int) -> bool:
        return at in self.differing.get(frame.t, ()) and not any(frame is own for own in self.noising)

    @property
    def plain_title(self) -> str:
        """Not every font has a tick and a cross."""
        return self.title.replace("✓ ", "").replace("✗ ", "")

    def reached(self, t: int) -> int:
        """How many frames have played by the time `t`."""
        return max(1, sum(frame.t <= t if self.forward else frame.t >= t for frame in self.frames))

    def frame_at(self, moment: Moment) -> Frame:
        """Return the frame that the player shows at this moment. A lane with no frame of that time holds its latest."""
        if moment.noising:
            return next((frame for frame in self.noising if frame.t == moment.t), self.frames[0])
        return self.frames[self.reached(moment.t) - 1]


class Reel(NamedTuple):
    """`asked` says what the lanes were to do, `origin` how they were made, and `outcome` what a change did."""

    lanes: Sequence[Lane]
    asked: str = ""
    origin: str = ""
    outcome: str = ""

    @property
    def times(self) -> list[int]:
        """Every lane's, in playing order."""
        return sorted({frame.t for lane in self.lanes for frame in lane.frames}, reverse=not self.lanes[0].forward)

    @property
    def moments(self) -> list[Moment]:
        """Every place on the scrubber, in playing order."""
        return [Moment(frame.t, True) for frame in self.lanes[0].noising] + [Moment(t) for t in self.times]

    @property
    def cells(self) -> int:
        """The number of positions in all frames together."""
        return sum((len(lane.frames) + len(lane.noising)) * len(lane.frames[0].positions) for lane in self.lanes)

    def note(self, moment: Moment) -> str:
        """Return what the frames of this moment have to say. Several lanes get a line each, with their title."""
        frames = ((lane, lane.frame_at(moment)) for lane in self.lanes)
        noted = [(lane, frame.note) for lane, frame in frames if frame.note and frame.t == moment.t]
        return "\n".join(f"{lane.plain_title}: {note}" if len(self.lanes) > 1 else note for lane, note in noted)

    @property
    def buckets(self) -> int:
        return max(3, *(position.bucket or 0 for position in self.lanes[0].frames[-1].positions))


def typed_template(slots: Sequence[str | None]) -> str:
    """Return a template as one would type it, with ___ for each blank."""
    around = dict(enumerate(spaces(slots))) | (slots.breaks if isinstance(slots, Layout) else {})
    return "".join(around[at] + (word or "___") for at, word in enumerate(slots))


def typed(name: str, value: object) -> str:
    """A control of a sample's `request`, as one would type it."""
    if not isinstance(value, list):
        return str(value)
    if name == "template":
        return typed_template(value)
    return ("; " if name == "span" else ", ").join(map(str, value))


def by_construction(verdict: Verdict) -> bool:
    return verdict.met and verdict.control in _BY_CONSTRUCTION


def system_name(sample: Sample) -> str:
    """Return what people call the model that wrote a sample."""
    name = str(sample.request.get("model"))
    return "DistilGPT2" if name == "distilgpt2" else title_of(name)


def tally(verdicts: Sequence[Verdict]) -> str:
    """Sum up the verdicts in a word or two. What holds by construction doesn't count."""
    verdicts = [verdict for verdict in verdicts if not by_construction(verdict)]
    missed = sum(not (verdict.met or verdict.untold) for verdict in verdicts)
    if not missed:
        return "? can't tell" if any(verdict.untold for verdict in verdicts) else "✓ met" if verdicts else ""
    return "✗ missed" if len(verdicts) == 1 else f"✗ missed {missed} of {len(verdicts)}"


def _titles(sample: Sample) -> list[tuple[str, Sample]]:
    steered = "Steered" if sample.goal and sample.request.get("steering") != "none" else ""
    runs = [(f"Your fork: {futures.fork_title(sample)}" if forks_of(sample) else steered, sample)]
    if earlier := futures.earlier_future(sample):
        runs = [*zip(futures.titles(sample, earlier), (sample, earlier), strict=True)]
    elif (other := sample.versus) and other.request.get("noise") in NOISES:
        runs = [(f"{NOISES.get(str(run.request.get('noise')))} noise", run) for run in (sample, other)]
    elif other:
        own = f"{system_name(sample)}, by {'steered ' * bool(steered)}diffusion"
        runs = [(own, sample), (f"{system_name(other)}, left to right", other)]
    return runs + ([("Same noise, not steered", sample.unsteered)] if sample.unsteered else [])


def _is_left_to_right(sample: Sample, frames: Sequence[Frame]) -> bool:
    """Our diffusion runs have an origin, or at least a guess under a mask. Another program's run has no seed."""
    guesses = (one.word for frame in frames for one in frame.positions if one.masked)
    return "seed" in sample.request and not sample.origin and not any(guesses)


def lane_of(sample: Sample) -> Lane:
    """Return one run alone. The last frame of its noising is the first of its trajectory, and plays once."""
    frames = list(sample.trajectory)
    forks = forks_of(sample)
    forked = {fork.position for fork in forks}
    return Lane(
        frames,
        text=sample.text,
        given=[is_given and at not in forked for at, is_given in enumerate(sample.given)],
        noising=sample.noising[:-1],
        tokens=sample.tokens,
        forks=forks,
        left_to_right=_is_left_to_right(sample, frames),
    )


def reel_of(sample: Sample) -> Reel:
    """The sample, the run that it is compared with, and its unsteered run."""
    lanes = []
    earlier = futures.earlier_future(sample)
    for title, run in _titles(sample):
        title = (" · " if earlier else ": ").join(filter(None, [title, tally(run.verdicts)]))
        confidence = {CONTROLS[name].label: course for name, course in run.confidence.items()}
        lane = lane_of(run)._replace(title=title, confidence=confidence)
        is_future = run is sample or run is earlier
        if is_future and run.origin:
            lane = lane._replace(steps=min(run.origin.steps, len(lane.frames) - 1))
        if is_future and earlier:
            # No chart stands between two futures, so that their words can be compared.
            other = earlier if run is sample else sample
            lane = lane._replace(differing=futures.differing(run, other), confidence={})
        lanes.append(lane)
    if set(sample.request) == {"model"}:  # Another sampler's run names its model, and no settings.
        made = f"a run of {sample.request['model']}"
        return Reel(lanes, made, f"Drawn by softmask from {made}.")
    controls = (f"{name}: {typed(name, sample.request[name])}" for name in CONTROLS if name in sample.request)
    asked = "; ".join(controls) or "no control"
    others = {name: value for name, value in sample.request.items() if name not in CONTROLS}
    settings = ", ".join(f"{name.rstrip('_')} {typed(name, value)}" for name, value in others.items())
    return Reel(lanes, asked, f"Made by softmask with {asked}. Settings: {settings}.", futures.outcome(sample))


def race_reel(runs: Sequence[tuple[str, Sample]]) -> Reel:
    """Runs of one request, each under its title."""
    reels = [reel_of(sample) for _, sample in runs]
    lanes = [reel.lanes[0]._replace(title=title) for (title, _), reel in zip(runs, reels, strict=True)]
    origins = (f"{lane.title}. {reel.origin}" for lane, reel in zip(lanes, reels, strict=True))
    return Reel(lanes, reels[0].asked, " ".join(origins))


def forward_reel(runs: Mapping[str, Corruption], model: str, seed: int) -> Reel:
    """One sentence on its way to each noise."""
    lanes = [Lane(run.trajectory, f"{NOISES[noise]} noise", points=run.points) for noise, run in runs.items()]
    text = detokenize(next(iter(runs.values())).tokens)
    return Reel(lanes, f"corrupt: {text}", f"Made by softmask with the embeddings of {model}, and seed {seed}.")
