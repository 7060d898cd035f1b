"""Reading and writing the folder of a left-to-right system."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from softmask.baselines.networks import Shape
from softmask.baselines.systems import SYSTEMS, Decoding, Design, LeftToRight
from softmask.runtime.folders.common import CONFIG, FORMAT, WEIGHTS, read_words, write_words
from softmask.support.config import Config, Json, Sensible, reading_config, write_json
from softmask.support.errors import number, one_of
from softmask.support.tensors import read_network, write_network
from softmask.text.statistics import CorpusStatistics

MAX_MEMBERS = 16


class _BaselineConfig(Config):
    """The config.json of a left-to-right system. The parts of its `design` stand at the top of the file."""

    design: Design
    shape: Sensible[Shape]
    decoding: Sensible[Decoding]
    training: Json


@dataclass(frozen=True)
class StoredBaseline:
    """All that the folder of a left-to-right system holds."""

    network: LeftToRight
    statistics: CorpusStatistics  # The word counts of its corpus.
    decoding: Decoding
    strengths: Mapping[str, float]  # How hard its guide steers, if it has one.
    training: Json  # The record of the run that made it.


def write_baseline(folder: Path, model: StoredBaseline) -> None:
    """Write a left-to-right system's words, weights and config into `folder`."""
    settings = {"decoding": asdict(model.decoding), "strengths": model.strengths, "training": model.training}
    write_words(folder, model.network.records.vocabulary, model.statistics)
    write_network(folder / WEIGHTS, model.network)
    write_json(folder / CONFIG, {"format": FORMAT, **asdict(model.network.design), **settings})


def read_baseline(folder: Path) -> StoredBaseline:
    """Read the left-to-right system in `folder`, or raise an error that says what is damaged."""
    with reading_config(folder / CONFIG, FORMAT) as config:
        kind = SYSTEMS[one_of("The system", config["system"], SYSTEMS)]
        stored = _BaselineConfig.read(config | {"design": config})
        design = stored.design
        if not 1 <= design.members <= MAX_MEMBERS or not design.fields.keys() >= set(design.copied):
            raise ValueError("its members or its copied fields can't be")
        strengths = {name: number("A strength", config["strengths"][name], 0, 1000) for name in kind.strengths}
    vocabulary, statistics = read_words(folder)
    network = read_network(folder / WEIGHTS, lambda: LeftToRight(design, vocabulary))
    return StoredBaseline(network, statistics, stored.decoding, strengths, stored.training)
