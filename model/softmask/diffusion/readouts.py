"""The variants of the small transformer that predict a latent, as Diffusion-LM does, and then read a word from it.

Each readout takes the predicted latents (..., latent), the network's state (..., width) and the embeddings
(vocabulary, latent), and returns logits (..., vocabulary).
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.core.denoiser import Prediction
from softmask.core.transformer import Architecture, Transformer
from softmask.diffusion.variant import Variant


class Rounding(nn.Module):
    """Diffusion-LM's readout takes the nearest embedding. All have one length, so it has the largest dot product.

    Steering and the player need probabilities. Their sharpness is learned, but teaches the network nothing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sharpness = nn.Linear(width, 1)
        nn.init.zeros_(self.sharpness.weight)

    def forward(self, latents: Tensor, state: Tensor, embeddings: Tensor) -> Tensor:
        return functional.softplus(self.sharpness(state.detach())) * (latents @ embeddings.T).detach()


class LearnedRounding(Rounding):
    """The rounding for an encoder's latents, in which each word has a learned row of its own.

    A word's encoding depends on its context, so the nearest mean is often another word's: a "The" that opens a sentence
    lies nearer to other openers. The rows learn to tell them apart, and teach the network nothing.
    """

    def __init__(self, width: int, words: int, latent: int) -> None:
        super().__init__(width)
        self.words = nn.Linear(latent, words, bias=False)

    def forward(self, latents: Tensor, state: Tensor, embeddings: Tensor) -> Tensor:
        return functional.softplus(self.sharpness(state.detach())) * self.words.forward(latents.detach())


class FrozenHead(nn.Module):
    """A masked language model's head (§4.4), with a row for each of the corpus's words.

    Latents are centred and short. `stretch` and `centre` take them back to the encoder's own space.
    """

    def __init__(self, words: int, latent: int) -> None:
        super().__init__()
        self.stretch = nn.Buffer(torch.ones(()))
        self.centre = nn.Buffer(torch.ones(latent))
        self.dense = nn.Buffer(torch.ones(latent, latent))
        self.dense_bias = nn.Buffer(torch.ones(latent))
        self.gain = nn.Buffer(torch.ones(latent))
        self.shift = nn.Buffer(torch.ones(latent))
        self.words = nn.Buffer(torch.ones(words, latent))
        self.word_bias = nn.Buffer(torch.ones(words))

    def forward(self, latents: Tensor, *_: Tensor) -> Tensor:
        hidden = functional.gelu(functional.linear(self.centre + self.stretch * latents, self.dense, self.dense_bias))
        hidden = functional.layer_norm(hidden, self.gain.shape, self.gain, self.shift, 1e-12)
        return functional.linear(hidden, self.words, self.word_bias)


class LatentTransformer(Transformer):
    """A small transformer whose last layer predicts the clean latent. On an encoder, its embeddings are frozen."""

    def __init__(self, surprisal: Tensor, shape: Architecture, variant: Variant) -> None:
        super().__init__(surprisal, shape)
        self.directions.requires_grad_(not variant.encoder)
        self.exit = nn.Linear(shape.width, shape.latent)
        self.readout: nn.Module
        if not variant.rounds:
            self.readout = FrozenHead(len(surprisal), shape.latent)
        elif variant.encoder:
            self.readout = LearnedRounding(shape.width, len(surprisal), shape.latent)
        else:
            self.readout = Rounding(shape.width)

    def answer(self, state: Tensor, evidence: Tensor, mixture: Tensor) -> Prediction:
        """Predict each latent from the context, plus the words that it resembles as far as those are trusted."""
        embeddings = self.embeddings()
        own = self.gate(state).sigmoid() * (mixture @ embeddings)  # (batch, position, latent)
        clean = self.exit(state) / math.sqrt(self.shape.latent) + own
        return Prediction(self.readout(clean, state, embeddings), state, clean)
