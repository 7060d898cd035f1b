"""The samplers that a user can choose. Each is a function of `core/samplers.py` with the draw that suits it.

To add one, write a function like those, and give it a line in `SAMPLERS`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from softmask.core.samplers import Draw, State, ancestral, fade, greedy_draw, redraw, unmask
from softmask.diffusion.corrections import Corrections
from softmask.diffusion.settings import SamplerSettings

# At 1 the ancestral sampler is exact, and a little less noise gives more typical words.
_SPREAD = 0.85
# With this power, a fading word has seven eighths of its signal when the next word is drawn. Beside a fainter word,
# the model makes more slips.
_FADE_POWER = 3
_FOR_REDRAWING = ("revision", "persistence")


@dataclass(frozen=True)
class Sampler:
    """A sampler, with what the product needs to know of it."""

    label: str  # Its name on the page.
    help: str  # It completes the sentence "This sampler …".
    sample: Callable[..., Iterator[State]]  # It takes the arguments that `core/samplers.py` lists.
    draw: Callable[[Corrections], Draw] = attrgetter("steady_draw")  # Which draw it is given.
    options: Callable[[SamplerSettings], dict[str, float]] = lambda settings: {}  # Any further arguments.
    ignores: tuple[str, ...] = _FOR_REDRAWING  # The settings for which it has no use.
    word_by_word: bool = False  # Whether its words appear in turn, whatever the schedule's buckets.
    exact_times: bool = False  # Whether its times must not be rounded.
    spare_steps: int | None = None  # If it has a use for only so many more steps than there are masked positions.


SAMPLERS = {
    "redrawing": Sampler(
        "Redrawing",
        "draws every word anew at each step, and noises it by its importance",
        redraw,
        draw=attrgetter("cooling_draw"),
        ignores=(),
    ),
    "clamping": Sampler(
        "Clamping",
        "takes the likeliest words, and a posterior step towards them, as Diffusion-LM does",
        ancestral,
        draw=lambda corrections: greedy_draw,
        options=lambda settings: {"spread": settings.temperature},
        ignores=("cooling", "margin", "rarity", "echo", *_FOR_REDRAWING),
    ),
    "fading": Sampler(
        "Fading",
        "lets one word fade in at a time, where the least important one is expected",
        fade,
        draw=attrgetter("unhasty_draw"),
        options=lambda settings: {"power": 1 if settings.plain else _FADE_POWER},
        word_by_word=True,
        exact_times=True,
        spare_steps=1,
    ),
    "ancestral": Sampler(
        "Ancestral",
        "draws every word, and takes a posterior step towards it",
        ancestral,
        options=lambda settings: {"spread": 1 if settings.plain else _SPREAD},
    ),
    "unmasking": Sampler(
        "Unmasking",
        "uses hard masks: it shows some words at each step, for good",
        unmask,
        draw=attrgetter("unhasty_draw"),
        word_by_word=True,
        spare_steps=0,
    ),
    "remasking": Sampler(
        "Remasking",
        "is unmasking that masks a tenth of the shown words again at each step",
        partial(unmask, remasking=0.1),
        draw=attrgetter("unhasty_draw"),
        word_by_word=True,
    ),
}
