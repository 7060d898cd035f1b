"""Opening a sample that was saved as JSON. The file may come from anyone, so all of it is checked."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, TypeAdapter

from softmask.controls import CONTROLS
from softmask.controls.goal import Goal
from softmask.controls.verdict import Verdict
from softmask.migrations import migrate_order
from softmask.samples.foreign import foreign_sample
from softmask.samples.sample import FORMAT, KIND, Candidate, Frame, Hypothesis, Origin, Position, Rival, Sample
from softmask.support.config import check_format, reading
from softmask.support.errors import InputError, one_of
from softmask.support.files import read_whole
from softmask.syntax.trees import Span, Tree
from softmask.text.tokens import MAX_CHARACTERS, MAX_TEXT_TOKENS, MAX_TOKENS, Token, readable

MAX_SAVED_BYTES = 30 * 10**6
Line = Annotated[str, Field(max_length=20_000, pattern=r"^\P{Cc}*$")]
# Typed text may also hold the control characters that are white space, such as tabs and line breaks.
Text = Annotated[str, Field(max_length=20_000, pattern=r"^[\P{Cc}\s\x1c-\x1f]*$")]
Word = Annotated[Line, Field(min_length=1)]
Space = Annotated[str, Field(max_length=MAX_CHARACTERS, pattern=r"^[\s\x1c-\x1f\u200b\u2060\u00ad\ufeff]*$")]
Spacing = tuple[Space | None, Space | None] | tuple[Space | None, Space | None, Word] | None
Share = Annotated[float, Field(ge=0, le=1.001)]
Bucket = Annotated[int, Field(ge=1, le=MAX_TOKENS)]
Brackets = Annotated[Line, AfterValidator(Tree.read)]
ControlName = Annotated[str, AfterValidator(lambda name: one_of("A control", name, CONTROLS))]
Candidates = Annotated[list[tuple[Line, Share]], Field(max_length=20)]
Added = Annotated[tuple[tuple[Line, FiniteFloat], ...], Field(max_length=20)]
Count = Annotated[int, Field(ge=0, le=1000)]


def _plain_rival(rival: Rival) -> Rival:
    return rival._replace(text=TypeAdapter(Text).validate_python(rival.text))


class _Frame(BaseModel):
    t: int = Field(ge=0, le=10**6)
    positions: list[
        tuple[Line | None, Share, Bucket | None, Share | None, Candidates]
        | tuple[Line | None, Share, Bucket | None, Share | None, Candidates, Line]
        | tuple[Line | None, Share, Bucket | None, Share | None, Candidates, Line, Added]
    ]
    note: Line = ""
    hypotheses: list[tuple[Line, Annotated[float, Field(ge=-1e6, le=0)], bool]] = Field([], max_length=100)

    def frame(self) -> Frame:
        positions = (Position(*row[:4], tuple(Candidate(*pair) for pair in row[4]), *row[5:]) for row in self.positions)
        return Frame(self.t, tuple(positions), tuple(Hypothesis(*parts) for parts in self.hypotheses), self.note)


class _Goal(BaseModel):
    content: dict[Line, Line]
    tags: tuple[Line, ...]
    tree: Brackets | None
    spans: tuple[Annotated[tuple[int, int, Line], AfterValidator(Span._make)], ...]


class _Verdict(BaseModel):
    control: ControlName
    wanted: Text
    judge: Line
    score: Share
    finding: Line
    marked: tuple[int, ...]
    tags: tuple[Line, ...]
    tree: Brackets | None
    untold: bool = False


class _Sample(BaseModel):
    text: Text
    tokens: list[Word] = Field(min_length=1, max_length=MAX_TEXT_TOKENS)
    spacing: list[Spacing] = []
    source_spacing: list[Spacing] = []
    given: list[bool]
    seed: int = Field(ge=0, le=2**63)
    notes: tuple[Line, ...] = Field(max_length=20)
    trajectory: list[Annotated[_Frame, AfterValidator(_Frame.frame)]] = Field(min_length=2, max_length=1001)
    noising: tuple[Annotated[_Frame, AfterValidator(_Frame.frame)], ...] = Field((), max_length=1001)
    goal: Annotated[_Goal, AfterValidator(lambda goal: Goal(**dict(goal)))]
    rivals: tuple[Annotated[Rival, AfterValidator(_plain_rival)], ...] = Field(max_length=1000)
    confidence: dict[ControlName, list[Share]]
    verdicts: tuple[Annotated[_Verdict, AfterValidator(lambda one: Verdict(**dict(one)))], ...] = Field(max_length=500)
    request: dict[Line, bool | int | float | Text | list[Line | None] | None]
    origin: Annotated[tuple[Count, Count, Count, tuple[Count, ...]], AfterValidator(Origin._make)] | None = None


def _spaced(words: Sequence[str | None], spacing: Sequence[Spacing]) -> list[Any]:
    """Return the words as tokens that have their saved spacing. Format 1 saved none."""
    if spacing and len(spacing) != len(words):
        raise ValueError("its spacing doesn't fit its sentence")
    tokens = list(words)
    for at, (word, row) in enumerate(zip(words, spacing, strict=False)):
        if word and row:
            tokens[at] = token = Token(word, *row)
            if token.typed != word and readable(token.typed) != word:
                raise ValueError("a word's typed form is another word")
    return tokens


def _with_tokens(frame: Frame, tokens: Sequence[str]) -> Frame:
    """Return the frame with spacing on each word that is the token of its position."""
    positions = list(frame.positions)
    for at, (position, token) in enumerate(zip(frame.positions, tokens, strict=False)):
        if position.word == token:
            positions[at] = position._replace(word=token)
    return replace(frame, positions=tuple(positions))


def _read(saved: Any) -> Sample:
    """Check each part on its own, and give the words their spacing."""
    parts = dict(_Sample.model_validate(saved))
    parts["tokens"] = _spaced(parts["tokens"], parts.pop("spacing"))
    parts["trajectory"] = [_with_tokens(frame, parts["tokens"]) for frame in parts["trajectory"]]

    words = [position.word for frame in parts["noising"][:1] for position in frame.positions]
    source = _spaced(words, parts.pop("source_spacing"))
    parts["noising"] = tuple(_with_tokens(frame, source) for frame in parts["noising"])
    if "order" in parts["request"]:
        parts["request"]["order"] = migrate_order(parts["request"]["order"])
    return Sample(**parts)


def _sample(saved: Any) -> Sample:
    sample = _read(saved)
    frames, length, goal = sample.trajectory, len(sample.tokens), sample.goal
    times, last = [frame.t for frame in frames], [position.word for position in frames[-1].positions]
    if times[-1] or times != sorted(set(times), reverse=True) or last != sample.tokens:
        raise ValueError("its trajectory doesn't lead down to its sentence at t = 0")
    trees = filter(None, [goal.tree, *(verdict.tree for verdict in sample.verdicts)])
    lengths = {len(sample.given), len(goal.tags) or length, *(len(frame.positions) for frame in frames)}
    lengths |= {tree.length for tree in trees} | {len(frame.positions) for frame in sample.noising}
    fitting = all(
        len(verdict.tags) in (0, len(goal.tags)) and set(verdict.marked) <= set(range(length))
        for verdict in sample.verdicts
    )
    if lengths != {length} or not fitting or any(len(course) != len(frames) for course in sample.confidence.values()):
        raise ValueError("a part of it doesn't fit its sentence")
    if origin := sample.origin:
        fits = len(origin.columns) == length and max(origin.columns) < origin.width
        if not fits or not 0 < origin.steps < len(frames):
            raise ValueError("its origin doesn't fit its trajectory")
    if len({tuple(part is None for part in rival) for rival in sample.rivals}) > 1:
        raise ValueError("its candidates' risks have different parts")
    return sample


def open_sample(file: str | Path | bytes, name: str | None = None) -> Sample:
    """Read a sample that was saved as JSON, from a file or its content. `name` stands for it in messages.

    The JSON may also be any other sampler's run, as a list of token lists with masks.
    """
    name = name or ("The saved run" if isinstance(file, bytes) else str(file))
    content = file if isinstance(file, bytes) else read_whole(file, name, MAX_SAVED_BYTES)
    with reading(name, "`softmask generate --save FILE.json` makes a saved trajectory"):
        saved = json.loads(content)
        if isinstance(saved, dict) and saved.get("kind") == KIND:
            check_format(name, saved["format"], FORMAT)
            unsteered, versus = (_sample(run) if run else None for run in (saved["unsteered"], saved.get("versus")))
            return replace(_sample(saved), unsteered=unsteered, versus=versus)
    if not (isinstance(saved, list) or (isinstance(saved, dict) and "steps" in saved)):
        raise InputError(
            f"{name} is not a saved trajectory. `softmask generate --save FILE.json` makes one. "
            "Another sampler's run is a list of steps, and each step is a list of tokens with null for a mask."
        )
    try:
        return foreign_sample(saved)
    except InputError as error:
        raise InputError(f"{name} is not a saved trajectory, and as another sampler's run, {error}") from error
