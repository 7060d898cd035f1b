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


class FrozenHead(nn.Module):
    """A masked language model's head (§4.4), with a row for each of the corpus's words.

    Latents are centred and short. `stretch` and `centre` take them back to the encoder's own space.
    """

    stretch: Tensor
    centre: Tensor
    dense: Tensor
    dense_bias: Tensor
    gain: Tensor
    shift: Tensor
    words: Tensor
    word_bias: Tensor

    def __init__(self, words: int, latent: int) -> None:
        super().__init__()
        shapes = {"stretch": (), "dense": (latent, latent), "words": (words, latent), "word_bias": (words,)}
        for name, shape in (shapes | dict.fromkeys(("centre", "dense_bias", "gain", "shift"), (latent,))).items():
            self.register_buffer(name, torch.ones(shape))

    def forward(self, latents: Tensor, *_: Tensor) -> Tensor:
        hidden = functional.gelu(functional.linear(self.centre + self.stretch * latents, self.dense, self.dense_bias))
        hidden = functional.layer_norm(hidden, self.gain.shape, self.gain, self.shift, 1e-12)
        return functional.linear(hidden, self.words, self.word_bias)
