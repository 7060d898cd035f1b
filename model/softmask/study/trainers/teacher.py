"""Fine-tuning the language model that judges fluency, as a LoRA adapter: `softmask train-teacher`."""

import math
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor, nn

from softmask.baselines.teacher import ADAPTER, CONFIG, FORMAT, Teacher
from softmask.runtime.folders.paths import without_path
from softmask.support.config import write_json
from softmask.support.devices import mixed_precision, seeded
from softmask.support.hub import GPT2, lasting_name
from softmask.support.progress import Report, ignore
from softmask.support.tensors import write_tensors
from softmask.text.corpus.reader import Corpus, as_corpus
from softmask.text.tokens import MAX_TOKENS
from softmask.training.batches import Batches
from softmask.training.data import read_dev, split_numbers
from softmask.training.fit import fit
from softmask.training.folder_lock import alone_in_folder
from softmask.training.run_options import run_options
from softmask.training.trainer import Trainer

DEFAULT_STEPS = 1000
_RANK = 4
_RATE = 0.002
_BATCH_PIECES = 1000
_DEV_TEXTS = 100


@alone_in_folder
def train_teacher(
    file: str | Path | Corpus,
    out: str | Path,
    *,
    dev: str | Path | None = None,
    base: str = GPT2,
    steps: int | None = None,
    seed: int = 0,
    resume: bool = False,
    device: str = "auto",
    on_progress: Report = ignore,
) -> Path:
    """Adapt the causal language model `base` to the texts of `file`. The new folder `out` is `evaluate`'s `teacher`."""
    run = run_options(out, steps, DEFAULT_STEPS, seed, resume, device, on_progress)
    run.require_new_folder()
    base = str(base)

    # 1. Make the teacher, and split the texts into its pieces.
    corpus = as_corpus(file)
    dev_corpus = read_dev(dev, corpus)
    kept, held = split_numbers(corpus, dev_corpus)
    with seeded(run.seed):
        teacher = Teacher(base, _RANK, run.device)
    fitting = [corpus.texts[number] for number in kept if len(corpus.texts[number]) <= MAX_TOKENS]
    batches = Batches(teacher.pieces(fitting), _BATCH_PIECES, run.seed)
    stride = math.ceil(len(held) / _DEV_TEXTS)
    few = [(dev_corpus or corpus).texts[number] for number in held[::stride]]
    checks = Batches(teacher.pieces(few), _BATCH_PIECES, 0).epoch(0)
    precision = mixed_precision(run.device, large=True)

    def loss(pieces: Tensor, generator: object = None) -> Tensor:
        """Return the mean surprisal of a batch's pieces, in nats."""
        with torch.autocast(run.device.type, precision, enabled=precision is not None):
            return teacher.nats(pieces).sum() / pieces[:, 1:].numel()

    @torch.no_grad()
    def dev_loss() -> float:
        """Return the mean surprisal of the dev texts' pieces."""
        return fmean([float(loss(batch)) for batch in checks], [batch[:, 1:].numel() for batch in checks])

    # 2. Train the adapter. Nothing else goes into a checkpoint.
    adapter = nn.ParameterList(weights for weights in teacher.network.parameters() if weights.requires_grad)
    optimizer = torch.optim.AdamW(adapter.parameters(), _RATE, weight_decay=0.0, fused=True)
    scaler = torch.GradScaler(run.device.type, enabled=precision == torch.float16)
    trainer = Trainer(adapter, [optimizer], batches, loss, run.seed, scaler=scaler)
    setup = {"data": {"file": corpus.name, "sha256": corpus.sha256, "texts": batches.texts}, "base": base}
    options = corpus.options | {"dev": dev_corpus and dev_corpus.name, "out": run.folder.resolve().name, "base": base}
    record = run.open(trainer, run.command("train-teacher", corpus.name, options), setup)
    fit(run, trainer, record, dev_loss)

    # 3. Write the folder.
    write_tensors(run.folder / ADAPTER, {name: value.half() for name, value in teacher.adapter().items()})
    # With this file, peft itself opens the folder.
    lora = {"peft_type": "LORA", "base_model_name_or_path": without_path(base), "target_modules": "all-linear"}
    lora |= {name: getattr(teacher.lora, name) for name in ("r", "lora_alpha", "fan_in_fan_out")}
    write_json(run.folder / "adapter_config.json", lora)
    write_json(run.folder / CONFIG, {"format": FORMAT, "base": lasting_name(base), "rank": _RANK, "training": record})
    return run.finished()
