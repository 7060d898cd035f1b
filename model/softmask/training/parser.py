"""`softmask train-parser`: a small benepar chart parser with its tag head, from a file of labels."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from softmask.base.devices import seeded, without_denormals
from softmask.base.progress import Report, ignore, news
from softmask.syntax.analyser import Analysis
from softmask.syntax.chart import CHAIN, Sentence, build_network, write_parser
from softmask.syntax.labels import TAGS
from softmask.text.tokens import MAX_TOKENS, lookup_form, sentences
from softmask.training.batches import Examples
from softmask.training.fitting import fit
from softmask.training.labelling import held_out, read_labels
from softmask.training.loop import Trainer
from softmask.training.runs import run_options

DEFAULT_STEPS = 4000
_BATCH_TOKENS, _RATE = 700, 0.002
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
        for place, chain in _chains(sentence).items():
            chart[place] = network.label_vocab.get(chain, 0)
    tags = np.array([[network.tag_vocab[tag] for tag in sentence.tags] for sentence in batch])
    span_scores, tag_scores = network(network.pad_encoded([network.encode(Sentence(s.tokens)) for s in batch]))
    scores = span_scores.flatten(0, -2), tag_scores[:, 1:-1].flatten(0, -2)
    truths = (torch.from_numpy(truth).flatten().to(span_scores.device) for truth in (charts, tags))
    spans, words = map(partial(functional.cross_entropy, reduction="sum"), scores, truths)
    return (spans + words) / tags.size


@without_denormals()
def train_parser(
    labels: str | Path,
    out: str | Path,
    *,
    steps: int | None = None,
    seed: int = 0,
    resume: bool = False,
    device: str = "auto",
    on_progress: Report = ignore,
) -> Path:
    """Train a tagger and parser on the `labels` that `label` made. `Analyser` takes the folder `out` for either."""
    run = run_options(out, steps, DEFAULT_STEPS, seed, resume, device, on_progress)
    run.require_new_folder()
    labelled = read_labels(labels)
    examples, dev = held_out(_sentences(list(labelled.texts.values())), labels)
    chains = [chain for sentence in examples for chain in _chains(sentence).values()]
    characters = {character for sentence in examples for token in sentence.tokens for character in token}
    config: dict[str, Any] = {
        "architecture": _ARCHITECTURE,
        "tags": list(TAGS),
        "labels": ["", *sorted(set(chains))],
        "chars": _MARKS + "".join(sorted(characters - set(_MARKS))),
    }
    with seeded(run.seed):
        network = build_network(config).to(run.device)
    torch.nn.init.constant_(network.f_label[-1].bias, -6.0)  # Most spans are no phrase.
    batches, checks = (Examples(part, lambda one: len(one.tokens), _BATCH_TOKENS, run.seed) for part in (examples, dev))
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    loss, write = partial(_loss, network), partial(write_parser, run.folder, network, config)
    trainer = Trainer(network, [optimizer], batches, batches.loss(loss), run.seed)
    command = run.command("train-parser", Path(labels).name, {"out": run.folder.name})
    config["training"] = record = run.open(trainer, command, {"data": labelled.header | {"sentences": len(examples)}})
    run.report(news(f"{len(examples):,} sentences.", record["step"], record["steps"]))
    fit(run, trainer, record, partial(checks.mean, loss), write)
    write()
    return run.finished()
