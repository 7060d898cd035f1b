"""Continuing a text with DistilGPT2 as it comes, which is an ordinary language model that writes from the left."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from softmask.core.samplers import pick
from softmask.samples.sample import Candidate
from softmask.support.errors import InputError
from softmask.support.hub import load_pretrained, local_folder
from softmask.support.passes import one_pass

NAME = "distilgpt2"
HUB_NAME = "distilbert/distilgpt2"
# It draws among this many of the likeliest pieces, at about the temperature of `english`.
_CHOICES = 20
_TEMPERATURE = 0.7
_SHOWN_CHOICES = 5
_MOST_PIECES = 30
# A long beginning is read in passes of this many pieces, so that each is soon over.
_PIECES_A_PASS = 64


class Piece(NamedTuple):
    """A word, or a part of one, that DistilGPT2 wrote."""

    text: str  # It includes any space before the piece.
    probability: float
    candidates: tuple[Candidate, ...]  # The likeliest pieces in its place.


@cache
def _opened(folder: str) -> tuple[Any, Any, torch.Tensor, torch.Tensor]:
    """Return the tokenizer, the network, and two masks over the pieces.

    The first marks those that can't stand in a line of text: a line break, the end mark, or half a character.
    The second marks those that go on with the word before them.
    """
    tokenizer = load_pretrained("AutoTokenizer", folder)
    network = load_pretrained("AutoModelForCausalLM", folder)
    texts = tokenizer.batch_decode([[piece] for piece in range(len(tokenizer))], skip_special_tokens=True)
    barred = [not (text.strip() and text.isprintable()) or "\ufffd" in text for text in texts]
    return tokenizer, network, torch.tensor(barred), torch.tensor([text[:1].isalnum() for text in texts])


def download() -> None:
    """Download DistilGPT2 and its tokenizer, unless this machine has them."""
    if not local_folder(HUB_NAME):
        load_pretrained("AutoTokenizer", HUB_NAME, progress=True)
        load_pretrained("AutoModelForCausalLM", HUB_NAME, progress=True)


def _read(network: Any, ids: Sequence[int], past: Any) -> tuple[torch.Tensor, Any]:
    """Read more pieces after the keys and values of `past`. Return the next piece's logits, and the new past."""
    forward = partial(network, use_cache=True, logits_to_keep=1, return_dict=False)
    for some in torch.tensor([ids]).split(_PIECES_A_PASS, dim=1):
        logits, past = one_pass(forward, some, past, tokens=some.numel())
    return logits[0, -1], past


@torch.inference_mode()
def continuation(beginning: str, random: np.random.Generator) -> Iterator[Piece]:
    """Yield the pieces that continue a text to the end of its sentence. Each depends only on those before it."""
    if not (folder := local_folder(HUB_NAME)):
        raise InputError(f"DistilGPT2 is not on this machine. Get it once with: softmask download-base --model {NAME}")
    tokenizer, network, barred, word_endings = _opened(folder)
    unread = [tokenizer.bos_token_id, *tokenizer.encode(beginning)][-network.config.n_positions // 2 :]
    past = None
    worded = False
    for number in range(_MOST_PIECES):
        logits, past = _read(network, unread, past)
        if number == 0 and not beginning:  # Its training texts often open with a stray full stop.
            logits[tokenizer.encode(".")] = -torch.inf
        if number == 0 and beginning[-1:].isalnum():  # The last typed word is whole.
            logits[word_endings] = -torch.inf
        chances, pieces = logits.masked_fill(barred, -torch.inf).softmax(-1).topk(_CHOICES)
        chosen = int(pick(chances ** (1 / _TEMPERATURE), torch.tensor(random.random())))
        texts = tokenizer.batch_decode(pieces[:, None])
        top = tuple(map(Candidate, map(str.strip, texts[:_SHOWN_CHOICES]), chances.tolist()))
        yield Piece(texts[chosen], float(chances[chosen]), top)
        if worded and texts[chosen].rstrip("\"')").endswith((".", "!", "?")):
            return
        unread = [int(pieces[chosen])]
        worded |= texts[chosen].strip().isalnum()
