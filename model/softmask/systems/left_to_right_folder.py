"""The folder of a left-to-right system."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from softmask.autoregressive.networks import Shape
from softmask.autoregressive.systems import SYSTEMS, Decoding, Design, LeftToRight
from softmask.base.config import Json, read_settings, reading_config, typed, write_json
from softmask.base.errors import number, one_of
from softmask.base.tensors import read_network, write_network
from softmask.systems.folders import CONFIG, FORMAT, WEIGHTS, read_words, write_words
from softmask.text.statistics import CorpusStatistics

MAX_MEMBERS = 16


@dataclass(frozen=True)
class StoredBaseline:
    network: LeftToRight
    statistics: CorpusStatistics
    decoding: Decoding
    strengths: Mapping[str, float]
    training: Json


def write_baseline(folder: Path, model: StoredBaseline) -> None:
    settings = {"decoding": asdict(model.decoding), "strengths": model.strengths, "training": model.training}
    write_words(folder, model.network.records.vocabulary, model.statistics)
    write_network(folder / WEIGHTS, model.network)
    write_json(folder / CONFIG, {"format": FORMAT, **asdict(model.network.design), **settings})


def read_baseline(folder: Path) -> StoredBaseline:
    with reading_config(folder / CONFIG, FORMAT) as config:
        kind = SYSTEMS[one_of("The system", config["system"], SYSTEMS)]
        names = list[str]
        parts = typed(
            config, fields=dict[str, names], copied=names, reverse=bool, members=int, tags=names, phrases=names
        )
        design = Design(config["system"], read_settings(Shape, config["shape"]), **parts)
        if not 1 <= design.members <= MAX_MEMBERS or not design.fields.keys() >= set(design.copied):
            raise ValueError("its members or its copied fields can't be")
        strengths = {name: number("A strength", config["strengths"][name], 0, 1000) for name in kind.strengths}
        decoding, training = read_settings(Decoding, config["decoding"]), dict(config["training"])
    vocabulary, statistics = read_words(folder)
    network = read_network(folder / WEIGHTS, lambda: LeftToRight(design, vocabulary))
    return StoredBaseline(network, statistics, decoding, strengths, training)
