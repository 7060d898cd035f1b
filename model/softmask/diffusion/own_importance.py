"""A user's own measure of importance, in the place of Eq. 8: a function from a sentence's words to their scores."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from softmask.core.orders import Order, Words
from softmask.diffusion.functions import name_of, numbers_from, wrong_answer
from softmask.support.errors import InputError, shown

# The word with the highest score is masked first, and so is written last.
Measure = Callable[[list[str]], object]
# What a measure is given in the place of a word that a small model doesn't know.
UNKNOWN_WORD = "<unk>"


def checked_measure(measure: object) -> Measure:
    """Return `measure` if it is a function."""
    if not callable(measure):
        raise InputError(f"importance must be a function from a list of words to their scores, not {shown(measure)}.")
    return measure


def stored_name(measure: Measure) -> str:
    """Return the name that a folder keeps of a measure, in the form module:function."""
    named = measure if hasattr(measure, "__name__") else type(measure)
    return f"{named.__module__}:{named.__name__}"


def scores_of(measure: Measure, tokens: list[str]) -> Tensor:
    """Return the scores (position) of one sentence's words, checked."""
    wanted = f"a finite number for each of the {len(tokens)} words"
    scores = numbers_from("importance", measure, [str(token) or UNKNOWN_WORD for token in tokens], wanted)
    if scores.shape != (len(tokens),):
        raise wrong_answer("importance", measure, wanted, f"not the shape {tuple(scores.shape)}")
    if not scores.isfinite().all():
        raise wrong_answer("importance", measure, wanted, "and one was NaN or infinite")
    return scores.cpu()


def order_by(measure: Measure) -> Order:
    """Return the order whose priorities are a measure's scores."""

    def priority(words: Words) -> Tensor:
        scores = torch.zeros(words.ids.shape)
        for row, (tokens, valid) in enumerate(zip(words.tokens, words.valid.tolist(), strict=True)):
            places = [at for at, counts in enumerate(valid) if counts]
            scores[row, places] = scores_of(measure, [tokens[at] for at in places])
        return scores.to(words.ids.device)

    return Order(name_of(measure), "what a user's function says", priority)


def mean_scores(measure: Measure, words: tuple[str, ...], texts: Iterable[list[int]]) -> Tensor:
    """Return each word's mean score (vocabulary) in some `texts`, whose ids are indices into `words`."""
    sums = torch.zeros(len(words), dtype=torch.float64)
    counts = torch.zeros_like(sums)
    for text in texts:
        scores = scores_of(measure, [words[word] for word in text]).double()
        sums.index_add_(0, torch.tensor(text), scores)
        counts.index_add_(0, torch.tensor(text), torch.ones_like(scores))
    # A word that was never seen is as important as the average one.
    return torch.where(counts > 0, sums / counts, sums.sum() / counts.sum()).float()
