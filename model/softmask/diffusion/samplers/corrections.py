"""The samplers' corrections to a plain draw. `SamplerSettings` has the size of each, and `PlainSettings` has none.

| Correction   | Without it                                                             |
| margin       | One of many draws is sooner or later a very unlikely word              |
| rarity       | Redrawing at every step drifts towards the commonest phrases           |
| revision     | A word that shows confirms itself, however badly it fits               |
| echo         | Neighbours settle on the same word                                     |
| taking turns | Both words of "Rice Curry" give way at once, and leave "Golden Boat"   |

`logits` is (batch, position, words), and the rest (batch, position).
"""

import torch
from torch import Tensor
from torch.nn import functional

from softmask.base.randomness import draw
from softmask.diffusion.samplers.run import READABLE, Run
from softmask.diffusion.samplers.settings import SamplerSettings
from softmask.diffusion.tuned import sparse_draw

# From this signal level on, a latent tells the network something about its word.
_INFORMATIVE = 0.1
# Words rarer than about 1 in 2,000 all get the same bonus: many of the rarest are misspellings.
_MAX_SURPRISAL = 7.5
# A word that is rarer than about 1 in 400 is seldom needed twice in a sentence.
_CONTENT = 6.0
REDRAWING_ALONE = ("revision", "persistence")


def penalise(logits: Tensor, held: Tensor, readable: Tensor, settings: SamplerSettings) -> None:
    """Revision and echo: lower the logits, in place, of the readable words `held` at a position and beside it."""
    # For each position: its left neighbour, itself, and its right neighbour.
    words, shows = (functional.pad(row, (1, 1)).unfold(-1, 3, 1).split(1, -1) for row in (held, readable.float()))
    for word, showing, penalty in zip(words, shows, (settings.echo, settings.revision, settings.echo), strict=True):
        logits.scatter_add_(-1, word, showing * -penalty)


def draw_above(
    logits: Tensor, floor: Tensor, masked: Tensor, bonus: Tensor, temperature: float, uniform: Tensor
) -> Tensor:
    """Margin and rarity: draw among the words that reach the `floor`, with a `bonus` (words) where `masked`."""
    weights = (logits + masked[..., None] * bonus).masked_fill(logits < floor, -torch.inf)
    return draw((weights / temperature).softmax(-1), uniform)


def _draw(run: Run, step: int, logits: Tensor, masked: Tensor, temperature: float) -> Tensor:
    settings = run.settings
    floor = logits.amax(-1, keepdim=True) - settings.margin * settings.temperature
    bonus = settings.rarity * run.model.surprisal.clamp_max(_MAX_SURPRISAL)
    choose = sparse_draw if logits.is_cpu and not settings.plain else draw_above
    return choose(logits, floor, masked, bonus, temperature, run.uniform[:, :, step])


def _ends_greedy(run: Run, step: int) -> bool:
    return step == run.settings.steps - 1 and not run.settings.plain


def take_turns(held: Tensor, proposed: Tensor, probabilities: Tensor, informative: Tensor) -> Tensor:
    """Where informative neighbours both want to change, only the one whose word is less likely does."""
    doubt = 2 - probabilities.gather(-1, held[..., None])[..., 0]
    doubt = doubt * (informative & (proposed != held))
    around = functional.pad(doubt, (1, 1))
    waits = informative & ((doubt <= around[:, :-2]) | (doubt < around[:, 2:]))
    return torch.where(waits, held, proposed)


def tempered_draw(run: Run, step: int, logits: Tensor, held: Tensor, signal: Tensor) -> Tensor:
    """The draw of all but redrawing and clamping. A content word that shows anywhere is an echo under every mask."""
    settings, valid = run.settings, run.prompt.valid
    readable = valid & (signal > READABLE)
    temperature = max(1e-3, 0 if _ends_greedy(run, step) else settings.temperature * settings.cooling)
    if settings.echo:
        content = (readable & (run.model.surprisal[held] > _CONTENT)).float()
        shown = torch.zeros_like(logits[:, 0]).scatter_add_(-1, held, content).clamp_max(1)
        logits = logits.addcmul(shown[:, None], (~readable[..., None]).float(), value=-settings.echo)
    return run.keep_given(_draw(run, step, logits, ~readable, temperature))


def corrected_draw(run: Run, step: int, logits: Tensor, probabilities: Tensor, held: Tensor, signal: Tensor) -> Tensor:
    """The sentence that follows the one `held`."""
    settings, readable = run.settings, signal > READABLE
    cooled = settings.cooling + (1 - settings.cooling) * run.times[step] / run.model.schedule.horizon
    temperature = settings.temperature * cooled
    if temperature < 1e-3 or _ends_greedy(run, step):
        proposed = run.keep_given(logits.argmax(-1))
    else:
        penalise(logits, held, readable, settings)
        proposed = run.keep_given(_draw(run, step, logits, ~readable, temperature))
    if settings.plain:
        return proposed
    return take_turns(held, proposed, probabilities, run.prompt.valid & (signal > _INFORMATIVE))
