"""The judge of fluency (§6.1): GPT-2, with a small adapter that was fine-tuned on E2E. It never steers or selects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.support.config import reading, reading_config
from softmask.support.devices import send
from softmask.support.errors import InputError, shown
from softmask.support.files import ASSETS, user_path
from softmask.support.hub import load_pretrained
from softmask.support.tensors import read_tensors
from softmask.text.spacing import detokenize

FORMAT, SHIPPED = 1, "shipped"
CONFIG, ADAPTER = "teacher.json", "adapter_model.safetensors"
_BATCH_PIECES = {True: 600, False: 2000}  # On a CPU, and on a GPU.


def find_teacher(teacher: str | Path) -> Path:
    folder = ASSETS / "teacher" if teacher == SHIPPED else user_path(teacher)
    if not (folder / CONFIG).is_file() or not (folder / ADAPTER).is_file():
        raise InputError(f"{shown(str(teacher), 200)} is not a teacher's folder. `softmask train-teacher` makes one.")
    return folder


class Teacher:
    """A new one is the `base` model itself, with an adapter of this `rank` on every matrix of its layers."""

    def __init__(self, base: str, rank: int, device: torch.device) -> None:

        self._tokenizer, network = load_pretrained("AutoTokenizer", base), load_pretrained("AutoModelForCausalLM", base)
        transposed = network.config.model_type == "gpt2"
        self.lora = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=transposed)
        self.network: Any = peft.get_peft_model(network, self.lora).to(device).eval()
        self._device = device

    @classmethod
    def read(cls, folder: Path, device: torch.device) -> "Teacher":

        with reading_config(folder / CONFIG, FORMAT) as config:
            base, rank = str(config["base"]), int(config["rank"])
        teacher = cls(base, rank, device)  # A base that is missing is no damage to the folder.
        with reading(folder / CONFIG):
            weights = read_tensors(folder / ADAPTER)[0]
            wanted = {name: value.shape for name, value in teacher.adapter().items()}
            found = {name: value.shape for name, value in weights.items()}
            if wanted != found:
                raise ValueError("the adapter doesn't fit it")
        peft.set_peft_model_state_dict(teacher.network, weights)
        return teacher

    def adapter(self) -> dict[str, Tensor]:

        return dict(peft.get_peft_model_state_dict(self.network, save_embedding_layers=False))

    def pieces(self, texts: Sequence[Sequence[str]]) -> list[list[int]]:
        """Human texts and samples alike are joined from their tokens, and stand between two end marks."""
        end, split = self._tokenizer.eos_token_id, self._tokenizer([*map(detokenize, texts)], add_special_tokens=False)
        return [[end, *pieces, end] for pieces in split["input_ids"]]

    def nats(self, pieces: Tensor) -> Tensor:
        """Each row's surprisal. Rows are padded on the right with −1."""
        pieces = send(pieces, self._device)
        logits = self.network(input_ids=pieces[:, :-1].clamp_min(0), use_cache=False).logits
        wanted = pieces[:, 1:].flatten()
        errors = functional.cross_entropy(logits.flatten(0, 1), wanted, ignore_index=-1, reduction="none")
        return errors.view(len(pieces), -1).sum(-1)

    @torch.inference_mode()
    def score(self, texts: Sequence[Sequence[str]], ends: bool = True) -> list[tuple[float, int]]:
        """For each text: its nats, and the number of pieces that they are for, with or without its end."""
        pieces, nats = [row if ends else row[:-1] for row in self.pieces(texts)], dict[int, float]()
        left = sorted(range(len(texts)), key=lambda number: -len(pieces[number]))
        while left:
            size = max(1, _BATCH_PIECES[self._device.type == "cpu"] // len(pieces[left[0]]))
            some, left = left[:size], left[size:]
            batch = pad_sequence([torch.tensor(pieces[number]) for number in some], True, -1)
            nats.update(zip(some, self.nats(batch).tolist(), strict=True))
        return [(round(nats[number], 3), len(row) - 1) for number, row in enumerate(pieces)]
