"""The random numbers of a run. Each text has its own, so that it depends on no other text and on no other thread."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from softmask.support.devices import send


class RandomNumbers:
    """Draws for a batch, from one of the `generators` for each row. The rows have the given `widths`.

    A fork has fewer positions than the run that it came from. It draws the same numbers, and keeps its own `columns`.
    """

    def __init__(
        self,
        generators: Sequence[np.random.Generator],
        widths: Sequence[int],
        device: torch.device,
        columns: Sequence[int] | None = None,
    ) -> None:
        self._rows = list(zip(generators, widths, strict=True))
        self._device = device
        self._columns = slice(None) if columns is None else list(columns)

    def _draw(self, distribution: Callable[..., np.ndarray], shape: tuple[int, ...]) -> Tensor:
        rows = [distribution(generator, (width, *shape), np.float32)[self._columns] for generator, width in self._rows]
        return send(pad_sequence([*map(torch.from_numpy, rows)], batch_first=True), self._device)

    def uniform(self, *shape: int) -> Tensor:
        """Return numbers in [0, 1): (batch, position, *shape)."""
        return self._draw(np.random.Generator.random, shape)

    def noises(self, steps: int, latent: int, in_advance: bool) -> Iterator[Tensor]:
        """Return ε (batch, position, latent) for each step. Wide latents are too many to be drawn `in_advance`."""
        if in_advance:
            return iter(self._draw(np.random.Generator.standard_normal, (steps, latent)).unbind(2))
        return (self._draw(np.random.Generator.standard_normal, (latent,)) for _ in range(steps))


def correlated(noises: Iterator[Tensor], persistence: float) -> Iterator[Tensor]:
    """Yield noises that are each still standard normal, but have the correlation `persistence` with the one before."""
    noise = next(noises)
    yield noise
    for fresh in noises:
        noise = persistence * noise + (1 - persistence**2) ** 0.5 * fresh
        yield noise
