"""A user's own functions within a run: an order, a guidance and a reward. Whatever they return is checked."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from softmask.core.importance import ranks
from softmask.core.orders import Order, Words
from softmask.support.errors import InputError, shown


class FunctionError(InputError):
    """A user's function failed. The run that called it adds the step to the message."""

    def during(self, moment: str) -> InputError:
        """Return the same error, with a message that says when it happened, such as "at step 3"."""
        return InputError(f"{moment[0].upper()}{moment[1:]}, {self}")


def name_of(function: Callable[..., object]) -> str:
    """Return how a function is named in a sample's request, and in messages."""
    return f"function {getattr(function, '__name__', type(function).__name__)}"


def call(argument: str, function: Callable[[Any], object], value: object) -> object:
    """Call the function that was given as the keyword `argument`, and report whatever it raises."""
    try:
        return function(value)
    except Exception as error:
        raise FunctionError(f"the {name_of(function)} given as {argument}= raised {shown(error, 200)}.") from error


def numbers_from(argument: str, function: Callable[[Any], object], value: object, wanted: str) -> Tensor:
    """Call a function, and return its answer as a tensor. It may be a tensor, an array, lists or one number."""
    answer = call(argument, function, value)
    try:
        return torch.as_tensor(answer, dtype=torch.float).detach()
    except (TypeError, ValueError, RuntimeError) as error:
        raise wrong_answer(argument, function, wanted, f"not {shown(answer)}") from error


def wrong_answer(argument: str, function: Callable[..., object], wanted: str, fault: str) -> FunctionError:
    """Return the error for a function that should have returned what is `wanted`."""
    return FunctionError(f"the {name_of(function)} given as {argument}= must return {wanted}, {fault}.")


def own_order(function: Callable[[Words], object]) -> Order:
    """Return a function from `Words` to priorities as an order. Only the ranks of its numbers count."""

    def priority(words: Words) -> Tensor:
        wanted = f"a number for each position, {tuple(words.ids.shape)} in all"
        scores = numbers_from("order", function, words, wanted).to(words.ids.device)
        if scores.shape != words.ids.shape:
            raise wrong_answer("order", function, wanted, f"not {tuple(scores.shape)}")
        if (scores.isnan() & words.valid).any():
            raise wrong_answer("order", function, wanted, "and one was NaN")
        return -ranks(scores.nan_to_num(), words.valid).float()

    return Order(name_of(function), "what a user's function says", priority, random=True)


def guided_by(function: Callable[[Words], object], words: Words, logits: Tensor, free: Tensor) -> Tensor:
    """Return `logits` (batch, position, vocabulary) plus what a user's guidance adds at the `free` positions."""
    wanted = f"numbers that broadcast to (sentence, position, vocabulary) = {tuple(logits.shape)}"
    added = numbers_from("guidance", function, words, wanted).to(logits.device)
    try:
        added = added.expand_as(logits)
    except RuntimeError as error:
        raise wrong_answer("guidance", function, wanted, f"not {tuple(added.shape)}") from error

    guided = torch.where(free[..., None], logits + added, logits)
    highest = guided.amax(-1)  # It is NaN if any logit is.
    if highest.isnan().any() or highest.isposinf().any():
        raise wrong_answer("guidance", function, wanted, "and one was NaN or +inf")
    if highest.isneginf().any():
        raise wrong_answer("guidance", function, wanted, "and its −inf left no word to write")
    return guided


def reward_of(function: Callable[[str], object], text: str) -> float:
    """Return a user's reward for a candidate's text."""
    answer = numbers_from("reward", function, text, "one number")
    if answer.numel() != 1:
        raise wrong_answer("reward", function, "one number", f"not {answer.numel()}")
    if not math.isfinite(reward := answer.item()):
        raise wrong_answer("reward", function, "one finite number", f"not {'NaN' if math.isnan(reward) else reward}")
    return reward
