"""Corrections to the plain draw of `core/samplers.py`. `SamplerSettings` has the size of each.

| Correction   | What happens without it                                                |
| margin       | One of the many draws is sooner or later a very unlikely word          |
| rarity       | Drawing again at every step drifts towards the commonest phrases       |
| revision     | A word that shows confirms itself, however badly it fits               |
| echo         | Neighbours settle on the same word                                     |
| no haste     | The piece 't comes first, and too many sentences are negations         |
| taking turns | Both words of "Rice Curry" give way at once, and leave "Golden Boat"   |

Logits are (batch, position, vocabulary), and the other tensors are (batch, position).
"""

import torch
from torch import Tensor
from torch.nn import functional

from softmask.core.samplers import READABLE, State, pick
from softmask.diffusion.model import Diffusion
from softmask.diffusion.settings import SamplerSettings
from softmask.diffusion.sparse_draw import sparse_draw

# From this signal level on, a latent tells the network something about its word.
_INFORMATIVE = 0.1
# Words rarer than about 1 in 2,000 all get the same bonus, since many of the rarest are misspellings.
_MAX_SURPRISAL = 7.5
# A word that is rarer than about 1 in 400 is seldom needed twice in a sentence.
_CONTENT = 6.0
COLDEST = 1e-3


def at(values: Tensor, ids: Tensor) -> Tensor:
    """Return the entries of `values` (..., vocabulary) that belong to the words `ids` (...)."""
    return values.gather(-1, ids[..., None])[..., 0]


def marks(logits: Tensor, ids: Tensor, shows: Tensor, offsets: tuple[int, ...]) -> Tensor:
    """Count, for each position and word, how often that word shows at the given `offsets` from that position."""
    counts = torch.zeros_like(logits)
    for offset in offsets:
        # Padding on one side and cutting on the other shifts a row.
        shifted_ids = functional.pad(ids, (-offset, offset))
        shifted_shows = functional.pad(shows.float(), (-offset, offset))
        counts.scatter_add_(-1, shifted_ids[..., None], shifted_shows[..., None])
    return counts


def draw_above(
    logits: Tensor, floor: Tensor, masked: Tensor, bonus: Tensor, temperature: float, uniform: Tensor
) -> Tensor:
    """Draw among the words whose logits reach the `floor`, with a `bonus` (vocabulary) at the `masked` positions."""
    weights = (logits + masked[..., None] * bonus).masked_fill(logits < floor, -torch.inf)
    return pick((weights / temperature).softmax(-1), uniform)


def take_turns(held: Tensor, proposed: Tensor, probabilities: Tensor, informative: Tensor) -> Tensor:
    """Return the `proposed` words. But where two neighbours both want to change, only the less likely one does."""
    wants_to_change = informative & (proposed != held)
    doubt = (2 - at(probabilities, held)) * wants_to_change
    around = functional.pad(doubt, (1, 1))
    waits = informative & ((doubt <= around[:, :-2]) | (doubt < around[:, 2:]))
    return torch.where(waits, held, proposed)


class Corrections:
    """The corrected draws of one run of a `model`.

    `last` is the time before the run's last step. After a draw, `added` has what each correction added to the logits
    of the drawn words.
    """

    def __init__(self, settings: SamplerSettings, model: Diffusion, last: float) -> None:
        self._settings = settings
        self._alphabet = model.alphabet
        self._surprisal = model.surprisal
        self._horizon = model.schedule.horizon
        self._last = last
        self._bonus = settings.rarity * model.surprisal.clamp_max(_MAX_SURPRISAL)
        self.added: dict[str, Tensor] = {}

    def _ends_greedy(self, state: State) -> bool:
        """Tell whether this is the last step, which takes the likeliest words since nothing can mend them later."""
        return state.t == self._last and not self._settings.plain

    def _draw(self, logits: Tensor, masked: Tensor, temperature: float, uniform: Tensor) -> Tensor:
        """Draw with the margin and the bonus for rarity."""
        floor = logits.amax(-1, keepdim=True) - self._settings.margin * self._settings.temperature
        choose = sparse_draw if logits.is_cpu and not self._settings.plain else draw_above
        return choose(logits, floor, masked, self._bonus, temperature, uniform)

    def steady_draw(self, logits: Tensor, uniform: Tensor, state: State) -> Tensor:
        """Draw at one temperature throughout. A content word that shows anywhere is an echo under every mask."""
        settings = self._settings
        held = state.texts.ids
        shows = state.texts.valid & (state.signal > READABLE)

        is_content = shows & (self._surprisal[held] > _CONTENT)
        is_shown = torch.zeros_like(logits[:, 0]).scatter_add_(-1, held, is_content.float()).clamp_max(1)
        if settings.echo:
            logits = logits.addcmul(is_shown[:, None], (~shows[..., None]).float(), value=-settings.echo)

        temperature = 0 if self._ends_greedy(state) else settings.temperature * settings.cooling
        ids = self._draw(logits, ~shows, max(COLDEST, temperature), uniform)
        self.added = {"rarity": self._bonus[ids] * ~shows, "echo": -settings.echo * is_shown.gather(1, ids) * ~shows}
        return ids

    def unhasty_draw(self, logits: Tensor, uniform: Tensor, state: State) -> Tensor:
        """Draw as `steady_draw` does, for a sampler in which the first piece to show decides its neighbours."""
        if not self._settings.plain:
            logits = self._alphabet.without_haste(logits, state.texts, shows=state.signal > READABLE)
        return self.steady_draw(logits, uniform, state)

    def cooling_draw(self, logits: Tensor, uniform: Tensor, state: State) -> Tensor:
        """Draw at a temperature that falls with the time, and question the words that already show."""
        settings = self._settings
        texts = state.texts
        shows = state.signal > READABLE
        temperature = settings.temperature * (settings.cooling + (1 - settings.cooling) * state.t / self._horizon)

        # 1. Propose a word for every position.
        is_greedy = temperature < COLDEST or self._ends_greedy(state)
        if is_greedy:
            ids = logits.argmax(-1)
        else:
            echo = marks(logits, texts.ids, shows, offsets=(-1, 1)).mul_(-settings.echo)
            revision = marks(logits, texts.ids, shows, offsets=(0,)).mul_(-settings.revision)
            ids = self._draw(logits + echo + revision, ~shows, temperature, uniform)

        # 2. Let neighbours take turns.
        if not settings.plain:
            informative = texts.valid & (state.signal > _INFORMATIVE)
            ids = take_turns(texts.ids, texts.holding(ids).ids, logits.softmax(-1), informative)

        self.added = {}
        if not is_greedy:
            self.added = {"rarity": self._bonus[ids] * ~shows, "echo": at(echo, ids), "revision": at(revision, ids)}
        return ids
