"""Forking a run: one word is put into one of its frames, and the sampler goes on from there with the same noise."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from softmask.controls import CONTROLS
from softmask.controls.avoid import folded
from softmask.controls.control import Outline, typed
from softmask.runtime.request import Request
from softmask.runtime.systems.diffusion import DiffusionSystem
from softmask.runtime.systems.drafts import Departure
from softmask.runtime.systems.system import Job
from softmask.samples.sample import Frame, Position, Sample
from softmask.support.errors import InputError, shown, whole_number
from softmask.text.retyping import as_typed, blanked
from softmask.text.spacing import detokenize
from softmask.text.tokens import checked_text, lookup_form, rejoined, typed_tokens

# A word conflicts with a tag that it has in less than this share of its occurrences.
_RARE_TAG = 0.01
_LONGEST_WORD = 100


class Fork(NamedTuple):
    """One word that is held from one step on. A sample's request lists its forks as texts: "4 2 giraffe"."""

    step: int
    position: int
    word: str

    def __str__(self) -> str:
        return f"{self.step} {self.position} {self.word}"


def forks_of(sample: Sample) -> list[Fork]:
    """Return the forks that made a sample. It may have been opened from anyone's file, so they are checked."""
    try:
        parts = [text.split(" ", 2) for text in sample.request.get("forks", [])]
        return [Fork(int(step), int(position), word) for step, position, word in parts]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError("This run's list of forks is damaged. Generate it anew.") from error


def request_of(system: DiffusionSystem, sample: Sample) -> tuple[Outline, Request]:
    """Return the controls and the settings of a sample's one run, or say why it can't be taken up again."""
    asked = sample.request
    if not sample.origin or "seed" not in asked:
        raise InputError("This run doesn't say which random numbers made it, so it can't be forked. Generate it anew.")
    if asked.get("model") != system.name:
        raise InputError(f"This run was made by {shown(asked.get('model'))}, so {system.name} can't go on with it.")

    settings: dict[str, Any] = Request.keywords_among(asked) | dict(sample.functions)
    settings |= {"n": 1, "candidates": 1, "compare": False, "reward": None}
    for name in ("order", "guidance"):
        if isinstance(settings.get(name), str) and settings[name].startswith("function "):
            raise InputError(f"This run's {name} was a function, which a file doesn't keep. Generate it anew.")
    outline = system.outline({name: asked[name] for name in CONTROLS if name in asked})
    return outline, system.request(**settings)


def _checked_word(system: DiffusionSystem, word: object) -> str:
    """Return the typed word, if it is one token that the model can write."""
    text = checked_text("The word", typed("The word", word, "giraffe", _LONGEST_WORD))
    tokens = rejoined(typed_tokens(text), system.statistics.words.__contains__)
    if len(tokens) != 1:
        raise InputError(
            f"A fork holds one token, and {shown(text)} is {len(tokens)}: {shown(', '.join(tokens), 80)}. Choose one."
        )
    if not system.model.alphabet.can_read(tokens[0]):
        raise InputError(f"This model can't write {shown(text)}: it never met that word. The English model writes any.")
    system.check_word(tokens[0])
    return text


def _check_controls(system: DiffusionSystem, sample: Sample, outline: Outline, fork: Fork) -> None:
    """Refuse a fork that conflicts with what the run was asked for."""
    place = f"position {fork.position} ({shown(str(sample.tokens[fork.position]))})"
    is_forked = any(earlier.position == fork.position for earlier in forks_of(sample))
    is_given = fork.position in outline.locked if outline.source else sample.given[fork.position]
    if is_given and not is_forked:
        control = next((name for name in ("lock", "template", "complete", "keywords") if name in outline.asked), None)
        by = f"the control {control}" if control else "a control"
        raise InputError(f"The word at {place} is fixed by {by}. Change it there, or fork a word that the model wrote.")
    if folded(fork.word) in outline.avoided:
        raise InputError(f"{shown(fork.word)} is among the words to avoid. Take it off that list, or choose another.")

    tags = outline.goal.tags
    if tags and system.steering and fork.word in system.steering.vocabulary:
        chances = system.steering.tag_chances(fork.word)
        usual = max(chances, key=chances.__getitem__)
        if chances[tags[fork.position]] < _RARE_TAG * math.fsum(chances.values()):
            raise InputError(
                f"The tags ask for {tags[fork.position]} at {place}, but {shown(fork.word)} is {usual}. "
                "Choose another word, or change the tags."
            )


def _with_word(frame: Frame, fork: Fork, source: Sequence[str], can_mend: bool) -> Frame:
    """Return a frame in which the fork's word stands. If it breaks up a "don't", the other half is masked."""
    positions = list(frame.positions)
    at = fork.position
    old = positions[at]
    if can_mend and lookup_form(old.word or "") != lookup_form(fork.word):
        forms = [lookup_form(position.word or "") for position in positions]
        halves = [at - 1] if at and forms[at] == "n't" else [at + 1] if forms[at + 1 : at + 2] == ["n't"] else []
        for half in halves:
            if not positions[half].is_fixed:
                positions[half] = Position(None, 0.0, positions[half].bucket)

    # The word takes the spacing that suits it among the words that show.
    words = [
        token if position.masked else position.word or token for position, token in zip(positions, source, strict=True)
    ]
    words[at] = fork.word
    words = as_typed(words, source, {})
    positions = [one if one.masked else one._replace(word=word) for one, word in zip(positions, words, strict=True)]
    positions[at] = Position(words[at], 1.0, old.bucket, note="You chose this word.")
    return Frame(frame.t, tuple(positions))


def _as_written(later: Sequence[Frame], departure: Departure) -> list[Frame]:
    """Return the later frames of a fork. A word that could no longer change keeps what was known of it."""
    kept = [at for at, word in enumerate(departure.slots) if word is not None]
    frames = []
    for frame in later:
        positions = list(frame.positions)
        for at in kept:
            was = departure.frame.positions[at]
            positions[at] = positions[at]._replace(confidence=was.confidence, candidates=was.candidates, note=was.note)
        frames.append(replace(frame, positions=tuple(positions)))
    return frames


def fork_of(
    system: DiffusionSystem, sample: Sample, outline: Outline, request: Request, step: int, position: int, word: str
) -> Sample:
    """Return a sample that is `sample` before `trajectory[step]`, and from there on holds `word` at `position`."""
    # 1. Check the fork. One that was made at a later step has not happened yet.
    origin = sample.origin
    assert origin
    fork = Fork(
        whole_number("The step", step, 0, len(sample.trajectory) - 1),
        whole_number("The position", position, 0, len(sample.tokens) - 1),
        _checked_word(system, word),
    )
    _check_controls(system, sample, outline, fork)
    before = forks_of(sample)
    undone = {other.position for other in before if other.step > fork.step}
    forks = [other for other in before if other.step <= fork.step] + [fork]
    given = [is_given and at not in undone for at, is_given in enumerate(sample.given)]
    for other in forks:
        given[whole_number("A fork's position", other.position, 0, len(given) - 1)] = True

    # 2. Put the word into the frame. After the sampler's last step, no word can stay masked.
    earlier = list(sample.trajectory[: fork.step])
    frame = sample.trajectory[fork.step]
    goes_on = fork.step < origin.steps
    if not goes_on:
        frame = Frame(0, tuple(one._replace(signal=1.0) if one.masked else one for one in frame.positions))
    frame = _with_word(frame, fork, sample.tokens, can_mend=goes_on)
    if request.framed:
        for shown_frame in earlier:
            request.framed(shown_frame, given)

    # 3. Let the sampler take the steps that are left.
    frames = [frame]
    tokens = [
        str(token) if one.word is None else one.word for one, token in zip(frame.positions, sample.tokens, strict=True)
    ]
    future = replace(
        sample, arrays=None, confidence={name: own[fork.step :][:1] for name, own in sample.confidence.items()}
    )
    if goes_on:
        settled = system.settled(frame, outline)
        typed_words = [
            word if stays else token for word, token, stays in zip(tokens, sample.tokens, settled, strict=True)
        ]
        source = as_typed(typed_words, sample.tokens, {})
        slots = blanked(source, {at for at, stays in enumerate(settled) if not stays})
        departure = Departure(frame, slots, source, given, sample.trajectory[0].t, skipped=fork.step, origin=origin)
        key = (request.seed, sample.request.get("target", 0), sample.request.get("sample", 1) - 1)
        how = system.reversal(request)
        draft = system.draft(Job(outline, key, origin.candidate), request, how, departure)._replace(steps=origin.steps)
        (attempt,) = system.write_batch(request, how, [draft], request.stepped)
        future = attempt.sample()
        tokens = future.tokens
        frames += _as_written(future.trajectory[1:], departure)

    # 4. Join the past and the future.
    return replace(
        sample,
        text=detokenize(tokens),
        tokens=tokens,
        given=given,
        goal=outline.goal,
        trajectory=earlier + frames,
        confidence={name: [*own[: fork.step], *future.confidence[name]] for name, own in sample.confidence.items()},
        arrays=future.arrays,
        request={**sample.request, "forks": [*map(str, forks)]},
        rivals=(),
        verdicts=(),
        unsteered=None,
        versus=None,
    )
