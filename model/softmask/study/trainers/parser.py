"""Training a small benepar chart parser with a head for tags, from files of labels: `softmask train-parser`."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from softmask.runtime.folders.paths import without_paths
from softmask.support.devices import seeded, without_denormals
from softmask.support.errors import InputError, shown
from softmask.support.hub import load_pretrained
from softmask.support.progress import Report, ignore, news
from softmask.syntax.analyser import Analysis
from softmask.syntax.chart import CHAIN, Sentence, build_network, write_parser
from softmask.syntax.labels import TAGS
from softmask.text.tokens import MAX_TOKENS, lookup_form, sentences
from softmask.training.batches import ExampleBatches
from softmask.training.fit import fit
from softmask.training.folder_lock import alone_in_folder
from softmask.training.labelling import held_out, read_labels
from softmask.training.optimizer import ADAM_BETAS
from softmask.training.run_options import run_options
from softmask.training.trainer import Trainer

DEFAULT_STEPS = 4000
_BATCH_TOKENS = 700
_RATE = 0.002
_ENCODER_RATE = 0.0005
_WEIGHT_DECAY = 0.01
# Most spans are no phrase, so every label starts from this logit.
_UNLIKELY = -6.0
# PyTorch's cross-entropy skips a target with this value.
_IGNORED = -100
_DROPOUTS = ("char_lstm_input", "morpho_emb", "relu", "residual", "attention")
_ARCHITECTURE = {
    "use_chars_lstm": True,
    "use_pretrained": False,
    "use_encoder": True,
    "predict_tags": True,
    "force_root_constituent": True,
    "encoder_max_len": MAX_TOKENS + 2,
    "d_char_emb": 32,
    "d_model": 256,
    "num_layers": 3,
    "num_heads": 8,
    "d_kv": 32,
    "d_ff": 512,
    "d_label_hidden": 96,
    "d_tag_hidden": 96,
    "tag_loss_scale": 1.0,
    **{f"{place}_dropout": 0.0 for place in _DROPOUTS},
}
# benepar's marks for an unknown character and for the ends of words and sentences.
_MARKS = "\0\1\2\3\4"


def _architecture(encoder: str | None) -> dict[str, Any]:
    """Return benepar's settings for a parser that reads letters, or one that reads through a pretrained `encoder`."""
    if encoder is None:
        return _ARCHITECTURE
    if load_pretrained("AutoModel", encoder).config.model_type != "bert":
        raise InputError(f"{shown(encoder, 200)} is no BERT. Choose another --encoder, or none.")
    return _ARCHITECTURE | {"use_chars_lstm": False, "use_pretrained": True, "pretrained_model": encoder}


def _optimizers(network: Any) -> list[torch.optim.Optimizer]:
    """Return the parser's optimisers. Its pretrained weights, if it has any, move more slowly than the others."""
    by_rate: dict[float, list[Tensor]] = {_RATE: [], _ENCODER_RATE: []}
    for name, weights in network.named_parameters():
        by_rate[_ENCODER_RATE if name.startswith("pretrained_model.") else _RATE].append(weights)
    adam = partial(torch.optim.AdamW, betas=ADAM_BETAS, weight_decay=_WEIGHT_DECAY, fused=True)
    return [adam(some, rate) for rate, some in by_rate.items() if some]


def _sentences(texts: Sequence[Analysis]) -> list[Analysis]:
    """Split labelled texts into their sentences. One that the labelling parser gave up on is left out."""
    found = []
    for text in texts:
        start = 0
        for tokens in sentences(text.tokens):
            stop = start + len(tokens)
            found.append(Analysis([*map(lookup_form, tokens)], text.tags[start:stop], text.tree.part(start + 1, stop)))
            start = stop
    return [sentence for sentence in found if sentence.tree.spans]


def _chains(sentence: Analysis) -> dict[tuple[int, int], str]:
    """Return benepar's label for each span that has phrases, by its first and last position from 0."""
    chains: dict[tuple[int, int], list[str]] = {}
    for first, last, label in sentence.tree.spans:
        chains.setdefault((first - 1, last - 1), []).append(label)
    return {place: CHAIN.join(labels) for place, labels in chains.items()}


def _loss(network: Any, batch: Sequence[Analysis], generator: torch.Generator) -> Tensor:
    """Return the cross-entropy of every span's label and every tag, in nats a token.

    benepar's own margin loss would need a slow search at each step.
    """
    # 1. Fill in the truth. Label 0 is no phrase, and a span that ends before it begins is ignored.
    length = len(batch[0].tokens)
    charts = np.tril(np.full((len(batch), length, length), _IGNORED), -1)  # (batch, first, last)
    for chart, sentence in zip(charts, batch, strict=True):
        for place, label in _chains(sentence).items():
            chart[place] = network.label_vocab.get(label, 0)
    tags = np.array([[network.tag_vocab[tag] for tag in sentence.tags] for sentence in batch])

    def errors(scores: Tensor, truth: np.ndarray) -> Tensor:
        wanted = torch.from_numpy(truth).flatten().to(scores.device)
        return functional.cross_entropy(scores.flatten(0, -2), wanted, ignore_index=_IGNORED, reduction="sum")

    # 2. Score the guesses. The tags' scores have an extra position at each end.
    encoded = [network.encode(Sentence(sentence.tokens)) for sentence in batch]
    span_scores, tag_scores = network(network.pad_encoded(encoded))
    return (errors(span_scores, charts) + errors(tag_scores[:, 1:-1], tags)) / tags.size


@without_denormals()
@alone_in_folder
def train_parser(
    labels: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    encoder: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    resume: bool = False,
    device: str = "auto",
    on_progress: Report = ignore,
) -> Path:
    """Train a tagger and parser on the files of `labels` that `label` made. `Analyser` takes `out` for either.

    It reads words by their letters, or through a pretrained BERT, the `encoder`.
    """
    run = run_options(out, steps, DEFAULT_STEPS, seed, resume, device, on_progress)
    run.require_new_folder()

    # 1. Read the sentences, and list their labels and their characters.
    files = [labels] if isinstance(labels, str | Path) else labels
    labelled = [*map(read_labels, files)]
    parts = [held_out(_sentences([*own.texts.values()]), file) for file, own in zip(files, labelled, strict=True)]
    examples, dev = ([*chain.from_iterable(part)] for part in zip(*parts, strict=True))
    chains = [label for sentence in examples for label in _chains(sentence).values()]
    # One character can be a whole word or number, so characters are listed by the rule for words.
    holders = Counter(character for sentence in examples for character in set("".join(sentence.tokens)))
    characters = {character for character, count in holders.items() if count >= run.least_texts}
    config: dict[str, Any] = {
        "architecture": _architecture(encoder),
        "tags": list(TAGS),
        "labels": ["", *sorted(set(chains))],
        "chars": _MARKS + "".join(sorted(characters - set(_MARKS))),
    }

    # 2. Make the network and its trainer.
    with seeded(run.seed):
        network = build_network(config).to(run.device)
    config = without_paths(config)  # From here on, the folder describes the encoder itself.
    torch.nn.init.constant_(network.f_label[-1].bias, _UNLIKELY)
    batches, checks = (
        ExampleBatches(part, lambda one: len(one.tokens), _BATCH_TOKENS, run.seed) for part in (examples, dev)
    )
    loss = partial(_loss, network)
    trainer = Trainer(network, _optimizers(network), batches, batches.loss(loss), run.seed)

    # 3. Train it.
    names = [Path(file).name for file in files]
    command = run.command("train-parser", names, {"out": run.folder.name, "encoder": encoder})
    data = labelled[0].header | {"sentences": len(examples), "more": [own.header for own in labelled[1:]]}
    record = run.open(trainer, command, {"data": data})
    config["training"] = record
    write = partial(write_parser, run.folder, network, config)
    run.report(news(f"{len(examples):,} sentences.", record["step"], record["steps"]))
    fit(run, trainer, record, partial(checks.mean, loss), write)
    write()
    return run.finished()
