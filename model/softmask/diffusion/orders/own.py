"""A user's function as an order."""

from collections.abc import Callable

import torch
from torch import Tensor

from softmask.base.errors import InputError, shown
from softmask.diffusion.orders.order import Order, Words
from softmask.text.importance import ranks


def own_order(function: Callable[[Words], object]) -> Order:
    """It may return a tensor, an array or lists, on any scale: only the ranks count."""
    label = f"function {getattr(function, '__name__', type(function).__name__)}"

    def priority(words: Words) -> Tensor:
        answer = function(words)
        wanted = f"The order's {label} must return a number for each position, {tuple(words.ids.shape)} in all"
        try:
            scores = torch.as_tensor(answer, dtype=torch.float, device=words.ids.device)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{wanted}, not {shown(answer)}.") from error
        if scores.shape != words.ids.shape:
            raise InputError(f"{wanted}, not {tuple(scores.shape)}.")
        if (scores.isnan() & words.valid).any():
            raise InputError(f"{wanted}, and one was NaN.")
        return -ranks(scores.nan_to_num(), words.valid).float()

    return Order(label, "what a user's function says", priority, random=True)
