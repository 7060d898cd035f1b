"""`softmask train-parser`: a small benepar chart parser with its tag head, from files of labels."""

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
from softmask.training.run_options import run_options
from softmask.training.trainer import Trainer

DEFAULT_STEPS = 4000
_BATCH_TOKENS, _RATE, _ENCODER_RATE = 700, 0.002, 0.0005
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
    if encoder is None:
        return _ARCHITECTURE
    if load_pretrained("AutoModel", encoder).config.model_type != "bert":
        raise InputError(f"{shown(encoder, 200)} is no BERT. Choose another --encoder, or none.")
    return _ARCHITECTURE | {"use_chars_lstm": False, "use_pretrained": True, "pretrained_model": encoder}


def _optimizer(network: Any) -> list[torch.optim.Optimizer]:
    """What was pretrained moves more slowly."""
    groups = {_RATE: list[Tensor](), _ENCODER_RATE: []}
    for name, weights in network.named_parameters():
        groups[_ENCODER_RATE if name.startswith("pretrained_model.") else _RATE].append(weights)
    adam = partial(torch.optim.AdamW, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    return [adam(some, rate) for rate, some in groups.items() if some]


def _sentences(texts: Sequence[Analysis]) -> list[Analysis]:
    """Each sentence alone, as it was parsed. One that the labelling parser gave up on is left out."""
    found = []
    for text in texts:
        start = 0
        for tokens in sentences(text.tokens):
            stop = start + len(tokens)
            found.append(Analysis([*map(lookup_form, tokens)], text.tags[start:stop], text.tree.part(start + 1, stop)))
            start = stop
    return [sentence for sentence in found if sentence.tree.spans]


def _chains(sentence: Analysis) -> dict[tuple[int, int], str]:
    chains: dict[tuple[int, int], list[str]] = {}
    for first, last, label in sentence.tree.spans:
        chains.setdefault((first - 1, last - 1), []).append(label)
    return {place: CHAIN.join(labels) for place, labels in chains.items()}


def _loss(network: Any, batch: Sequence[Analysis], generator: torch.Generator) -> Tensor:
    """Cross-entropy on every span's label and every tag. benepar's margin loss needs a slow search at each step."""
    length = len(batch[0].tokens)
    charts = np.tril(np.full((len(batch), length, length), -100), -1)
    for chart, sentence in zip(charts, batch, strict=True):
        for place, label in _chains(sentence).items():
            chart[place] = network.label_vocab.get(label, 0)
    tags = np.array([[network.tag_vocab[tag] for tag in sentence.tags] for sentence in batch])
    span_scores, tag_scores = network(network.pad_encoded([network.encode(Sentence(s.tokens)) for s in batch]))
    scores = span_scores.flatten(0, -2), tag_scores[:, 1:-1].flatten(0, -2)
    truths = (torch.from_numpy(truth).flatten().to(span_scores.device) for truth in (charts, tags))
    spans, words = map(partial(functional.cross_entropy, reduction="sum"), scores, truths)
    return (spans + words) / tags.size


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
    with seeded(run.seed):
        network = build_network(config).to(run.device)
    config = without_paths(config)  # From here on, the folder describes the encoder itself.
    torch.nn.init.constant_(network.f_label[-1].bias, -6.0)  # Most spans are no phrase.
    batches, checks = (
        ExampleBatches(part, lambda one: len(one.tokens), _BATCH_TOKENS, run.seed) for part in (examples, dev)
    )
    loss, write = partial(_loss, network), partial(write_parser, run.folder, network, config)
    trainer = Trainer(network, _optimizer(network), batches, batches.loss(loss), run.seed)
    command = run.command(
        "train-parser", [Path(file).name for file in files], {"out": run.folder.name, "encoder": encoder}
    )
    data = labelled[0].header | {"sentences": len(examples), "more": [own.header for own in labelled[1:]]}
    config["training"] = record = run.open(trainer, command, {"data": data})
    run.report(news(f"{len(examples):,} sentences.", record["step"], record["steps"]))
    fit(run, trainer, record, partial(checks.mean, loss), write)
    write()
    return run.finished()
