"""DistilGPT2 as it comes: an ordinary language model, which writes from the left."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from softmask.base.errors import InputError
from softmask.base.hub import load_pretrained, local_folder
from softmask.base.randomness import draw
from softmask.samples.sample import Candidate

NAME, HUB_NAME = "distilgpt2", "distilbert/distilgpt2"
# It draws among this many of the likeliest pieces, at about the temperature of `english`.
_CHOICES, _TEMPERATURE = 20, 0.7
_MOST_PIECES = 30


class Piece(NamedTuple):
    """A word or a part of one, with any space before it."""

    text: str
    probability: float
    candidates: tuple[Candidate, ...]


@cache
def _opened(folder: str) -> tuple[Any, Any, torch.Tensor]:
    """With the pieces that can't stand in a line of text: a line break, the end mark, or half a character."""
    tokenizer, network = (load_pretrained(kind, folder) for kind in ("AutoTokenizer", "AutoModelForCausalLM"))
    texts = tokenizer.batch_decode([[piece] for piece in range(len(tokenizer))], skip_special_tokens=True)
    barred = [not (text.strip() and text.isprintable()) or "\ufffd" in text for text in texts]
    return tokenizer, network, torch.tensor(barred)


def download() -> None:
    for kind in () if local_folder(HUB_NAME) else ("AutoTokenizer", "AutoModelForCausalLM"):
        load_pretrained(kind, HUB_NAME, progress=True)


@torch.inference_mode()
def continuation(beginning: str, random: np.random.Generator) -> Iterator[Piece]:
    """To the end of the sentence. Each piece depends on those before it, and on nothing after it."""
    if not (folder := local_folder(HUB_NAME)):
        raise InputError(f"DistilGPT2 is not on this machine. Get it once with: softmask download-base --model {NAME}")
    tokenizer, network, barred = _opened(folder)
    ids, worded = [tokenizer.bos_token_id, *tokenizer.encode(beginning)][-network.config.n_positions // 2 :], False
    for _ in range(_MOST_PIECES):
        logits = network(torch.tensor([ids]), logits_to_keep=1).logits[0, -1]
        logits[tokenizer.encode(".")] -= 1e4 * (len(ids) == 1)  # Its training texts often open with a stray one.
        chances, pieces = logits.masked_fill(barred, -torch.inf).softmax(-1).topk(_CHOICES)
        chosen = int(draw(chances ** (1 / _TEMPERATURE), torch.tensor(random.random())))
        texts = tokenizer.batch_decode(pieces[:, None])
        top = tuple(map(Candidate, map(str.strip, texts[:5]), chances.tolist()))
        yield Piece(texts[chosen], float(chances[chosen]), top)
        if worded and texts[chosen].rstrip("\"')").endswith((".", "!", "?")):
            return
        ids.append(int(pieces[chosen]))
        worded |= texts[chosen].strip().isalnum()
