"""Join lone sentences and connected passages into the files that `english` is trained on: train.jsonl and dev.jsonl.

Each folder has its train, dev and test file. A passage that holds a dev or test sentence is left out of training,
and so is every text with a word or phrase that the shipped `english` avoids.
"""

import argparse
import csv
import json
from pathlib import Path

import sentencex

from softmask.runtime.folders.common import find_model
from softmask.runtime.folders.diffusion import read_config
from softmask.text.bans import Bans

# Shorter sentences, such as "What is it?", are in any text.
FEWEST_WORDS = 6

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sentences", type=Path, help="a folder of CSV files with a column named text")
parser.add_argument("passages", type=Path, help="a folder of JSON Lines files with a field named text")
parser.add_argument("--out", type=Path, required=True)
arguments = parser.parse_args()


def sentences(part: str) -> list[str]:
    with (arguments.sentences / f"{part}.csv").open(encoding="utf-8", newline="") as file:
        return [row["text"] for row in csv.DictReader(file)]


def passages(part: str) -> list[str]:
    with (arguments.passages / f"{part}.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line)["text"] for line in file]


held_out = {text for text in sentences("dev") + sentences("test") if len(text.split()) >= FEWEST_WORDS}
unseen = [
    passage
    for passage in passages("train")
    if not any(sentence.strip(' "\n') in held_out for sentence in sentencex.segment("en", passage))
]
avoided = Bans(read_config(find_model("shipped:english")).writing.avoided.split(", "))
arguments.out.mkdir(parents=True, exist_ok=True)
for part, texts in (("train", sentences("train") + unseen), ("dev", sentences("dev") + passages("dev"))):
    lines = [json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts if not any(avoided.found_in(text))]
    (arguments.out / f"{part}.jsonl").write_text("".join(lines), encoding="utf-8")
    print(f"{part}.jsonl has {len(lines):,} texts.")
