"""Why a run wrote a word: which of the words that showed made it likely, and what else added to its score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from softmask.controls.control import Reader
from softmask.samples.sample import Sample
from softmask.support.errors import InputError, shown, whole_number

# Hiding a word takes a pass over the text. So that an answer takes about as long as a run, the passes read about this
# many tokens in all, and in a long text only the nearest words are hidden.
_TOKENS = 500
_FEWEST_HIDDEN = 6


class Influence(NamedTuple):
    """One word that showed. Hiding it lowers ln p of the explained word by `nats`, or raises it if that is negative."""

    position: int
    word: str
    nats: float


@dataclass(frozen=True)
class Why:
    """Why a `word` was written at a `position`."""

    word: str
    position: int
    step: int  # The frame in which it appeared.
    context: tuple[str | None, ...]  # The words that showed just before, with None for each mask.
    probability: float  # What the denoiser alone gives the word in that context, under hard masks.
    influences: tuple[Influence, ...]  # The strongest first. In a long text, only the nearest words have one.
    added: Mapping[str, float]  # What steering, guidance and each correction added to its score, in nats.


def explain(reader: Reader, sample: Sample, position: int, step: int | None) -> Why:
    """Explain the word that shows at `position` in `trajectory[step]`, by hiding each word of its context in turn."""
    frames = sample.trajectory
    position = whole_number("The position", position, 0, len(sample.tokens) - 1)
    step = len(frames) - 1 if step is None else whole_number("The step", step, 0, len(frames) - 1)
    word = frames[step].tokens[position]
    if word is None:
        raise InputError(f"At step {step}, position {position} is still masked. Ask about a later step.")

    # 1. Go back to the step at which the word appeared.
    asked = frames[step].positions[position]
    while step and frames[step - 1].tokens[position] == word:
        step -= 1
    if step == 0 or asked.confidence is None:
        raise InputError(f"The model didn't choose {shown(str(word))}: it was given. Ask about a word that it wrote.")
    context = frames[step - 1].tokens
    context[position] = None

    # 2. Ask for its probability in that context, and again with each other word hidden.
    showing = [at for at, other in enumerate(context) if other is not None]
    nearest = sorted(showing, key=lambda at: abs(at - position))[: max(_FEWEST_HIDDEN, _TOKENS // len(context))]
    without = [[None if at == hidden else other for at, other in enumerate(context)] for hidden in nearest]
    whole, *logs = reader.logs([context, *without], [word])[:, position, 0].tolist()

    influences = [Influence(at, str(context[at]), whole - log) for at, log in zip(nearest, logs, strict=True)]
    influences.sort(key=lambda influence: -abs(influence.nats))
    added = dict(frames[step].positions[position].added)
    return Why(word, position, step, tuple(context), math.exp(whole), tuple(influences), added)
