"""A pretrained base splits "can't" as can|'t, and our tokens as ca|n't. Left alone, it writes can|n't."""

import torch
from torch import Tensor
from torch.nn import functional

from softmask.base.devices import send
from softmask.text.vocabulary import Vocabulary

# The words that n't can follow. Those of `_STEMS` are no words without it.
_STEMS = "ca wo ai sha"
_HOSTS = _STEMS + " do does did is are was were has have had could would should might must need"
_PENALTY = 20


def _flags(vocabulary: Vocabulary, listed: str, device: torch.device) -> Tensor:
    flags = torch.zeros(len(vocabulary), dtype=torch.bool)
    flags[vocabulary.encode(word for word in f"{listed} {listed.title()}".split() if word in vocabulary)] = True
    return send(flags, device)


def keep_contractions(logits: Tensor, held: Tensor, shows: Tensor, vocabulary: Vocabulary) -> Tensor:
    """Lower each word that would make a broken contraction with a neighbour that `shows`, or with the text's end."""
    if "n't" not in vocabulary:
        return logits
    negation, hosts, stems = (_flags(vocabulary, listed, logits.device) for listed in ("n't", _HOSTS, _STEMS))
    words, shown = functional.pad(held, (1, 1)), functional.pad(shows, (1, 1), value=True)
    left, right, left_shows, right_shows = words[:, :-2], words[:, 2:], shown[:, :-2], shown[:, 2:]
    # Each rule says where it holds, and which words it lowers there.
    places, lowered = zip(
        (left_shows & ~hosts[left], negation),
        (left_shows & stems[left], ~negation),
        (right_shows & negation[right], ~hosts),
        (right_shows & ~negation[right], stems),
        strict=True,
    )
    rules = torch.stack(places, -1).flatten(0, 1).float(), torch.stack(lowered).float()
    return logits.flatten(0, 1).addmm(*rules, alpha=-_PENALTY).view_as(logits)
