"""How surprising each word of a text is with the rest in view, and which words the model would rather see there."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from softmask.diffusion.alphabet import Alphabet
from softmask.diffusion.hard_masks import logs_of, logs_under_masks
from softmask.diffusion.model import Diffusion
from softmask.diffusion.pieces.alphabet import PieceAlphabet
from softmask.diffusion.pieces.spelling import Sort
from softmask.diffusion.recording import TOP
from softmask.samples.sample import Candidate, ranked
from softmask.text.bans import Bans
from softmask.text.tokens import Token, as_token, lookup_form

# The passes over a text read about this many tokens in all. So in a long text, far-apart words share a pass.
_TOKENS = 900
_FEWEST_PASSES = 6
# Replacements are looked for among this many of the likeliest ids.
_LOOKED_AT = 100
# A banned phrase is looked for within this many words on either side of a replacement.
_REACH = 3
# A word is doubted if its surprisal is this many nats over the entropy. That is more than the second look allows its
# own words, since people choose less typical ones.
_DOUBTFUL = 3.0


class Surprisal(NamedTuple):
    """How one word reads with the rest of its text in view."""

    word: Token  # As it was typed, with its spacing.
    nats: float  # −ln p of the word.
    entropy: float  # The surprisal that the model expected there, in nats. It is high where many words would do.
    doubted: bool  # Whether `nats` is so far above `entropy` that the word may well be a slip.
    replacements: tuple[Candidate, ...]  # The likeliest other words, each with its probability.


class _Reading(NamedTuple):
    """What the model predicts under one mask."""

    nats: float
    entropy: float
    likeliest: list[tuple[int, float]]  # Ids, each with its probability.


def _spelled_out(alphabet: Alphabet, tokens: Sequence[str]) -> tuple[list[int], list[range]]:
    """Return a text's ids, and the positions of each word among them. Two words share a piece such as '."'."""
    plan = alphabet.lay_out(tokens)
    if not isinstance(alphabet, PieceAlphabet):
        return plan.ids, [range(at, at + 1) for at in range(len(tokens))]
    ids = plan.ids[1:-1]
    firsts = [position.place - 1 for position in plan.positions]
    spans: list[range] = []
    for first, following in pairwise([*firsts, len(ids)]):
        stop = max(following, first + 1)
        taken = spans[-1].stop if spans else 0  # In "don't", the piece " don" counts for "do" alone.
        spans.append(range(min(max(first, taken), stop - 1), stop))
    return ids, spans


def _reading(model: Diffusion, logs: Tensor, true: int) -> _Reading:
    """Sum up the prediction `logs` (vocabulary) at a mask that hides the id `true`."""
    probabilities = logs.exp()
    top = probabilities.topk(min(_LOOKED_AT, len(logs)))
    return _Reading(
        nats=-float(logs_of(model, logs[None], [true])),
        entropy=-float(torch.xlogy(probabilities, probabilities).sum()),
        likeliest=list(zip(top.indices.tolist(), top.values.tolist(), strict=True)),
    )


def _read(
    model: Diffusion, ids: Sequence[int], spans: Sequence[range], passes: int, as_one_mask: bool
) -> dict[range, _Reading]:
    """Hide each of `spans`, and read its first position. It has a mask for each position, or is `as_one_mask`."""
    groups = [spans[turn::passes] for turn in range(min(passes, len(spans)))]
    rows = []
    masks = []
    for group in groups:
        firsts = {span.start for span in group}
        hidden = {at for span in group for at in span}
        kept = [at for at in range(len(ids)) if not as_one_mask or at in firsts or at not in hidden]
        rows.append([None if at in hidden else ids[at] for at in kept])
        masks.append([at for at in kept if at in hidden])

    readings = {}
    for group, masked, logs in zip(groups, masks, logs_under_masks(model, rows), strict=True):
        for span in group:
            readings[span] = _reading(model, logs[masked.index(span.start)], ids[span.start])
    return readings


def _whole_word(alphabet: Alphabet, candidate: int, own: int, following: str) -> str | None:
    """Return the word that the id `candidate` would put in the place of `own`, or None if it is no whole word."""
    word = alphabet.vocabulary.words[candidate]
    if not isinstance(alphabet, PieceAlphabet):
        return word or None
    is_of = alphabet.spelling.is_of
    if following == "n't":  # The piece " didn" holds the word "did".
        return word[:-1] if is_of(candidate, Sort.WORD | Sort.BARE) and not is_of(candidate, Sort.NO_HOST) else None
    if is_of(candidate, Sort.STEM | Sort.SEVERAL):
        return None
    if is_of(candidate, Sort.BARE):  # Such letters are a word only where no space is needed, as after a quotation mark.
        return word if is_of(own, Sort.BARE) and word in alphabet.whole_words else None
    return word if is_of(candidate, Sort.WORD | Sort.MARK | Sort.CLITIC) else None


def _is_banned(word: str, at: int, forms: Sequence[str], bans: Bans) -> bool:
    """Tell whether a word in the place of `forms[at]` would be banned, alone or as a part of a phrase."""
    before = " ".join([*forms[max(0, at - _REACH) : at], ""])
    text = " ".join([before + word, *forms[at + 1 : at + 1 + _REACH]])
    return word in bans or any(len(before) in found for found in bans.found_in(text))


@torch.inference_mode()
def surprisals(model: Diffusion, tokens: Sequence[str], bans: Bans) -> list[Surprisal]:
    """Read each word of a text under a hard mask. No replacement is one of the `bans`."""
    forms = [*map(lookup_form, tokens)]
    ids, spans = _spelled_out(model.alphabet, tokens)
    passes = max(_FEWEST_PASSES, _TOKENS // len(ids))

    # 1. Read each piece with the rest of its word hidden, so that the pieces' surprisals add up to the word's.
    rests = list(dict.fromkeys(range(at, span.stop) for span in spans for at in span))
    readings = _read(model, ids, rests, passes, as_one_mask=False)

    # 2. A replacement is one piece, so a word of several is read once more under a single mask.
    long_words = [span for span in spans if len(span) > 1]
    shortened = _read(model, ids, long_words, passes // 2, as_one_mask=True) if long_words else {}

    def replacements(at: int, span: range) -> Iterator[Candidate]:
        following = "".join(forms[at + 1 : at + 2])
        for candidate, probability in shortened.get(span, readings[span]).likeliest:
            word = _whole_word(model.alphabet, candidate, ids[span.start], following)
            is_other = word != forms[at] and [candidate] != ids[span.start : span.stop]
            if word and is_other and not _is_banned(word, at, forms, bans):
                yield Candidate(word, probability)

    # 3. Gather the pieces by word.
    found = []
    for at, (token, span) in enumerate(zip(tokens, spans, strict=True)):
        own = [readings[range(start, span.stop)] for start in span]
        nats = math.fsum(reading.nats for reading in own)
        entropy = math.fsum(reading.entropy for reading in own)
        others = ranked(islice(replacements(at, span), TOP))
        found.append(Surprisal(as_token(token), nats, entropy, nats - entropy > _DOUBTFUL, others))
    return found
