"""The teacher judges fluency (§6.1). It is GPT-2 with a small adapter that was fine-tuned on E2E.

It never steers a sample, and never selects one.
"""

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

FORMAT = 1
SHIPPED = "shipped"
CONFIG = "teacher.json"
ADAPTER = "adapter_model.safetensors"
# A batch for scoring has about this many pieces.
_CPU_BATCH = 600
_GPU_BATCH = 2000


def find_teacher(teacher: str | Path) -> Path:
    """Return the folder of the shipped teacher, or of the one that the user names."""
    folder = ASSETS / "teacher" if teacher == SHIPPED else user_path(teacher)
    if not (folder / CONFIG).is_file() or not (folder / ADAPTER).is_file():
        raise InputError(f"{shown(str(teacher), 200)} is not a teacher's folder. `softmask train-teacher` makes one.")
    return folder


class Teacher:
    """A causal language model `base` with a LoRA adapter of this `rank`. A new adapter changes nothing yet."""

    def __init__(self, base: str, rank: int, device: torch.device) -> None:
        self._tokenizer = load_pretrained("AutoTokenizer", base)
        network = load_pretrained("AutoModelForCausalLM", base)
        transposed = network.config.model_type == "gpt2"
        self.lora = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=transposed)
        self.network: Any = peft.get_peft_model(network, self.lora).to(device).eval()
        self._device = device

    @classmethod
    def read(cls, folder: Path, device: torch.device) -> "Teacher":
        """Load the teacher in `folder` onto a device."""
        with reading_config(folder / CONFIG, FORMAT) as config:
            base = str(config["base"])
            rank = int(config["rank"])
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
        """Return the adapter's weights, by the names that peft gives them."""
        return dict(peft.get_peft_model_state_dict(self.network, save_embedding_layers=False))

    def pieces(self, texts: Sequence[Sequence[str]]) -> list[list[int]]:
        """Return the pieces of some tokenised texts, each between two end marks. Tokens are first joined into text."""
        end = self._tokenizer.eos_token_id
        split = self._tokenizer([*map(detokenize, texts)], add_special_tokens=False)
        return [[end, *pieces, end] for pieces in split["input_ids"]]

    def nats(self, pieces: Tensor) -> Tensor:
        """Return the surprisal (batch) of each row of `pieces` (batch, piece), padded on the right with −1."""
        pieces = send(pieces, self._device)
        logits = self.network(input_ids=pieces[:, :-1].clamp_min(0), use_cache=False).logits
        wanted = pieces[:, 1:].flatten()
        errors = functional.cross_entropy(logits.flatten(0, 1), wanted, ignore_index=-1, reduction="none")
        return errors.view(len(pieces), -1).sum(-1)

    @torch.inference_mode()
    def score(self, texts: Sequence[Sequence[str]], ends: bool = True) -> list[tuple[float, int]]:
        """Return for each text its surprisal in nats and its number of pieces. With `ends`, its end counts too."""
        pieces = [row if ends else row[:-1] for row in self.pieces(texts)]
        batch_pieces = _CPU_BATCH if self._device.type == "cpu" else _GPU_BATCH
        nats: dict[int, float] = {}
        # Texts of like lengths go together, so that there is little padding.
        left = sorted(range(len(texts)), key=lambda number: -len(pieces[number]))
        while left:
            size = max(1, batch_pieces // len(pieces[left[0]]))
            some = left[:size]
            del left[:size]
            batch = pad_sequence([torch.tensor(pieces[number]) for number in some], batch_first=True, padding_value=-1)
            nats.update(zip(some, self.nats(batch).tolist(), strict=True))
        return [(round(nats[number], 3), len(row) - 1) for number, row in enumerate(pieces)]
