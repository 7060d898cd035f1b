"""The folder of any pretrained masked LM, opened as a diffusion model that was never trained as one."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from softmask.diffusion.hard_masks import logs_under_masks
from softmask.diffusion.model import Diffusion
from softmask.diffusion.pieces.alphabet import Lexicon
from softmask.diffusion.pieces.untrained import untrained_diffusion
from softmask.diffusion.settings import Writing
from softmask.runtime.folders.bases import precision_on
from softmask.runtime.folders.common import find_model, read_words
from softmask.runtime.folders.diffusion import StoredModel, read_config
from softmask.support.downloads import first_line
from softmask.support.errors import InputError, shown
from softmask.support.hub import lasting_name, load_with_tokenizer, open_pretrained
from softmask.support.hub_models import check_masked_lm, config_in
from softmask.text.pieces import Pieces
from softmask.text.statistics import CorpusStatistics, Occurrences
from softmask.text.vocabulary import Vocabulary

# A bare model has no corpus, so it borrows this model's word counts, sampler settings and lists of unwanted words.
_LENDER = "shipped:english"
_PROBE = " It is a good day."
# Under this divergence, in nats, two predictions differ only by rounding.
_SAME_PREDICTION = 0.02


def _lexicon(pieces: Pieces, counts: CorpusStatistics) -> Lexicon:
    """Work out from a corpus's word `counts` how often each piece occurs, and which pieces are whole words."""
    spellings = pieces.spellings
    times: Counter[str] = Counter()
    texts: Counter[str] = Counter()
    alone: Counter[str] = Counter()
    spaced = [f" {word}" if word[:1].isalnum() else word for word in counts.words]
    for seen, split in zip(counts.words.values(), pieces.split_all(spaced), strict=True):
        for piece in split.ids:
            times[spellings[piece]] += seen.times
            texts[spellings[piece]] += seen.texts
        if len(split.ids) == 1:  # A tokenizer that ignores case spells "London" as " london".
            alone[spellings[split.ids[0]].strip()] += seen.times

    # A piece that the corpus never uses may be a word of another language.
    foreign = [spelling[1:] for spelling in spellings if spelling.startswith(" ") and spelling not in times]
    words = Vocabulary([word for word in (*alone, *foreign) if word])
    as_spelled = {word: Occurrences(count, min(count, counts.texts)) for word, count in alone.items()}
    by_piece = {piece: Occurrences(count, min(texts[piece], counts.texts)) for piece, count in times.items() if piece}
    return Lexicon(words, replace(counts, words={**counts.words, **as_spelled}), replace(counts, words=by_piece))


def _writing() -> Writing:
    """Return the way in which a bare model writes: by unmasking, with no second look but for a banned word."""
    lent = read_config(find_model(_LENDER)).writing
    sampler = replace(lent.samplers["soft-mask"], name="unmasking", looks=0)
    return replace(lent, samplers={"soft-mask": sampler})


def _open(name: str) -> tuple[Any, Any]:
    """Return the tokenizer and the network of a masked LM, or say why it is none."""

    def read(folder: str) -> tuple[Any, Any]:
        return load_with_tokenizer("AutoModelForMaskedLM", folder, output_loading_info=True)

    tokenizer, (base, loaded) = open_pretrained(name, read, "softmask download-base --model MODEL")
    problem = f"{shown(name, 200)} is not a masked language model like BERT"
    if missing := sorted(loaded["missing_keys"]):
        raise InputError(f"{problem}: it has no trained layers that predict words. It lacks {shown(missing[0], 80)}.")
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.mask_token_id):
        raise InputError(f"{problem}: its tokenizer lacks a start token, an end token or a mask token.")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{shown(name, 200)} has a tokenizer that can't tell where its pieces stand in a text.")
    return tokenizer, base


@torch.no_grad()
def _as_diffusion(name: str, base: Any, pieces: Pieces, lexicon: Lexicon, most: int, device: torch.device) -> Diffusion:
    """Take a network apart into a denoiser. Architectures differ, so check that it still predicts what it did."""
    first, *others = pieces.split(_PROBE).ids or [pieces.mask]
    logits = base(torch.tensor([[pieces.start, first, pieces.mask, *others, pieces.end]])).logits
    before = logits[0, 2, : len(pieces.spellings)].log_softmax(-1)

    head = base.get_output_embeddings()
    if head.bias is None:
        head.bias = nn.Parameter(torch.zeros(head.out_features))
    model = untrained_diffusion(name, base, pieces, lexicon, most, precision_on(device)).to(device)

    (after,) = logs_under_masks(model, [[first, None, *others]])
    if not float(before.exp() @ (before - after[0].cpu())) < _SAME_PREDICTION:
        raise ValueError("its last layer can't be run apart from the others")
    return model


def read_masked_lm(name: str, folder: Path, device: torch.device) -> StoredModel:
    """Open the masked LM that is called `name`, and lies in `folder`. None of its own code is run."""
    check_masked_lm(name, config_in(folder))
    tokenizer, base = _open(name)
    pieces = Pieces(tokenizer)
    _, counts = read_words(find_model(_LENDER))
    lexicon = _lexicon(pieces, counts)
    most = min(tokenizer.model_max_length, getattr(base.config, "max_position_embeddings", tokenizer.model_max_length))
    stored_name = lasting_name(name) if Path(name).is_dir() else name
    try:
        model = _as_diffusion(stored_name, base, pieces, lexicon, most, device)
    except (ValueError, RuntimeError, TypeError, AttributeError, IndexError) as error:
        raise InputError(
            f"{shown(name, 200)} is a masked language model of the type {base.config.model_type}, which softmask "
            f"can't use as a denoiser ({first_line(error)}). Models like BERT, RoBERTa and ModernBERT work."
        ) from error
    return StoredModel(model, counts, _writing(), training={})
