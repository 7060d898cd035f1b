"""From a predicted latent to words, for the variants whose denoiser predicts the latent.

Each takes the latents (..., latent), the denoiser's state (..., width) and the embeddings, and gives logits.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Rounding(nn.Module):
    """Diffusion-LM's: the nearest embedding wins, and since all have one length, that is the largest dot product.

    Steering and the player need probabilities. Their sharpness is learned, but teaches the network nothing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sharpness = nn.Linear(width, 1)
        nn.init.zeros_(self.sharpness.weight)

    def forward(self, latents: Tensor, state: Tensor, embeddings: Tensor) -> Tensor:
        return functional.softplus(self.sharpness(state.detach())) * (latents @ embeddings.T).detach()


class LearnedRounding(Rounding):
    """For an encoder's latents. A word's encoding depends on its context, so the nearest mean is often another word's:
    a "The" that opens a sentence lies nearer to other openers. So each word has a row of its own, which learns to tell
    it from the others in the denoiser's predictions. This too teaches the network nothing.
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
        self.stretch, self.centre = nn.Buffer(torch.ones(())), nn.Buffer(torch.ones(latent))
        self.dense, self.dense_bias = nn.Buffer(torch.ones(latent, latent)), nn.Buffer(torch.ones(latent))
        self.gain, self.shift = nn.Buffer(torch.ones(latent)), nn.Buffer(torch.ones(latent))
        self.words, self.word_bias = nn.Buffer(torch.ones(words, latent)), nn.Buffer(torch.ones(words))

    def forward(self, latents: Tensor, *_: Tensor) -> Tensor:
        hidden = functional.gelu(functional.linear(self.centre + self.stretch * latents, self.dense, self.dense_bias))
        hidden = functional.layer_norm(hidden, self.gain.shape, self.gain, self.shift, 1e-12)
        return functional.linear(hidden, self.words, self.word_bias)
