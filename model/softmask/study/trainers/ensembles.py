"""`softmask ensemble` joins several conditional language models into one."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from softmask.baselines.systems import LeftToRight
from softmask.migrations import migrate_record
from softmask.runtime.folders.cards import write_card
from softmask.runtime.folders.cleaning import clean_folder
from softmask.runtime.folders.common import DIFFUSION, find_model, system_in
from softmask.runtime.folders.left_to_right import MAX_MEMBERS, StoredBaseline, read_baseline, write_baseline
from softmask.support.config import Json
from softmask.support.devices import seeded
from softmask.support.errors import InputError
from softmask.support.files import user_path
from softmask.training.run_options import require_new_folder


def _conditional(folder: Path) -> StoredBaseline:
    """Read the model in `folder`, and refuse it unless it writes from a record."""
    if system_in(folder) == DIFFUSION or not (stored := read_baseline(folder)).network.kind.conditional:
        raise InputError(f"{folder.name} doesn't write from a record. Only such models, as csm-rnn, can be joined.")
    return stored


def ensemble(models: Sequence[str | Path], out: str | Path) -> Path:
    """Join models of one system and corpus, trained with different seeds, in the new folder `out`."""
    folder = user_path(out)
    sources = [*map(find_model, [models] if isinstance(models, str | Path) else models)]
    require_new_folder(folder)
    parts = [*map(_conditional, sources)]
    members = [member for part in parts for member in part.network.writer.members]
    if not 2 <= len(members) <= MAX_MEMBERS:
        raise InputError(f"An ensemble has 2 to {MAX_MEMBERS} networks, not {len(members)}.")
    design = replace(parts[0].network.design, members=len(members))
    vocabulary = parts[0].network.records.vocabulary
    for source, part in zip(sources, parts, strict=True):
        # The order of the fields numbers their symbols, and comparing mappings would pass over it.
        alike = repr(replace(part.network.design, members=len(members))) == repr(design)
        if not alike or part.network.records.vocabulary.words != vocabulary.words:
            raise InputError(f"{source.name} and {sources[0].name} differ in system or words. Change only the --seed.")
    with seeded(0):
        network = LeftToRight(design, vocabulary)
    for joined, member in zip(network.writer.members, members, strict=True):
        joined.load_state_dict(member.state_dict())
    command = shlex.join(["softmask", "ensemble", *(source.name for source in sources), "--out", folder.resolve().name])
    record: Json = {"command": command, "members": [part.training for part in parts]}
    record["least_texts"] = min(migrate_record(part.training)["least_texts"] for part in parts)
    write_baseline(folder, replace(parts[0], network=network, training=record))
    clean_folder(folder)
    write_card(folder)
    return folder
