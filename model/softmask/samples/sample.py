"""A sentence over time, and the one rule that decides where a mask is drawn."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from html import escape
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

from softmask.controls.goal import Goal
from softmask.controls.verdict import Verdict
from softmask.samples.arrays import Arrays
from softmask.support.errors import InputError, one_of, whole_number
from softmask.support.files import user_path, write_whole
from softmask.text.retyping import blanked
from softmask.text.tokens import Token

KIND, FORMAT = "softmask trajectory", 2
CLEAR_SIGNAL, SURE = 0.3, 0.5
MASK_RULE = (
    f"A position shows its word when its signal level is at least {CLEAR_SIGNAL:.0%}, or when it has any "
    f"signal and the model gave that word at least {SURE:.0%}. Otherwise it is drawn as a mask."
)


class Candidate(NamedTuple):
    word: str
    probability: float


def ranked(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
    """Return each word once, the likeliest first. Two pieces spell one word if they differ only by a space."""
    summed: dict[str, float] = {}
    for word, probability in candidates:
        summed[word] = min(1.0, summed.get(word, 0.0) + probability)
    return tuple(sorted(map(Candidate, summed, summed.values()), key=lambda candidate: -candidate.probability))


class Position(NamedTuple):
    """One position at one time. Before the first step it holds no word, and has no bucket.

    `word` is what the latent was made from, and `signal` is ᾱ, the share of it that is left. Bucket 1
    is masked first. `confidence` is the model's probability for `word`; it is None where no model chose
    the word. `candidates` are the five likeliest words. A `note` tells the user of anything else that happened to
    this position, such as a ban that changed its word. In the frame in which a word appears, `added` has what steering
    and each correction added to its score, by name and in nats.
    """

    word: str | None
    signal: float
    bucket: int | None = None
    confidence: float | None = None
    candidates: tuple[Candidate, ...] = ()
    note: str = ""
    added: tuple[tuple[str, float], ...] = ()

    @property
    def is_fixed(self) -> bool:
        """Whether the word was given, and so is never noised."""
        return self.signal == 1 and self.confidence is None

    @property
    def masked(self) -> bool:
        """See `MASK_RULE`. It is the same for every model, and blind to later steps."""
        return not (self.signal >= CLEAR_SIGNAL or (self.signal > 0 and (self.confidence or 0) >= SURE))


class Hypothesis(NamedTuple):
    """One of the texts that a beam search holds, with its log-probability in nats."""

    text: str
    score: float
    ended: bool


@dataclass(frozen=True)
class Frame:
    """A text at the time `t`.

    Only a beam search has `hypotheses`, the best first, and the positions then follow that one. Only the frames of
    a second look have a `note`, which says what that look did.
    """

    t: int
    positions: tuple[Position, ...]
    hypotheses: tuple[Hypothesis, ...] = ()
    note: str = ""

    @property
    def tokens(self) -> list[str | None]:
        """The words that show, with None for a mask."""
        return [None if position.masked else position.word for position in self.positions]


class Rival(NamedTuple):
    """One of a sample's candidates. The one with the lowest `risk` is kept, unless an earlier sample has it.

    The risk is made of up to three parts, each None where it doesn't count. `disagreement` is the paper's risk:
    the mean of 1 − BLEU against the other candidates. `doubt` is −log p(goal) by the classifier, and `roughness`
    is how badly the text reads to the proofreader, both in nats.
    """

    text: str
    risk: float
    disagreement: float | None
    doubt: float | None
    roughness: float | None


class Origin(NamedTuple):
    """Where a diffusion run's random numbers came from, so that a fork can draw the same ones."""

    candidate: int  # Which of its sample's candidates it was, from 0.
    steps: int  # The sampler's steps, without a second look.
    width: int  # The number of its positions.
    columns: tuple[int, ...]  # For each token, the position whose random numbers it had.


@dataclass(frozen=True)
class Sample:
    """A generated sentence. `given` marks the words that a control fixed; `notes` are for the user.

    Each of its `tokens` that was typed is a `Token`, which remembers its spacing.
    `rivals` are all its candidates, itself first and then by risk. `confidence` has the classifier's belief in
    each part of the `goal` (content, pos, tree or span) at each frame. `unsteered` is the same run without steering.
    It has `verdicts` if `generate` was given a judge. `request` has the model's name, the keywords that make it
    again, and which `sample` of that call it was, from 1. A rewrite's `noising` leads from its source, at t = 0, up to
    the start of its trajectory. `versus` is another system's run, which every export shows beside it.

    A diffusion run also has its numbers as `arrays`, and what a fork needs: its `origin`, and the user's own
    `functions`. A saved file keeps the origin alone.
    """

    text: str
    tokens: list[str]
    given: list[bool]
    seed: int
    notes: tuple[str, ...]
    trajectory: Sequence[Frame]
    goal: Goal = field(default_factory=Goal)
    rivals: tuple[Rival, ...] = ()
    confidence: Mapping[str, Sequence[float]] = field(default_factory=dict)
    unsteered: "Sample | None" = None
    verdicts: tuple[Verdict, ...] = ()
    request: Mapping[str, Any] = field(default_factory=dict, compare=False)
    noising: Sequence[Frame] = ()
    versus: "Sample | None" = None
    arrays: Arrays | None = field(default=None, compare=False, repr=False)
    origin: Origin | None = field(default=None, compare=False, repr=False)
    functions: Mapping[str, Callable[..., object]] = field(default_factory=dict, compare=False, repr=False)

    def export(self, kind: str, t: int | None = None) -> bytes:
        """The content of a file: json, html, svg, gif or tex. An SVG shows the step nearest to `t`."""
        t = None if t is None else whole_number("The time t", t, 0, self.trajectory[0].t)
        if kind != "json":
            # The library never imports the app, so the app registers an exporter for each ending in this group.
            exporters = {point.name: point for point in entry_points(group="softmask.exporters")}
            one_of("The file's ending", kind, ["json", *exporters])
            return bytes(exporters[kind].load()(self, t))
        saved = {"kind": KIND, "format": FORMAT, **_as_json(self)}
        return json.dumps(saved, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"

    def save(self, file: str | Path, t: int | None = None) -> Path:
        """Export to a new file, by its ending."""
        path = user_path(file)
        if path.exists():
            raise InputError(f"{path} exists. Remove it, or choose another name.")
        write_whole(path, self.export(path.suffix.lower().lstrip("."), t))
        return path

    def _repr_html_(self) -> str:
        """The player, for a notebook. Its frame keeps it apart from the notebook's own page."""
        height = 330 + (50 * (1 + len(self.tokens) // 9) + 190 * bool(self.confidence)) * (2 if self.unsteered else 1)
        page = escape(self.export("html").decode())
        style = f"width: 100%; height: {height}px; border: 0"
        return f'<iframe title="Trajectory player" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def template(self, positions: Sequence[int]) -> list[str | None]:
        """The tokens with those at `positions` (from 0) blanked: a `template` that keeps the rest as it is."""
        chosen = {whole_number("A position", position, 0, len(self.tokens) - 1) for position in positions}
        return blanked(self.tokens, chosen)


def _rounded(value: object) -> object:
    """Six digits are about all that float32 has, and keep the longest run within the app's limit on an upload."""
    if isinstance(value, tuple):
        return [_rounded(part) for part in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _position_as_json(position: Position) -> object:
    """A position is a row of its fields, without the last two where they are empty."""
    return _rounded(position if position.added else position[:-1] if position.note else position[:-2])


def _frame_as_json(frame: Frame) -> dict[str, Any]:
    saved: dict[str, Any] = {"t": frame.t, "positions": [*map(_position_as_json, frame.positions)]}
    if frame.hypotheses:
        saved["hypotheses"] = _rounded(frame.hypotheses)
    if frame.note:
        saved["note"] = frame.note
    return saved


def _spacing_as_json(word: str | None) -> list[str | None] | None:
    """A token's row has the space before and after it, and then its typed form if that differs."""
    if not isinstance(word, Token):
        return None
    return [word.before, word.after] if word.typed == word else [word.before, word.after, word.typed]


def _spacings_as_json(sample: Sample) -> dict[str, Any]:
    """Return the spacing of the tokens and of a rewrite's source, each only if any of it is known."""
    source = [position.word for frame in sample.noising[:1] for position in frame.positions]
    rows = {"spacing": [*map(_spacing_as_json, sample.tokens)], "source_spacing": [*map(_spacing_as_json, source)]}
    return {name: own for name, own in rows.items() if any(own)}


def _verdict_as_json(verdict: Verdict) -> dict[str, Any]:
    parts = asdict(verdict) | {"tree": verdict.tree and str(verdict.tree)}
    return {name: part for name, part in parts.items() if name != "untold" or part}


def _as_json(sample: Sample) -> dict[str, Any]:
    goal = sample.goal
    return {
        **{name: getattr(sample, name) for name in ("text", "tokens", "given", "seed", "notes", "request")},
        **_spacings_as_json(sample),
        "goal": {"content": goal.content, "tags": goal.tags, "tree": goal.tree and str(goal.tree), "spans": goal.spans},
        "verdicts": [*map(_verdict_as_json, sample.verdicts)],
        "rivals": [rival._asdict() for rival in sample.rivals],
        "confidence": sample.confidence,
        "trajectory": [*map(_frame_as_json, sample.trajectory)],
        **({"noising": [*map(_frame_as_json, sample.noising)]} if sample.noising else {}),
        **({"origin": sample.origin} if sample.origin else {}),
        "unsteered": sample.unsteered and _as_json(sample.unsteered),
        **({"versus": _as_json(sample.versus)} if sample.versus else {}),
    }
