"""A second look at a finished text: find the word that fits worst, take it back, and write it again.

A left-to-right model can't do this, since it never sees what follows a word.
Shapes are (batch, position) unless stated.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from softmask.core.samplers import pick

# From some `rows` of the batch, with their `ids` and the positions that are `masked`, to the logits at those positions:
# (masked, vocabulary).
Predict = Callable[[Tensor, Tensor, Tensor], Tensor]
# From rows and their ids to the number of the word that each piece belongs to, and to the pieces of banned words.
Inspect = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

# Every fourth piece is masked at once, so four passes read a text of any length.
PASSES = 4
# A word is taken back if its suspicion is over this many nats.
SUSPICIOUS = 2.0
# A banned word is taken back even when the looks are used up, this many times at most.
EXTRA_LOOKS = 2
_TEMPERATURE = 0.4


class Scores(NamedTuple):
    """How each piece reads with the rest in view. Both are in nats, and 0 where a position isn't read."""

    surprisal: Tensor
    entropy: Tensor


class Revision(NamedTuple):
    """The pieces of one `row` that were `taken_back` (position), and all its `ids` after they were written again."""

    row: int
    taken_back: Tensor
    ids: Tensor
    probabilities: Tensor  # (taken back, vocabulary): what each new piece was drawn from.
    banned: bool


def read(predict: Predict, rows: Tensor, ids: Tensor, free: Tensor) -> Scores:
    """Read the `free` pieces of some rows."""
    turn = (free.cumsum(-1) - 1) % PASSES
    passes = torch.arange(PASSES, device=ids.device)
    masked = free[:, None] & (turn[:, None] == passes[:, None])  # (batch, pass, position)
    row, turn_of_pass = masked.any(-1).nonzero(as_tuple=True)
    masked = masked[row, turn_of_pass]  # (passes, position)

    logs = predict(rows[row], ids[row], masked).log_softmax(-1)  # (masked, vocabulary)
    in_pass, position = masked.nonzero(as_tuple=True)
    place = (row[in_pass], position)
    surprisal = -logs.gather(-1, ids[place][:, None])[:, 0]
    probabilities = logs.exp()
    entropy = -torch.xlogy(probabilities, probabilities).sum(-1)
    zeros = logs.new_zeros(ids.shape)
    return Scores(zeros.index_put(place, surprisal), zeros.index_put(place, entropy))


def _write_again(
    predict: Predict, rows: Tensor, ids: Tensor, holes: Tensor, taboo: Tensor, uniform: Tensor
) -> tuple[Tensor, Tensor]:
    """Fill the `holes` one at a time, the surest first. A piece that is `taboo` isn't written there again.

    Return the new ids, and the probabilities (hole, vocabulary) behind them.
    """
    old = ids
    ids = ids.clone()
    masked = holes.clone()
    hole_number = holes.flatten().cumsum(0).view_as(holes) - 1
    drawn_from = []
    while len(waiting := masked.any(-1).nonzero()[:, 0]):
        logits = predict(rows[waiting], ids[waiting], masked[waiting])  # (masked, vocabulary)
        place = masked.nonzero(as_tuple=True)
        logits = logits.scatter_add(-1, old[place][:, None], torch.where(taboo[place], -torch.inf, 0.0)[:, None])
        probabilities = logits.softmax(-1)

        # Each row writes the piece that it is surest of.
        sureness = probabilities.new_full(masked.shape, -1).index_put(place, probabilities.amax(-1))
        is_surest = place[1] == sureness.argmax(-1)[place[0]]
        chosen = (place[0][is_surest], place[1][is_surest])
        ids[chosen] = pick((logits[is_surest] / _TEMPERATURE).softmax(-1), uniform[chosen])
        masked[chosen] = False
        drawn_from.append((hole_number[chosen], probabilities[is_surest]))
    numbers, probabilities = map(torch.cat, zip(*drawn_from, strict=True))
    return ids, probabilities[numbers.argsort()]


def second_look(
    predict: Predict, inspect: Inspect, ids: Tensor, free: Tensor, looks: int, uniform: Tensor
) -> Iterator[Revision]:
    """Look at the `free` pieces up to `looks` times, and yield each change that is kept.

    A piece's suspicion is its surprisal less the entropy at its place, which spares one of many good choices.
    `uniform` (batch, position, looks + EXTRA_LOOKS) has the random numbers.
    """
    rows = torch.arange(len(ids), device=ids.device)
    zeros = torch.zeros_like(ids, dtype=torch.float)
    surprisal, entropy = read(predict, rows, ids, free) if looks else (zeros, zeros)
    tried = torch.zeros_like(free)

    for look in range(looks + EXTRA_LOOKS):
        # 1. Find the worst word of each row. A banned one comes before any other.
        word, banned = inspect(rows, ids)
        suspicion = (surprisal - entropy).masked_fill(tried | ~free | (look >= looks), 0)
        suspicion = suspicion.masked_fill(banned & free, torch.inf)
        highest, worst = suspicion.max(-1, keepdim=True)  # (batch, 1) each
        holes = free & (word == word.gather(-1, worst))

        # 2. A row without a suspect is finished.
        going_on = (highest[:, 0] > SUSPICIOUS).nonzero()[:, 0]
        if not len(going_on):
            return
        everything = (rows, ids, free, uniform, surprisal, entropy, tried, holes, banned)
        rows, ids, free, uniform, surprisal, entropy, tried, holes, banned = (part[going_on] for part in everything)
        was_banned = (banned & holes).any(-1)

        # 3. Mask the word, and draw it again.
        new, probabilities = _write_again(predict, rows, ids, holes, banned, uniform[..., look])

        # 4. Keep the change if the whole text now reads better.
        changed = (new != ids).any(-1)
        after = Scores(surprisal, entropy)
        if looks and changed.any():
            after = read(predict, rows, new, free & changed[:, None])
        is_better = changed & (after.surprisal.sum(-1) < surprisal.sum(-1))
        keep = (is_better | was_banned)[:, None]
        ids = torch.where(keep, new, ids)
        surprisal = torch.where(keep, after.surprisal, surprisal)
        entropy = torch.where(keep, after.entropy, entropy)
        tried = tried | holes

        by_row = probabilities.split(holes.sum(-1).tolist())
        for number in keep[:, 0].nonzero()[:, 0].tolist():
            yield Revision(int(rows[number]), holes[number], ids[number], by_row[number], bool(was_banned[number]))
