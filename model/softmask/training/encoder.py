"""A frozen masked language model as the e(·) and f(·) of §4.4, with one latent and one output for each word."""

import hashlib

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from softmask.diffusion.readouts import FrozenHead
from softmask.support.errors import InputError
from softmask.support.hub import load_pretrained
from softmask.text.vocabulary import Vocabulary


class Encoder:
    """It reads texts as the denoiser does: a word outside the vocabulary is its own unknown piece."""

    def __init__(self, name: str, vocabulary: Vocabulary, device: torch.device) -> None:
        network, report = load_pretrained("AutoModelForMaskedLM", name, output_loading_info=True)
        if report["missing_keys"]:
            raise InputError(f"{name} was stored without its head for masked words. Choose another encoder.")
        tokenizer = load_pretrained("AutoTokenizer", name)
        self._name, self._network, self._device = name, network.eval().requires_grad_(False), device
        self._ends = [tokenizer.cls_token_id], [tokenizer.sep_token_id]
        spaced = [f" {word}" for word in vocabulary.words]
        split = tokenizer(spaced, add_special_tokens=False, split_special_tokens=True)
        # A text of 64 words must fit the encoder's positions, however long the words.
        most = max(1, (network.config.max_position_embeddings - 4) // 64)
        self._pieces = [pieces[:most] or [tokenizer.unk_token_id] for pieces in split["input_ids"]]
        self._pieces[0] = [tokenizer.unk_token_id]
        self.size: int = network.config.hidden_size
        self.head = self._head()
        mixtures = [frozenset((piece, own.count(piece) / len(own)) for piece in own) for own in self._pieces]
        first = {mixture: word for word, mixture in reversed(list(enumerate(mixtures)))}
        # For each word, the first one with the same row of the head, as "." is for "..".
        self.alike = torch.tensor([first[mixture] for mixture in mixtures])
        # Two models of one name, such as a folder that was trained further, have different checksums.
        fingerprint = self._probe()[0].numpy().round(1).tobytes() + repr(self._pieces).encode()
        self.checksum = hashlib.sha256(fingerprint).hexdigest()
        network.to(device)

    def _probe(self) -> tuple[Tensor, Tensor]:
        pieces = torch.tensor([self._ends[0] + self._pieces[1] + self._ends[1]])
        output = self._network(pieces, output_hidden_states=True)
        return output.hidden_states[-1][0], output.logits[0]

    def _head(self) -> dict[str, Tensor]:
        """The tensors of a `FrozenHead`. A word's row is the mean of its pieces' rows."""
        last, body = self._network.get_output_embeddings(), set(self._network.base_model.modules())
        layers = [layer for layer in self._network.modules() if layer not in body and layer is not last]
        dense, norm = ([layer for layer in layers if isinstance(layer, kind)] for kind in (nn.Linear, nn.LayerNorm))
        refusal = InputError(f"{self._name} has another kind of head than BERT's. Choose BERT, DistilBERT or RoBERTa.")
        square = [layer.weight.shape for layer in dense] == [(self.size, self.size)]
        if not square or len(norm) != 1 or None in (*self._ends[0], *self._ends[1], *self._pieces[0]):
            raise refusal
        head = {"dense": dense[0].weight, "dense_bias": dense[0].bias, "gain": norm[0].weight, "shift": norm[0].bias}
        head |= {"words": last.weight, "word_bias": last.bias}
        whole, (encodings, logits) = FrozenHead(*last.weight.shape), self._probe()
        whole.load_state_dict(head | {"centre": torch.zeros(self.size), "stretch": torch.ones(())})
        if not torch.allclose(whole(encodings), logits, atol=0.05):
            raise refusal
        pooled = {key: torch.stack([head[key][own].mean(0) for own in self._pieces]) for key in ("words", "word_bias")}
        return {name: value.detach().clone() for name, value in (head | pooled).items()}

    @torch.inference_mode()
    def __call__(self, texts: np.ndarray) -> Tensor:
        """For ids (text, position): the mean of the last layer over each word's pieces, (text, position, size)."""
        rows, owners = [], []
        for text in texts.tolist():
            spelled = (piece for word in text for piece in self._pieces[word])
            rows.append(torch.tensor([*self._ends[0], *spelled, *self._ends[1]]))
            owners.append(torch.tensor([-1, *(at for at, word in enumerate(text) for _ in self._pieces[word]), -1]))
        pieces, owner = (pad_sequence(part, True, -1).to(self._device) for part in (rows, owners))
        encoded: Tensor = self._network.base_model(pieces.clamp_min(0), attention_mask=pieces >= 0).last_hidden_state
        shares = (owner[:, None] == torch.arange(texts.shape[1], device=self._device)[:, None]).float()
        return (shares @ encoded / shares.sum(-1, keepdim=True)).cpu()
