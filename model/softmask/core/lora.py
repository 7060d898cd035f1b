"""LoRA (Hu et al., 2021): a frozen network learns through a low-rank addition to each of its linear layers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_SCALE = 2


def _freeze(module: nn.Module, precision: torch.dtype) -> None:
    """Its own parameters become buffers that aren't saved, so that a file of weights holds only what was learned."""
    for name, weights in list(module.named_parameters(recurse=False)):
        delattr(module, name)
        module.register_buffer(name, weights.detach().to(precision), persistent=False)


class LowRank(nn.Module):
    """Wx + 2·BAx. B starts at 0, so at first the layer is unchanged."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen, self.down = frozen, nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).to(self.frozen.weight.dtype)
        outputs = functional.linear(rows, self.frozen.weight, self.frozen.bias)
        return outputs.addmm_(self.down(rows), self.up.T.to(rows.dtype), alpha=_SCALE).view(*inputs.shape[:-1], -1)


def adapt(network: nn.Module, rank: int, precision: torch.dtype) -> None:
    """Freeze all but the norms, and add LoRA. The linear layers' products will be in `precision`."""
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear):
            _freeze(module, precision)
            network.set_submodule(name, LowRank(module, rank))
        elif not isinstance(module, nn.LayerNorm):
            _freeze(module, torch.float32)


@torch.no_grad()
def merge(network: nn.Module) -> None:
    """Once it has learned, each layer can be the one matrix W + 2·BA again, which is faster."""
    for name, module in list(network.named_modules()):
        if isinstance(module, LowRank):
            module.frozen.weight.copy_(module.frozen.weight.float() + _SCALE * module.up @ module.down.weight)
            network.set_submodule(name, module.frozen)
