"""The reverse process: four ways to get from noise to a text with a trained denoiser.

Each sampler is a generator that yields its `State` after every step. All take the same arguments:

- `denoiser` guesses the words behind the latents.
- `schedule` says how much signal a bucket has at each time.
- `ranker` applies an order, and so decides which words show first.
- `state` is where the run starts. That is `pure_noise` for a new text, but any other state will do, which is how a
  text is rewritten and how a run is forked.
- `times` are the times to step to. They fall to 0.
- `randomness` has the random numbers of each step.
- `draw` chooses a word from the logits at every position.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from softmask.core.denoiser import Denoiser, Texts
from softmask.core.importance import ranks
from softmask.core.orders import Ranker
from softmask.core.schedule import Schedule, corrupt, posterior_step, signal_level

# From this signal level on, a latent gives its word away.
READABLE = 0.3


class State(NamedTuple):
    """What a sampler holds at the time `t`. The last three fields tell how the step to it came about."""

    t: float
    texts: Texts  # The word at each position. Where the signal is 0, it is only the latest guess.
    signal: Tensor  # (batch, position)
    latents: Tensor | None = None  # (batch, position, latent): what the denoiser read.
    probabilities: Tensor | None = None  # (batch, position, vocabulary): what it predicted.
    buckets: Tensor | None = None  # (batch, position): how the words were ranked, if the sampler uses buckets.


class Randomness(NamedTuple):
    """The random numbers of one step."""

    noise: Tensor  # (batch, position, latent): ε, from the standard normal distribution.
    uniform: Tensor  # (batch, position): a number in [0, 1) for the draw of each word.


# A draw takes the logits, the uniform numbers and the state before the step, and returns ids (batch, position).
Draw = Callable[[Tensor, Tensor, State], Tensor]


def pure_noise(texts: Texts, schedule: Schedule) -> State:
    """Return the state at t = T, in which only the given words have any signal. The other ids may be anything."""
    return State(schedule.horizon, texts, signal=texts.given.float())


def fresh_randomness(texts: Texts, latent: int) -> Iterator[Randomness]:
    """Yield new random numbers for as many steps as are taken."""
    shape = texts.ids.shape
    device = texts.ids.device
    while True:
        yield Randomness(torch.randn(*shape, latent, device=device), torch.rand(shape, device=device))


def pick(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Draw an index from `probabilities` (..., choices), by seeing where a `uniform` number (...) falls among them."""
    cumulative = probabilities.cumsum(-1)
    # 1 − u lies in (0, 1], so a word of probability 0 is never the answer, at either end.
    point = (1 - uniform[..., None]) * cumulative[..., -1:]
    return torch.searchsorted(cumulative, point)[..., 0].clamp_max(probabilities.shape[-1] - 1)


def plain_draw(logits: Tensor, uniform: Tensor, state: State) -> Tensor:
    """Draw each word with the probability that the denoiser gave it."""
    return pick(logits.softmax(-1), uniform)


def greedy_draw(logits: Tensor, uniform: Tensor, state: State) -> Tensor:
    """Take the likeliest word at each position. Diffusion-LM (Li et al., 2022) calls this clamping."""
    return logits.argmax(-1)


def guess(
    denoiser: Denoiser, schedule: Schedule, latents: Tensor, state: State, random: Randomness, draw: Draw
) -> tuple[Texts, Tensor]:
    """Let the denoiser read `latents`, and draw a word at each free position. Return the texts and probabilities."""
    time = state.signal.new_full((1,), state.t) / schedule.horizon
    logits = denoiser(latents, time, state.signal, state.texts).logits  # (batch, position, vocabulary)
    ids = draw(logits, random.uniform, state)  # (batch, position)
    return state.texts.holding(ids), logits.softmax(-1)


def redraw(
    denoiser: Denoiser,
    schedule: Schedule,
    ranker: Ranker,
    state: State,
    times: Iterable[float],
    randomness: Iterable[Randomness],
    draw: Draw = plain_draw,
) -> Iterator[State]:
    """Draw the whole text anew at every step, and noise it again in the ranker's order.

    The paper doesn't say how to rank words that aren't written yet, so this ranks the latest draw.
    """
    for t, random in zip(times, randomness, strict=False):
        # 1. Noise each word to its signal level. At first that is 0, and there is only noise.
        latents = corrupt(denoiser.embed(state.texts.ids), state.signal, random.noise)

        # 2. Guess a whole text.
        texts, probabilities = guess(denoiser, schedule, latents, state, random, draw)

        # 3. Rank its words. The least important ones get their signal first, so the next guess will keep them.
        buckets = ranker.buckets(texts.ids, texts.valid, probabilities)
        signal = schedule.signal(t, buckets).masked_fill(texts.given, 1.0)
        state = State(t, texts, signal, latents, probabilities, buckets)
        yield state


def ancestral(
    denoiser: Denoiser,
    schedule: Schedule,
    ranker: Ranker,
    state: State,
    times: Iterable[float],
    randomness: Iterable[Randomness],
    draw: Draw = plain_draw,
    spread: float = 1.0,
) -> Iterator[State]:
    """Move the latents a little towards the drawn words at every step. This is DDPM's sampler (Ho et al., 2020).

    Each draw leaves a trace in its latent, and the traces add up until one word is certain. A step's new noise is
    scaled by `spread`: at 1 the process is exact, and less gives more typical words.
    """
    before = state  # The state one step earlier, at whose signal level `state.latents` were made.
    for t, random in zip(times, randomness, strict=False):
        # 1. Take a posterior step from the last latents towards the last draw. The first step has no last latents.
        clean = denoiser.embed(state.texts.ids)
        if state.latents is None:
            latents = corrupt(clean, state.signal, random.noise)
        else:
            latents = posterior_step(state.latents, clean, before.signal, state.signal, spread * random.noise)

        # 2. Guess a whole text.
        texts, probabilities = guess(denoiser, schedule, latents, state, random, draw)

        # 3. Find each word's next signal level.
        buckets = ranker.buckets(texts.ids, texts.valid, probabilities)
        signal = schedule.signal(t, buckets).masked_fill(texts.given, 1.0)
        before = state
        state = State(t, texts, signal, latents, probabilities, buckets)
        yield state


def fade(
    denoiser: Denoiser,
    schedule: Schedule,
    ranker: Ranker,
    state: State,
    times: Iterable[float],
    randomness: Iterable[Randomness],
    draw: Draw = plain_draw,
    power: float = 1.0,
) -> Iterator[State]:
    """Let the words fade in one after another. This is soft-masking with a bucket for each word.

    Words that appear together can't agree with each other, so here they take turns. A clock counts down to 0, and the
    word with turn k fades in while the clock runs from k + 2 to k. With one step more than there are masked words,
    each step begins one word and finishes the one before it.

    A word that has the share x of its fade ahead has the signal 1 − x^`power`. At a power of 1 it rises evenly, and a
    higher one makes the word clearer by the time that the next is drawn.
    """
    start = state.t
    masked = state.texts.valid & (state.signal == 0)
    # With n masked words the turns are n − 1 down to 0, so the first word starts to fade in at n + 1.
    full_clock = masked.sum(-1, keepdim=True) + 1  # (batch, 1)
    # In a rewrite or a fork, a word may have some signal at the start. It gets the turn at which it would have that
    # signal now. A masked word's turn is only a placeholder, which stage 2 replaces.
    turns = (full_clock - 2 * (1 - state.signal) ** (1 / power)).clamp_min(0)  # (batch, position)

    for t, random in zip(times, randomness, strict=False):
        # 1. Noise each word to its signal level, and guess a whole text.
        latents = corrupt(denoiser.embed(state.texts.ids), state.signal, random.noise)
        texts, probabilities = guess(denoiser, schedule, latents, state, random, draw)

        # 2. Give out the turns among the masked words: the highest priority gets turn 0, and comes last. Ranking the
        # drawn words would always put the commonest draw first, so this ranks what is expected at each position.
        masked = texts.valid & (state.signal == 0)
        priority = ranker.expected_priority(texts.ids, texts.valid, probabilities)
        turns = torch.where(masked, ranks(priority, masked), turns)

        # 3. Read each signal level off the clock. The factor 2 in the power undoes the schedule's root.
        clock = full_clock * (t / start)
        progress = ((clock - turns) / 2).clamp_min(0) ** (2 * power)
        signal = signal_level(progress).masked_fill(texts.given, 1.0)
        state = State(t, texts, signal, latents, probabilities)
        yield state


def unmask(
    denoiser: Denoiser,
    schedule: Schedule,
    ranker: Ranker,
    state: State,
    times: Iterable[float],
    randomness: Iterable[Randomness],
    draw: Draw = plain_draw,
    remasking: float = 0.0,
) -> Iterator[State]:
    """Show some words for good at every step. This is the sampler of MDLM and LLaDA, whose masks are all or nothing.

    With `remasking`, a written word has that chance at each step to be masked again (ReMDM; Wang et al., 2025).
    """
    start = state.t
    writable = state.texts.valid & (state.signal < READABLE)
    count = writable.sum(-1, keepdim=True)  # (batch, 1)
    masked = writable
    state = state._replace(signal=(~masked).float())

    for t, random in zip(times, randomness, strict=False):
        # 1. Guess a word under every mask. The words that show stay as they are.
        latents = corrupt(denoiser.embed(state.texts.ids), state.signal, random.noise)
        guessed, probabilities = guess(denoiser, schedule, latents, state, random, draw)
        texts = guessed.holding(torch.where(masked, guessed.ids, state.texts.ids))

        # 2. Choose the words that are masked again. They get the highest priority, so that they are among the masks.
        again = writable & ~masked & (random.uniform < remasking)
        priority = ranker.expected_priority(texts.ids, texts.valid, probabilities)
        priority = priority.masked_fill(again, torch.inf)

        # 3. The number of masks falls with the time. The positions with the highest priorities keep theirs.
        masks_left = (count * t / start).round()
        masked = ranks(priority, masked | again) < masks_left
        state = State(t, texts, (~masked).float(), latents, probabilities)
        yield state
