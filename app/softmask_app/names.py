"""What the models, the noises, the orders and the left-to-right systems are called, for people."""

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


def orders() -> dict[str, str]:
    """Return the label of each order, by its name."""
    return {name: order.label for name, order in ORDERS.items()}
