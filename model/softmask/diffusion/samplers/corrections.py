"""The redrawing sampler's corrections to a plain draw. `SamplerSettings` has the size of each.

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
from softmask.diffusion.samplers.contractions import keep_contractions
from softmask.diffusion.samplers.run import Run
from softmask.diffusion.samplers.settings import SamplerSettings
from softmask.diffusion.tuned import sparse_draw

# From these signal levels on, a latent tells the network something about its word, and then the word itself.
_INFORMATIVE, _READABLE = 0.1, 0.3
# Words rarer than about 1 in 2,000 all get the same bonus: many of the rarest are misspellings.
_MAX_SURPRISAL = 7.5
# A word that is rarer than about 1 in 400 is seldom needed twice in a sentence.
_CONTENT = 6.0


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


def take_turns(held: Tensor, proposed: Tensor, probabilities: Tensor, informative: Tensor) -> Tensor:
    """Where informative neighbours both want to change, only the one whose word is less likely does."""
    doubt = 2 - probabilities.gather(-1, held[..., None])[..., 0]
    doubt = doubt * (informative & (proposed != held))
    around = functional.pad(doubt, (1, 1))
    waits = informative & ((doubt <= around[:, :-2]) | (doubt < around[:, 2:]))
    return torch.where(waits, held, proposed)


def tempered_draw(run: Run, step: int, logits: Tensor, held: Tensor, signal: Tensor) -> Tensor:
    """The draw of fading and ancestral sampling. A content word that shows anywhere is an echo under every mask."""
    settings, readable, surprisal = run.settings, run.prompt.valid & (signal > _READABLE), run.model.surprisal
    temperature = max(1e-3, settings.temperature * settings.cooling * (step < settings.steps - 1))  # It ends greedy.
    shown = torch.zeros_like(logits[:, 0]).scatter_add_(-1, held, (readable & (surprisal[held] > _CONTENT)).float())
    logits = logits - settings.echo * shown.clamp_max(1)[:, None] * ~readable[..., None]
    logits = keep_contractions(logits, held * run.prompt.valid, readable | ~run.prompt.valid, run.model.vocabulary)
    floor = logits.amax(-1, keepdim=True) - settings.margin * settings.temperature
    bonus = settings.rarity * surprisal.clamp_max(_MAX_SURPRISAL)
    choose = sparse_draw if logits.is_cpu else draw_above
    return run.keep_given(choose(logits, floor, ~readable, bonus, temperature, run.uniform[:, :, step]))


def corrected_draw(run: Run, step: int, logits: Tensor, probabilities: Tensor, held: Tensor, signal: Tensor) -> Tensor:
    """The sentence that follows the one `held`. The last step is greedy."""
    settings, readable = run.settings, signal > _READABLE
    cooled = settings.cooling + (1 - settings.cooling) * run.times[step] / run.model.schedule.horizon
    temperature = settings.temperature * cooled
    if temperature < 1e-3 or step == settings.steps - 1:
        proposed = logits.argmax(-1)
    else:
        penalise(logits, held, readable, settings)
        floor = logits.amax(-1, keepdim=True) - settings.margin * settings.temperature
        bonus = settings.rarity * run.model.surprisal.clamp_max(_MAX_SURPRISAL)
        choose = sparse_draw if logits.is_cpu else draw_above
        proposed = choose(logits, floor, ~readable, bonus, temperature, run.uniform[:, :, step])
    return take_turns(held, run.keep_given(proposed), probabilities, run.prompt.valid & (signal > _INFORMATIVE))
