"""What the models, the noises, the orders and the left-to-right systems are called, for people."""

import re

from softmask import ORDERS

NOISES = {"gaussian": "Gaussian", "soft-mask": "Soft-mask"}
MODELS = {
    "english": "Everyday English",
    "soft-mask": "Restaurants",
    "gaussian": "Restaurants, with Gaussian noise",
    "diffusion-lm": "Restaurants, as Diffusion-LM",
    "soft-mask-bert": "Restaurants, from BERT",
}
SYSTEMS = {
    "fudge": "A transformer, steered word by word",
    "pplm": "A transformer, steered by gradients",
    "lstm-seq2seq": "An LSTM that reads the content first",
    "csm-rnn": "An RNN given a summary of the content",
    "ngram-additive": "An n-gram network with the content added",
    "ngram-multiplicative": "An n-gram network gated by the content",
}


def title_of(name: str) -> str:
    """Return what the page calls a model. A user's own keeps its name."""
    return (MODELS | SYSTEMS).get(name, name)


def with_titles(error: str) -> str:
    """Return an error of the library with the page's names for the model that it opens on and the one that it advises.

    The library quotes whatever the user typed, so those two places never hold a user's words.
    """
    names = "|".join(MODELS | SYSTEMS)
    opening = rf"^(?:{names})(?= )"
    advised = rf"(?:(?<=[Uu]se )|(?<=such as )|(?<=The model ))(?:{names})(?=[.,]| for that| takes)(?=[^'\"]*$)"
    return re.sub(f"{opening}|{advised}", lambda name: f"“{title_of(name[0])}”", error)


def orders() -> dict[str, str]:
    """Return the label of each order, by its name."""
    return {name: order.label for name, order in ORDERS.items()}
