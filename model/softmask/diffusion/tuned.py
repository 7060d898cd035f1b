"""Faster equivalents of plain code elsewhere. Nothing here is part of the method, and tests hold each to the plain one.

On a short sentence the time goes into calls more than into arithmetic, so what a run's steps share is looked up once.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


def convolve(layer: nn.Conv2d, words: Tensor) -> Tensor:
    """`layer` along the positions of `words` (batch, position, width)."""
    if words.is_cuda:  # cuDNN builds a kernel for each new shape of batch, which takes far longer than the step.
        return sliding_sum(layer.weight, words)
    return layer.forward(words[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]


def sliding_sum(kernel: Tensor, words: Tensor) -> Tensor:
    return (functional.pad(words, (0, 0, 2, 2)).unfold(1, 5, 1) * kernel[:, 0, 0]).sum(-1)


def _block(block: Any, valid: Tensor) -> Callable[[Tensor], Tensor]:
    """`Block.forward`, without gradients, on a state of (batch × position, width)."""
    (batch, length), width, present = valid.shape, block.feed_in.in_features, valid[..., None].float()
    bias, heads = block.attention_bias(valid).contiguous(), block.heads
    norms = [((width,), norm.weight, norm.bias) for norm in (block.attention_norm, block.feed_norm)]
    layers = block.attention_in, block.attention_out, block.feed_in, block.feed_out
    attention_in, attention_out, feed_in, feed_out = (layer.weight.T.contiguous() for layer in layers)
    # The convolution is five shifted views of one padded buffer: setting up a real one costs more than these sums.
    padded = present.new_zeros(batch, length + 4, width)
    taps = block.neighbours.weight[:, 0, 0].T.contiguous()
    shifts = [(padded[:, start : start + length], tap) for start, tap in enumerate(taps)]
    inside, centre = shifts.pop(2)[0], taps[2] + 1

    def forward(state: Tensor) -> Tensor:
        projected = torch.layer_norm(state, *norms[0]).mm(attention_in).view(batch, length, 3, heads, -1)
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        state = state.addmm(attended.transpose(1, 2).reshape_as(state), attention_out)
        mixed = torch.mul(torch.layer_norm(state, *norms[1]).view_as(inside), present, out=inside) * centre
        for shifted, tap in shifts:
            mixed.addcmul_(shifted, tap)
        return state.addmm(mixed.view_as(state).mm(feed_in).relu_(), feed_out)

    return forward


def blocks(plain: nn.ModuleList, valid: Tensor) -> Callable[[Tensor], Tensor]:
    """`Blocks.forward`, without gradients."""
    layers = [_block(block, valid) for block in plain]
    return lambda state: reduce(lambda flat, layer: layer(flat), layers, state.flatten(0, 1)).view_as(state)


def transformer(network: Any, given: Tensor, valid: Tensor, positions: Tensor) -> Callable[[Tensor, Tensor], Any]:
    """`SmallTransformer.forward`, without gradients. Each sum over the vocabulary is one product with `table`."""
    shape, layers, ones = network.shape, blocks(network.blocks, valid), torch.ones_like(positions[..., :1])
    words, spare = len(network.prior), -len(network.prior) % 16  # Impossible words fill up whole cache lines.
    features, embeddings = (functional.pad(part, (0, 0, 0, spare)) for part in (network.features, network.embeddings()))
    prior = functional.pad(network.prior, (0, spare), value=-1e4)
    table = torch.cat([features.T * (2 * shape.width**-0.5), embeddings.T, prior[None]])

    def forward(latents: Tensor, time: Tensor) -> tuple[Tensor, ...]:
        level = network.level[0](network.noise_cues(latents, time, given))
        level = level * torch.special.ndtr(level)  # GELU, without the set-up cost of its own kernel.
        sharpened = functional.softplus(network.sharpness(level)) * latents
        mixture = (torch.cat([sharpened, ones], -1) @ table[shape.width :]).softmax(-1)
        entry = network.entry(torch.cat([latents, level], -1))
        state = positions.add(mixture @ features, alpha=3).add(entry, alpha=0.3)
        state = network.norm(layers(state))
        gate = network.gate(state)
        if network.readout:
            clean = torch.addcmul(network.exit(state) * shape.latent**-0.5, gate.sigmoid(), mixture @ embeddings)
            return network.readout(clean, state, embeddings[:words]), state, clean
        logits = torch.cat([state, functional.softplus(gate) * latents, ones], -1) @ table
        return logits[..., :words].contiguous(), state

    return forward


def sparse_draw(
    logits: Tensor, floor: Tensor, masked: Tensor, bonus: Tensor, temperature: float, uniform: Tensor
) -> Tensor:
    """`corrections.draw_above`, on a CPU, from a list of the few words that reach the floor."""
    words, every = logits.shape[-1], logits.numpy()
    listed = np.flatnonzero(~(every < floor.numpy()))
    place, word = np.divmod(listed, words)
    bounds = np.searchsorted(place, np.arange(masked.numel() + 1))
    first, last = bounds[:-1], bounds[1:] - 1
    weights = every.ravel()[listed] + masked.numpy().ravel()[place] * bonus.numpy()[word]
    weights = np.exp((weights - np.maximum.reduceat(weights, first)[place]) / temperature)
    # Whole numbers add up exactly, so a position's draw doesn't depend on those before it.
    counts = (weights * 2.0**32).astype(np.int64)
    sums = counts.cumsum()
    before = sums[first] - counts[first]
    point = before + np.ceil((1 - uniform.numpy().ravel()) * (sums[last] - before)).astype(np.int64)
    return torch.from_numpy(word[np.searchsorted(sums, point).clip(first, last)]).view(masked.shape)
