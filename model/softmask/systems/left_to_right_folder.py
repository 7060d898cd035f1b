"""The model folder of a left-to-right system."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from softmask.autoregressive.networks import Shape
from softmask.autoregressive.systems import SYSTEMS, Decoding, Design, LeftToRight
from softmask.base.config import read_settings, reading_config
from softmask.base.errors import shown
from softmask.base.files import write_whole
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
    training: dict[str, Any]


def write_baseline(folder: Path, model: StoredBaseline) -> None:
    settings = {"decoding": asdict(model.decoding), "strengths": model.strengths, "training": model.training}
    config = {"format": FORMAT, **asdict(model.network.design), **settings}
    write_words(folder, model.network.records.vocabulary, model.statistics)
    write_network(folder / WEIGHTS, model.network)
    write_whole(folder / CONFIG, json.dumps(config, indent=2, ensure_ascii=False).encode() + b"\n")


def _texts(values: object) -> list[str]:
    if not isinstance(values, list) or not all(isinstance(value, str) and value.strip() for value in values):
        raise ValueError(f"{shown(values)} is not a list of names")
    return values


def read_baseline(folder: Path) -> StoredBaseline:
    with reading_config(folder / CONFIG, FORMAT) as config:
        if config["system"] not in SYSTEMS:
            raise ValueError(f"{shown(config['system'])} is no system that this softmask knows")
        fields = {name: _texts(values) for name, values in config["fields"].items()}
        copied, tags, phrases = (_texts(config[name]) for name in ("copied", "tags", "phrases"))
        if config["members"] not in range(1, MAX_MEMBERS + 1) or not fields.keys() >= set(copied):
            raise ValueError("its members or its copied fields can't be")
        shape, decoding = read_settings(Shape, config["shape"]), read_settings(Decoding, config["decoding"])
        design = Design(
            config["system"], shape, fields, copied, bool(config["reverse"]), config["members"], tags, phrases
        )
        strengths = {name: float(config["strengths"][name]) for name in SYSTEMS[design.system].strengths}
        if not all(0 <= strength < 10**3 for strength in strengths.values()):
            raise ValueError("a strength is out of range")
        training = dict(config["training"])
    vocabulary, statistics = read_words(folder)
    network = read_network(folder / WEIGHTS, lambda: LeftToRight(design, vocabulary))
    return StoredBaseline(network, statistics, decoding, strengths, training)
