"""A pretrained base's pass, faster on a CPU. It is no part of the method, and a test holds it to the plain one.

On a short text the time goes into calls as much as into arithmetic, so this makes about half as many as transformers.
"""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.core.masked_lm import MaskedLM

Encoder = Callable[[Tensor, Tensor], Tensor]


class _Packed(nn.Module):
    """A bfloat16 linear layer whose matrix is laid out for an x86 CPU once. Otherwise every product does that anew."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Buffer(torch.ops.mkldnn._reorder_linear_weight(layer.weight, 64), persistent=False)  # noqa: SLF001
        self.bias = None if layer.bias is None else nn.Buffer(layer.bias, persistent=False)

    def forward(self, inputs: Tensor) -> Any:
        inputs = inputs.to(self.weight.dtype)
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")  # noqa: SLF001


class _Halved(nn.Module):
    """A float32 linear layer whose matrix is stored as float16, for an x86 CPU.

    On a short text, a product mostly waits for the matrix to arrive from memory, and this one is half the size.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(layer.weight, layer.bias)

    def forward(self, inputs: Tensor) -> Any:
        return torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)


def _pack(network: nn.Module, names: list[str]) -> None:
    """Replace the linear layers of these `names` with faster ones, where PyTorch has the kernels."""
    if torch.backends.quantized.engine != "x86" or not torch.backends.mkldnn.is_available():
        return
    for name in names:
        layer = cast(nn.Linear, network.get_submodule(name))
        network.set_submodule(name, _Packed(layer) if layer.weight.dtype == torch.bfloat16 else _Halved(layer))


def _pair_rotary_axes(projection: nn.Linear, heads: int) -> None:
    """Reorder the axes of the queries and keys, so that each two that RoPE turns together are neighbours.

    Their products stay the same, and the turn becomes one multiplication of complex numbers.
    """
    for weights in (projection.weight, projection.bias):
        if weights is not None:
            parts = weights.view(3, heads, 2, len(weights) // (6 * heads), -1)
            parts[:2] = parts[:2].transpose(2, 3).reshape_as(parts[:2]).clone()


def _modernbert(base: Any, precision: torch.dtype) -> Encoder:
    """Return `MaskedLM.run_base` for ModernBERT, whose queries and keys have been reordered."""
    config = base.config
    model = base.model
    heads = config.num_attention_heads
    reach = config.local_attention // 2

    def linear(layer: nn.Module, inputs: Tensor) -> Any:
        return layer.forward(inputs.to(precision))

    def encode(inputs: Tensor, present: Tensor) -> Tensor:
        batch, length, width = inputs.shape
        places = torch.arange(length)
        # A position always sees itself, so that padding far from the text has something to attend to.
        distance = (places[:, None] - places).abs()
        seen = present[:, None, None] | (distance == 0)  # (batch, 1, piece, piece)
        masks = {}
        turns = {}
        for kind in set(config.layer_types):
            allowed = seen if kind == "full_attention" else seen & (distance <= reach)
            masks[kind] = torch.where(allowed, 0.0, -torch.inf)
            angles = places[:, None] * getattr(model.rotary_emb, f"{kind}_inv_freq")
            turns[kind] = torch.polar(torch.ones_like(angles), angles)[:, None, None]  # (piece, 1, 1, axes / 2)

        state = model.embeddings.norm.forward(inputs).view(batch * length, width)
        for layer, kind in zip(model.layers, config.layer_types, strict=True):
            projected = linear(layer.attn.Wqkv, layer.attn_norm.forward(state)).float()
            torch.view_as_complex(projected.view(batch, length, 3, heads, -1, 2)[:, :, :2]).mul_(turns[kind])
            queries, keys, values = projected.view(batch, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(queries, keys, values, masks[kind])
            state = state + linear(layer.attn.Wo, attended.transpose(1, 2).reshape(batch * length, width))
            opened, gate = linear(layer.mlp.Wi, layer.mlp_norm.forward(state)).float().chunk(2, -1)
            state = state + linear(layer.mlp.Wo, layer.mlp.act(opened) * gate)
        state = linear(base.head.dense, model.final_norm.forward(state)).float()
        return cast(Tensor, base.head.norm.forward(base.head.act(state))).view(batch, length, width)

    return encode


@torch.no_grad()
def speed_up(network: MaskedLM) -> None:
    """Make a network whose LoRA is merged faster on a CPU. It can't be trained or stored afterwards."""
    if not network.latents.is_cpu:
        return
    base = network.base
    if base.config.model_type == "modernbert":
        for layer in base.model.layers:
            _pair_rotary_axes(layer.attn.Wqkv, base.config.num_attention_heads)
        network.run_base = _modernbert(base, network.precision)  # type: ignore[method-assign,assignment]
    layers = [f"base.{name}" for name, layer in base.named_modules() if isinstance(layer, nn.Linear)]
    _pack(network, ["head", *layers])
