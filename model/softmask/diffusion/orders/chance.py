"""A random order (Table 4). A position keeps its number for the whole run."""

from softmask.diffusion.orders.order import Order

RANDOM = Order("Random", "a random number", lambda words: words.uniform, random=True)
