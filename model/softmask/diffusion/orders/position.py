"""The order of GPT, on a network that still sees both ways."""

from softmask.diffusion.orders.order import Order

LEFT_TO_RIGHT = Order("Left to right", "the distance from the start", lambda words: words.valid.cumsum(-1).float())
