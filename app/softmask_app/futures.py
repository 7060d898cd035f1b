"""Two futures of one request: a run that the visitor changed, beside the run from before the change.

The changed run keeps the earlier one as its `versus`, so that every file holds both. A change is a fork, or a
forbidden word.
"""

from dataclasses import replace
from difflib import SequenceMatcher

from softmask import Fork, Frame, Sample, detokenize, forks_of

# A forbidden word has a clear successor only where at most this many words around it changed with it.
_NEAR = 4


def beside(changed: Sample, earlier: Sample) -> Sample:
    """Return the changed run with the earlier one beside it, and with no third run."""
    return replace(changed, unsteered=None, versus=replace(earlier, unsteered=None, versus=None))


def avoided(sample: Sample) -> list[str]:
    """Return the words that a run was not to write, as its request lists them."""
    words = sample.request.get("avoid")
    return [*map(str, words)] if isinstance(words, list) else []


def earlier_future(sample: Sample) -> Sample | None:
    """Return the run from before the visitor's change, unless the sample stands alone or beside another system."""
    other = sample.versus
    if not other or any(other.request.get(name) != sample.request.get(name) for name in ("model", "noise")):
        return None
    is_changed = avoided(other) != avoided(sample) or forks_of(other) != forks_of(sample)
    return other if is_changed else None


def _newly_avoided(sample: Sample, earlier: Sample) -> list[str]:
    """Return the words that the change forbade, without the quotes that a mark has in a list."""
    new = (word for word in avoided(sample) if word not in avoided(earlier))
    return [word if word.isalnum() else word[1:-1] for word in new]


def last_fork(sample: Sample) -> Fork | None:
    forks = forks_of(sample)
    return forks[-1] if forks else None


def fork_title(sample: Sample) -> str:
    """Return the words that the visitor put into a run, each with its time. A run without a fork has none."""
    times = {step: frame.t for step, frame in enumerate(sample.trajectory)}
    return ", then ".join(f"“{fork.word}” at t = {times.get(fork.step, 0)}" for fork in forks_of(sample))


def titles(sample: Sample, earlier: Sample) -> tuple[str, str]:
    """Return the titles of the changed run and of the earlier one."""
    before = f"Before: {fork_title(earlier)}" if forks_of(earlier) else "Before your change"
    if forbidden := _newly_avoided(sample, earlier):
        return f"With “{', '.join(forbidden)}” forbidden", before
    return f"Your fork: {fork_title(sample)}", before


def _edits(before: Sample, after: Sample) -> list[tuple[range, range]]:
    """Return each stretch of positions in which two finished texts differ, in the first and in the second."""
    matcher = SequenceMatcher(None, before.tokens, after.tokens, autojunk=False)
    return [(range(*ends[:2]), range(*ends[2:])) for kind, *ends in matcher.get_opcodes() if kind != "equal"]


def _unlike(frame: Frame, other: Frame, finished: list[str]) -> list[int]:
    """Return the positions that show another word than the `other` frame does, or than its run will under a mask."""
    triples = enumerate(zip(frame.tokens, other.tokens, finished, strict=True))
    return [at for at, (own, theirs, last) in triples if own is not None and own != (theirs or last)]


def differing(run: Sample, other: Sample) -> dict[int, list[int]]:
    """Return, for the time of each of a run's frames, the positions whose words the `other` future doesn't have.

    The futures of a fork share their positions. With a forbidden word the text can shift, so it is aligned first.
    """
    frames = list(run.trajectory)
    if avoided(run) == avoided(other) and len(run.tokens) == len(other.tokens):
        others = {frame.t: frame for frame in other.trajectory}
        last = other.trajectory[-1]
        return {frame.t: _unlike(frame, others.get(frame.t, last), other.tokens) for frame in frames}
    changed = [at for _, own in _edits(other, run) for at in own]
    return {frame.t: [at for at in changed if frame.positions[at].word == run.tokens[at]] for frame in frames}


def _successor(word: str, earlier: Sample, sample: Sample) -> str:
    """Say what stands where a forbidden word stood."""
    if word.casefold() not in map(str.casefold, earlier.tokens):
        effect = "changed nothing" if sample.tokens == earlier.tokens else "still changed the outcome"
        return f"“{word}” was not in the finished text, and forbidding it {effect}."
    for old, new in _edits(earlier, sample):
        was = [earlier.tokens[at] for at in old]
        if word.casefold() not in map(str.casefold, was) or max(len(old), len(new)) > 1 + _NEAR:
            continue
        if not new:
            return f"The model left out “{detokenize(was).strip()}”."
        written = detokenize([sample.tokens[at] for at in new]).strip()
        return f"In place of “{detokenize(was).strip()}”, the model wrote “{written}”."
    return f"Without “{word}” the text went another way, so no one word took its place."


def outcome(sample: Sample) -> str:
    """Say what the visitor's change did, if the sample has an earlier future."""
    earlier = earlier_future(sample)
    if not earlier:
        return ""
    if forbidden := _newly_avoided(sample, earlier):
        anew = " A forbidden word starts the run again, so it has none of your forks." if forks_of(earlier) else ""
        return f"{_successor(forbidden[0], earlier, sample)} Both runs had the same request and seed.{anew}"

    fork = last_fork(sample)
    pairs = enumerate(zip(sample.tokens, earlier.tokens, strict=False))
    others = [at for at, (new, old) in pairs if fork and at != fork.position and new != old]
    if not fork or not others:
        return "The run went on with the same noise, and no other word changed. An earlier fork leaves more open."
    left = sum(at < fork.position for at in others)
    changed = f"{len(others)} other word{'s' * (len(others) > 1)} changed with yours"
    if not left:
        return f"The run went on with the same noise, and {changed}."
    return (
        f"The run went on with the same noise, and {changed}, {left} of them earlier in the text. "
        "A model that writes from the left, as GPT does, could change only later words."
    )
