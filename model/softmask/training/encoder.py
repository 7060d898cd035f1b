"""A frozen masked language model serves as the e(·) and f(·) of §4.4, with one latent and one output a word."""

import hashlib

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from softmask.diffusion.readouts import FrozenHead
from softmask.support.errors import InputError
from softmask.support.hub import load_pretrained
from softmask.text.tokens import MAX_TOKENS
from softmask.text.vocabulary import UNKNOWN, Vocabulary

# An encoder needs up to this many of its positions for its own tokens.
_RESERVED_POSITIONS = 4
# Our copy of an encoder's head must give its logits to within this many nats.
_TOLERANCE = 0.05
_NOTHING = -1


class Encoder:
    """A pretrained encoder that reads texts in a model's vocabulary. Any other word becomes its unknown piece.

    `size` is the width of its latents, and `head` has the tensors of a `FrozenHead` for the vocabulary.
    """

    def __init__(self, name: str, vocabulary: Vocabulary, device: torch.device) -> None:
        network, report = load_pretrained("AutoModelForMaskedLM", name, output_loading_info=True)
        if report["missing_keys"]:
            raise InputError(f"{name} was stored without its head for masked words. Choose another encoder.")
        tokenizer = load_pretrained("AutoTokenizer", name)
        self._name = name
        self._network = network.eval().requires_grad_(False)
        self._device = device
        self._start = tokenizer.cls_token_id
        self._end = tokenizer.sep_token_id

        # 1. Spell each word. The longest text must fit the encoder's positions, however long its words are.
        spaced = [f" {word}" for word in vocabulary.words]
        split = tokenizer(spaced, add_special_tokens=False, split_special_tokens=True)
        most = max(1, (network.config.max_position_embeddings - _RESERVED_POSITIONS) // MAX_TOKENS)
        self._pieces = [pieces[:most] or [tokenizer.unk_token_id] for pieces in split["input_ids"]]
        self._pieces[UNKNOWN] = [tokenizer.unk_token_id]

        # 2. Make the head. For each word, `alike` has the first word with the same row in it, as "." is for "..".
        self.size: int = network.config.hidden_size
        self.head = self._head()
        mixtures = [frozenset((piece, own.count(piece) / len(own)) for piece in own) for own in self._pieces]
        first = {mixture: word for word, mixture in reversed(list(enumerate(mixtures)))}
        self.alike = torch.tensor([first[mixture] for mixture in mixtures])

        # 3. Two models of one name, such as a folder that was trained further, get different checksums.
        fingerprint = self._probe()[0].numpy().round(1).tobytes() + repr(self._pieces).encode()
        self.checksum = hashlib.sha256(fingerprint).hexdigest()
        network.to(device)

    def _probe(self) -> tuple[Tensor, Tensor]:
        """Return the encoder's last layer and its logits for a text that has only the commonest word."""
        pieces = torch.tensor([[self._start, *self._pieces[1], self._end]])
        output = self._network(pieces, output_hidden_states=True)
        return output.hidden_states[-1][0], output.logits[0]

    def _head(self) -> dict[str, Tensor]:
        """Return the tensors of a `FrozenHead`, in which a word's row is the mean of its pieces' rows."""
        refusal = InputError(f"{self._name} has another kind of head than BERT's. Choose BERT, DistilBERT or RoBERTa.")

        # 1. Find the layers between the encoder's body and its last matrix: a square one and a norm.
        last = self._network.get_output_embeddings()
        body = set(self._network.base_model.modules())
        layers = [layer for layer in self._network.modules() if layer not in body and layer is not last]
        dense = [layer for layer in layers if isinstance(layer, nn.Linear)]
        norm = [layer for layer in layers if isinstance(layer, nn.LayerNorm)]
        square = [layer.weight.shape for layer in dense] == [(self.size, self.size)]
        if not square or len(norm) != 1 or None in (self._start, self._end, *self._pieces[UNKNOWN]):
            raise refusal
        head = {"dense": dense[0].weight, "dense_bias": dense[0].bias, "gain": norm[0].weight, "shift": norm[0].bias}
        head |= {"words": last.weight, "word_bias": last.bias}

        # 2. Check that a `FrozenHead` with these tensors gives the encoder's own logits.
        whole = FrozenHead(*last.weight.shape)
        whole.load_state_dict(head | {"centre": torch.zeros(self.size), "stretch": torch.ones(())})
        encodings, logits = self._probe()
        if not torch.allclose(whole(encodings), logits, atol=_TOLERANCE):
            raise refusal

        # 3. Pool the rows of each word's pieces.
        pooled = {key: torch.stack([head[key][own].mean(0) for own in self._pieces]) for key in ("words", "word_bias")}
        return {name: value.detach().clone() for name, value in (head | pooled).items()}

    @torch.inference_mode()
    def __call__(self, texts: np.ndarray) -> Tensor:
        """Return the latents (text, position, size) of ids (text, position): the last layer's mean over each word."""
        # 1. Spell the texts, and note the position of the word that owns each piece.
        rows = []
        owners = []
        for text in texts.tolist():
            spelled = [piece for word in text for piece in self._pieces[word]]
            owned = [position for position, word in enumerate(text) for _ in self._pieces[word]]
            rows.append(torch.tensor([self._start, *spelled, self._end]))
            owners.append(torch.tensor([_NOTHING, *owned, _NOTHING]))
        pieces = pad_sequence(rows, batch_first=True, padding_value=_NOTHING).to(self._device)  # (text, piece)
        owner = pad_sequence(owners, batch_first=True, padding_value=_NOTHING).to(self._device)

        # 2. Encode them, and average over the pieces of each word.
        encoded: Tensor = self._network.base_model(pieces.clamp_min(0), attention_mask=pieces >= 0).last_hidden_state
        positions = torch.arange(texts.shape[1], device=self._device)
        shares = (owner[:, None] == positions[:, None]).float()  # (text, position, piece)
        return (shares @ encoded / shares.sum(-1, keepdim=True)).cpu()
