"""A pretrained masked language model as a denoiser.

It knows two states of a position: a word, and its mask token. A noisy latent is read as a point between them, so pure
noise is exactly the mask that it knows, and a clean latent is the word. An adapter learns the rest.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.diffusion import tuned
from softmask.diffusion.denoisers.denoiser import Denoiser, Prediction, Prompt
from softmask.diffusion.denoisers.lora import adapt
from softmask.text.importance import entropy_of
from softmask.text.pieces import Pieces
from softmask.text.statistics import Statistics
from softmask.text.tokens import MAX_TOKENS, Slots
from softmask.text.vocabulary import Vocabulary

# A latent is read as a mixture of this many words. Its evidence stops sharpening below this much noise.
_MIXED, _LEAST_NOISE = 4, 0.3


@dataclass(frozen=True)
class Adapter:
    """`base` is the masked LM's name or folder, and `checksum` is that of its weights."""

    base: str
    checksum: str
    rank: int = 16
    latent: int = 64
    embedding_length: float = 5.0


@dataclass(frozen=True)
class PiecePrompt(Prompt):
    """`pieces` (batch, piece) spells the given words, with a mask for each other one and −1 as padding.

    `first` (batch, position) is where each word starts in it. `attention` tells the base which pieces are padding.
    """

    pieces: Tensor
    first: Tensor
    attention: Any


def weights_checksum(network: nn.Module) -> str:
    """Of its numbers alone, whatever a release of transformers calls them."""
    digests = (hashlib.sha256(weights.detach().numpy().data).digest() for weights in network.parameters())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


class MaskedLM(Denoiser):
    """It is told each latent's signal level, and not the time. So one network serves any order, and either noise.

    No parameter belongs to one word, so the same adapter can go on with another vocabulary.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        statistics: Statistics,
        shape: Adapter,
        base: Any,
        pieces: Pieces,
        precision: torch.dtype,
    ) -> None:
        super().__init__(vocabulary)
        self.shape, self.pieces, self.precision = shape, pieces, precision
        ids, head = [pieces.of(word)[0] for word in vocabulary.words], base.get_output_embeddings()
        table, width = base.get_input_embeddings().weight.detach(), head.in_features
        # The base's own input and output vectors, for our words alone.
        self.inputs = nn.Buffer(table[ids], persistent=False)
        self.outputs = nn.Buffer(head.weight.detach()[ids].to(precision), persistent=False)
        self.bias = nn.Buffer(head.bias.detach()[ids], persistent=False)
        self.surprisal = nn.Buffer(torch.tensor(entropy_of(vocabulary.words, statistics)), persistent=False)
        base.set_submodule(next(name for name, layer in base.named_modules() if layer is head), nn.Identity())
        adapt(base, shape.rank, precision)
        self.base, self.scale = base, float(table.std())
        self.centre, self.axes = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.zeros(width, shape.latent))
        self.latents = nn.Buffer(torch.zeros(len(ids), shape.latent), persistent=False)
        self.register_load_state_dict_post_hook(lambda *_: self._project())  # type: ignore[no-untyped-call]
        # What the base was never told. All start at 0, where the network is still the base itself.
        self.entry = nn.Linear(shape.latent + 4, width)
        self.from_end = nn.Embedding(MAX_TOKENS, width)
        self.gates = nn.Linear(width, 2)
        for layer in (self.entry, self.from_end, self.gates):
            for weights in layer.parameters():
                nn.init.zeros_(weights)

    def find_axes(self) -> None:
        """For a new adapter: latents are the base's embeddings on their principal axes, so near words stay near."""
        self.centre.copy_(self.inputs.mean(0).half())
        _, spreads, axes = torch.linalg.svd(self.inputs - self.centre, full_matrices=False)
        whitened = (axes.T * spreads[0] / spreads.clamp_min(spreads[0] / 100))[:, : self.shape.latent]
        self.axes[:, : whitened.shape[1]] = whitened.half()  # As it will be stored.
        self._project()

    def _project(self) -> None:
        projected = (self.inputs - self.centre) @ self.axes
        self.latents.copy_(functional.normalize(projected, dim=-1) * self.shape.embedding_length)

    def embeddings(self) -> Tensor:
        return self.latents

    def can_read(self, word: str) -> bool:
        return True

    def encode(self, sentences: Sequence[Slots]) -> PiecePrompt:
        """A given word of any spelling is read through its own pieces."""
        rows, firsts = [], []
        for slots in sentences:
            words = [self.pieces.of(word) if word else [self.pieces.mask] for word in slots]
            rows.append(
                torch.tensor([self.pieces.start, *(piece for word in words for piece in word), self.pieces.end])
            )
            firsts.append(torch.tensor([1, *map(len, words[:-1])]).cumsum(0))
        plain = super().encode(sentences)
        pieces, first = (
            send(part, plain.ids.device) for part in (pad_sequence(rows, True, -1), pad_sequence(firsts, True))
        )
        return PiecePrompt(plain.ids, plain.given, plain.valid, pieces, first, pieces >= 0)

    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, prompt: Prompt) -> Prediction:
        assert isinstance(prompt, PiecePrompt)
        signal, embed = signal[..., None], self.base.get_input_embeddings()

        # Read each latent alone, by Bayes' rule: evidence · e(w) is its log-likelihood under the word w.
        evidence = signal.sqrt() / (1 - signal).clamp_min(_LEAST_NOISE) * latents
        chances, words = functional.linear(evidence, self.latents, -self.surprisal).softmax(-1).topk(_MIXED)
        weights = chances.square()[..., None]  # An unsure reading stays near the mask.
        shift = (weights * (self.inputs[words] - embed.weight[self.pieces.mask])).sum(-2)
        levels = torch.cat([signal, signal.sqrt(), weights.sum(-2), signal > 0], -1)
        shift = shift + self.scale * self.entry(torch.cat([signal.sqrt() * latents, 4 * levels], -1))
        remaining = prompt.valid.sum(-1, keepdim=True) - prompt.valid.cumsum(-1)
        shift = shift * ~prompt.given[..., None] + 10 * self.scale * self.from_end(remaining)

        # Move each position's mask by that much, and let the base read them together.
        first = prompt.first[..., None].expand_as(shift)
        inputs = embed(prompt.pieces.clamp_min(0)).scatter_add(1, first, shift * prompt.valid[..., None])
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            state = self.base(inputs_embeds=inputs, attention_mask=prompt.attention).logits.gather(1, first).float()

        # Answer with the base's opinion, plus the latent's evidence and the word's frequency, each as far as trusted.
        trust, frequency = self.gates(state).chunk(2, -1)
        table = torch.cat([self.latents, 10 - self.surprisal[:, None]], -1)
        logits = functional.linear(torch.cat([(1 + trust) * evidence, frequency], -1), table, self.bias)
        return Prediction(logits + functional.linear(state.to(self.precision), self.outputs), state)

    def for_sampling(self, prompt: Prompt) -> Callable[[Tensor, Tensor, Tensor], Prediction]:
        assert isinstance(prompt, PiecePrompt)
        return super().for_sampling(replace(prompt, attention=tuned.attention_masks(self.base, prompt.attention)))
