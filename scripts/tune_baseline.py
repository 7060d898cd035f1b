"""Try settings of a left-to-right system on the dev set, and print what each gives.

Steering is tried on the texts after the 200 that are scored, with the shipped analyser and the 4-gram model as judges.
A beam's `reward` is tried by BLEU. For example: `fudge pos=1,2,4`, `pplm content=0.5,1 kl=0,1`, `csm-rnn reward=0,1`.
"""

from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from softmask import Analyser
from softmask.runtime.folders.common import find_model
from softmask.runtime.folders.left_to_right import read_baseline
from softmask.runtime.systems.left_to_right import LeftToRightSystem
from softmask.runtime.systems.system import System
from softmask.study.e2e_quality import QualityJudge, variety
from softmask.study.record_to_text import bleu, references_in
from softmask.study.row_figures import accuracy, mark
from softmask.study.targets import targets_for
from softmask.text.spacing import detokenize

_SCORED, _SEED = 200, 2


def _texts(system: System, targets: Sequence[Mapping[str, object]], search: str) -> list[list[str]]:
    request = system.request(seed=_SEED, steering="paper", search=search, explained=False)
    return [sample.tokens for _, sample in system.run([*map(system.outline, targets)], request)]


def _steering(system: System, task: str, count: int, e2e: Path, fluency: QualityJudge) -> str:
    targets = targets_for(task, e2e, "dev", None, _SCORED + count, Analyser())[_SCORED:]
    texts = _texts(system, targets, "sample")
    outlines = map(system.outline, targets)
    score = accuracy([mark(*pair, Analyser()) for pair in zip(texts, outlines, strict=True)], 1)["accuracy"]
    return f"accuracy {score:.1%}, 4-gram ratio {fluency.perplexity_ratio(texts):.2f}, variety {variety(texts):.2f}"


def _beam(system: System, e2e: Path) -> str:
    references = references_in(e2e, "dev")
    texts = _texts(system, [{"content": record} for record in references], "beam")
    return f"BLEU {bleu([*map(detokenize, texts)], list(references.values()))['bleu']}"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("settings", nargs="+", metavar="NAME=A,B", help="the first names the task, or is reward")
    parser.add_argument("--e2e", type=Path, default=Path("data/e2e"))
    parser.add_argument("--targets", type=int, default=100)
    arguments = parser.parse_args()
    grid = {name: values.split(",") for name, values in (setting.split("=") for setting in arguments.settings)}
    stored, task, fluency = read_baseline(find_model(arguments.model)), next(iter(grid)), QualityJudge(arguments.e2e)
    for values in product(*grid.values()):
        tried = dict(zip(grid, map(float, values), strict=True))
        if task == "reward":
            decoding = replace(stored.decoding, reward=tried["reward"])
            found = _beam(LeftToRightSystem(arguments.model, replace(stored, decoding=decoding)), arguments.e2e)
        else:
            model = LeftToRightSystem(arguments.model, replace(stored, strengths={**stored.strengths, **tried}))
            found = _steering(model, task, arguments.targets, arguments.e2e, fluency)
        print(tried, found, flush=True)


if __name__ == "__main__":
    main()
