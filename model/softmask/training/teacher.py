"""`softmask train-teacher`: fine-tune the language model that judges fluency, as a LoRA adapter."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from softmask.autoregressive.teacher import ADAPTER, CONFIG, FORMAT, GPT2, Teacher
from softmask.base.devices import choose_device, mixed_precision, seeded
from softmask.base.errors import MAX_SEED, whole_number
from softmask.base.files import write_whole
from softmask.base.progress import Progress
from softmask.base.tensors import write_tensors
from softmask.text.corpus.reader import Corpus, as_corpus
from softmask.text.tokens import MAX_TOKENS
from softmask.training.batches import Batches
from softmask.training.checkpoint import CHECKPOINT
from softmask.training.data import read_dev, split_numbers
from softmask.training.fitting import begin, command_line, fit, require_new_folder, resume_run
from softmask.training.loop import Trainer

DEFAULT_STEPS = 1000
_RANK, _RATE, _BATCH_PIECES, _DEV_TEXTS = 4, 0.002, 1000, 100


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
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Path:
    """Adapt the causal language model `base` to the texts of `file`. The new folder `out` is `evaluate`'s `teacher`."""
    folder, target, seed = Path(out).expanduser(), choose_device(device), whole_number("The seed", seed, 0, MAX_SEED)
    steps = None if steps is None else whole_number("Steps", steps, 1, 10**8)
    if not resume:
        require_new_folder(folder)
    corpus = as_corpus(file)
    dev_corpus = None if dev is None else read_dev(dev, corpus)
    kept, held = split_numbers(corpus, dev_corpus)
    with seeded(seed):
        teacher = Teacher(base, _RANK, target)
    batches = Batches(
        teacher.pieces([corpus.texts[n] for n in kept if len(corpus.texts[n]) <= MAX_TOKENS]), _BATCH_PIECES, seed
    )
    few = [(dev_corpus or corpus).texts[n] for n in held[:: -(-len(held) // _DEV_TEXTS)]]
    checks = Batches(teacher.pieces(few), _BATCH_PIECES, 0).epoch(0)
    precision = mixed_precision(target, large=True)

    def nats(pieces: Tensor) -> Tensor:
        with torch.autocast(target.type, precision, enabled=precision is not None):
            return teacher.nats(pieces).sum()

    @torch.no_grad()
    def dev_loss() -> float:
        return float(torch.stack([*map(nats, checks)]).sum()) / sum(batch[:, 1:].numel() for batch in checks)

    # Only the adapter goes into a checkpoint.
    adapter = nn.ParameterList(weights for weights in teacher.network.parameters() if weights.requires_grad)
    optimizer = torch.optim.AdamW(adapter.parameters(), _RATE, weight_decay=0.0, fused=True)
    scaler = torch.GradScaler(target.type, enabled=precision == torch.float16)
    trainer = Trainer(adapter, [optimizer], batches, lambda ids, _: nats(ids) / ids[:, 1:].numel(), seed, scaler=scaler)
    setup = {"data": {"file": corpus.name, "sha256": corpus.sha256, "texts": batches.texts}, "base": base, "seed": seed}
    if resume:
        record = resume_run(folder, trainer, setup, steps)
    else:
        flags = {
            "dev": dev_corpus and dev_corpus.name,
            "out": folder.resolve().name,
            "base": base,
            "steps": steps or DEFAULT_STEPS,
            "seed": seed,
        }
        record = begin(
            folder,
            trainer,
            command_line("train-teacher", corpus.name, corpus.options | flags),
            setup,
            steps or DEFAULT_STEPS,
        )
    fit(folder, trainer, record, dev_loss, lambda: None, on_progress)
    write_tensors(folder / ADAPTER, {name: value.half() for name, value in teacher.adapter().items()})
    # With this file, peft itself opens the folder.
    lora = {"peft_type": "LORA", "base_model_name_or_path": base, "target_modules": "all-linear"}
    lora |= {name: getattr(teacher.lora, name) for name in ("r", "lora_alpha", "fan_in_fan_out")}
    for name, config in (
        ("adapter_config.json", lora),
        (CONFIG, {"format": FORMAT, "base": base, "rank": _RANK, "training": record}),
    ):
        write_whole(folder / name, json.dumps(config, indent=2).encode() + b"\n")
    (folder / CHECKPOINT).unlink()
    return folder
