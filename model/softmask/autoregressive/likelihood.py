"""How well a left-to-right system predicts texts: its training loss, and its perplexity."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from softmask.autoregressive.records import Record
from softmask.autoregressive.systems import LeftToRight
from softmask.base.devices import send


def surprisals(network: LeftToRight, texts: Sequence[Sequence[str]], records: Sequence[Record]) -> Tensor:
    """The nats of all texts and their ends, given their records."""
    coder, writer = network.records, network.writer
    rows = [torch.tensor([coder.end, *coder.ids(*pair), coder.end]) for pair in zip(texts, records, strict=True)]
    ids = send(pad_sequence(rows, True, -1), network.device)
    state = writer.begin(coder.encode(records, network.design.reverse, network.device))
    logs: Tensor = writer(ids[:, :-1].clamp_min(0), state)[0]
    wanted = ids[:, 1:]
    return -(logs.gather(-1, wanted.clamp_min(0)[..., None])[..., 0] * (wanted >= 0)).sum()
