"""Time diffusion models side by side for the paper's Table 2, and print `results/costs.json`."""

import json
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import torch

import softmask
from softmask.runtime.folders.common import find_model
from softmask.runtime.folders.diffusion import read_model
from softmask.study.benchmark import MANY, TOKENS, Work, medians, training_step
from softmask.study.results_file import checksum_of
from softmask.support.devices import choose_device
from softmask.training.encoder import Encoder

_ROUNDS, _ENCODED_TEXTS = 5, 40


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    device, works, rows = choose_device(arguments.device), dict[str, Work](), {}
    larger: dict[str, float] = {}
    for name in arguments.models:
        folder, model = find_model(name), softmask.load(name, arguments.device)
        stored, label = read_model(folder), Path(name).name
        works[f"{label} step"], tokens = training_step(folder, device)
        # The timed step has the default batch, and the model's own steps may be larger.
        larger[label] = stored.training["recipe"]["batch_tokens"] / tokens
        works[f"{label} fifty"] = partial(model.generate, MANY, seed=0, candidates=1, length=TOKENS)
        if encoder := stored.diffusion.variant.encoder:
            # Words are drawn by frequency, since rare ones have more pieces.
            words = torch.multinomial(
                (-stored.diffusion.surprisal).exp(),
                _ENCODED_TEXTS * TOKENS,
                True,
                generator=torch.Generator().manual_seed(0),
            )
            works[f"{label} encoding"] = partial(
                Encoder(encoder, stored.diffusion.vocabulary, device), words.view(-1, TOKENS).numpy()
            )
        rows[label] = {"checksum": checksum_of(folder), "corpus_tokens": stored.statistics.tokens}
    seconds = medians(works, _ROUNDS, device)
    for label, row in rows.items():
        encoding = seconds.get(f"{label} encoding", 0) * float(str(row["corpus_tokens"])) / (_ENCODED_TEXTS * TOKENS)
        step = seconds[f"{label} step"] * larger[label]
        row["seconds"] = {"step": step, "fifty": seconds[f"{label} fifty"], "encoding": encoding}
    about = {"format": 1, "device": model.device, "threads": torch.get_num_threads(), "rounds": _ROUNDS}
    print(json.dumps(about | {"models": rows}, indent=1))


if __name__ == "__main__":
    main()
