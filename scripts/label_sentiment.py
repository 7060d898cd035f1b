"""Write a random part of a corpus with a column `sentiment`, for `softmask label` and `softmask train-steering`.

The labels are a model's. It calls every text positive or negative, so only its surest verdicts are kept.
"""

import argparse
import csv

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import softmask
from softmask.support.devices import mixed_precision
from softmask.text.spacing import detokenize
from softmask.training.labelling import labelling_order

LABELLER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
# Of the texts, for each value.
SUREST = 0.15

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
parser.add_argument("--out", required=True)
parser.add_argument("--limit", type=int, default=50_000)
arguments = parser.parse_args()

corpus = softmask.read_corpus(arguments.file, fields=[])
tokenizer, precision = AutoTokenizer.from_pretrained(LABELLER), mixed_precision(torch.device("cpu"), large=True)
network = AutoModelForSequenceClassification.from_pretrained(LABELLER, dtype=precision or torch.float32)
texts = [detokenize(corpus.texts[number]) for number in labelling_order(corpus)[: arguments.limit]]
texts.sort(key=lambda text: len(tokenizer.tokenize(text)))
with torch.inference_mode():
    batches = (tokenizer(texts[at : at + 64], padding=True, return_tensors="pt") for at in range(0, len(texts), 64))
    odds = torch.cat([network(**batch).logits.float().diff()[:, 0] for batch in batches])
low, high = odds.quantile(torch.tensor([SUREST, 1 - SUREST]))
with open(arguments.out, "w", encoding="utf-8", newline="") as file:
    labels = ("negative" if own <= low else "positive" if own >= high else "" for own in odds)
    csv.writer(file).writerows([("text", "sentiment"), *zip(texts, labels, strict=True)])
