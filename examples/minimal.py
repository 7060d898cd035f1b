"""Train a tiny diffusion language model, and watch it write. Run it with `python examples/minimal.py`.

It uses `softmask.core` alone, downloads nothing and takes under a minute on one core. docs/learn.md walks through it.
"""

import itertools

import torch
from torch import Tensor

from softmask.core.denoiser import Denoiser, Texts
from softmask.core.importance import inverse_document_frequency, surprisal
from softmask.core.loss import diffusion_loss, signal_at
from softmask.core.orders import ORDERS, Ranker
from softmask.core.samplers import READABLE, State, fresh_randomness, pick, pure_noise, redraw
from softmask.core.schedule import Schedule
from softmask.core.transformer import Architecture, Transformer

# 1. A made-up language. Each word in capitals stands for any word of its list. A verb has to agree with its subject.
LENGTH = 9
PATTERNS = [
    "the ANIMAL DOES a THING in the PLACE .",
    "the ANIMALS DO a THING in the PLACE .",
    "in the PLACE the ANIMAL DOES a THING .",
    "in the PLACE the ANIMALS DO a THING .",
]
CHOICES = {
    "ANIMAL": ["cat", "dog", "owl", "hen"],
    "ANIMALS": ["cats", "dogs", "owls", "hens"],
    "DOES": ["sees", "finds"],
    "DO": ["see", "find"],
    "THING": ["ball", "key", "hat", "cup", "shoe"],
    "PLACE": ["barn", "park", "yard", "wood", "shed"],
}


def all_sentences() -> list[tuple[str, ...]]:
    """Return every sentence of the language."""
    sentences: list[tuple[str, ...]] = []
    for pattern in PATTERNS:
        slots = [CHOICES.get(word, [word]) for word in pattern.split()]
        sentences.extend(itertools.product(*slots))
    return sentences


SENTENCES = all_sentences()
VOCABULARY = sorted({word for sentence in SENTENCES for word in sentence})
CORPUS = torch.tensor([[VOCABULARY.index(word) for word in sentence] for sentence in SENTENCES])  # (text, position)


# 2. How important each word is.
def count_words(corpus: Tensor) -> tuple[Tensor, Tensor]:
    """Return the two tables (vocabulary) that say how important a word is: its idf, and its surprisal."""
    counts = torch.nn.functional.one_hot(corpus).sum(1)  # (text, vocabulary)
    holders = (counts > 0).sum(0)
    frequency = counts.sum(0) / counts.sum()
    return inverse_document_frequency(holders, len(corpus)), surprisal(frequency)


# 3. Training.
def train(denoiser: Denoiser, schedule: Schedule, ranker: Ranker, steps: int = 800, batch: int = 64) -> None:
    """Teach the denoiser to guess the words of noised sentences."""
    optimizer = torch.optim.Adam(denoiser.parameters(), lr=5e-3)
    slowing = torch.optim.lr_scheduler.LinearLR(optimizer, start_factor=1, end_factor=0, total_iters=steps)
    for step in range(steps):
        # Draw some sentences, a time for each, and the noise.
        texts = Texts.whole(CORPUS[torch.randint(len(CORPUS), (batch,))])
        t = torch.randint(1, schedule.horizon + 1, (batch,))
        noise = torch.randn(batch, LENGTH, denoiser.shape.latent)

        # The forward process says how much is left of each word, and the loss scores the guess.
        signal = signal_at(t, texts, schedule, ranker)  # (batch, position)
        errors, _ = diffusion_loss(denoiser, texts, t / schedule.horizon, signal, noise)
        loss = errors.mean()

        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        slowing.step()
        if step % 100 == 0:
            print(f"step {step:4}   loss {loss.item():.2f}")


# 4. Sampling.
def careful_draw(logits: Tensor, uniform: Tensor, state: State) -> Tensor:
    """Draw each word at a temperature of 0.5, which makes unlikely words rarer still."""
    return pick((logits / 0.5).softmax(-1), uniform)


@torch.no_grad()
def write(denoiser: Denoiser, schedule: Schedule, ranker: Ranker, count: int, steps: int = 30) -> list[State]:
    """Write `count` sentences from pure noise. Return the sampler's state after every step."""
    texts = Texts.whole(torch.zeros(count, LENGTH, dtype=torch.long))  # The noise hides these ids completely.
    start = pure_noise(texts, schedule)
    times = torch.linspace(schedule.horizon, 0, steps + 1)[1:].tolist()
    randomness = fresh_randomness(texts, denoiser.shape.latent)
    return list(redraw(denoiser, schedule, ranker, start, times, randomness, careful_draw))


def show(state: State, row: int) -> str:
    """Return one sentence of a state, with a mask for each word that is still too noisy to read."""
    words = []
    for word, signal in zip(state.texts.ids[row], state.signal[row], strict=True):
        words.append(VOCABULARY[word] if signal >= READABLE else "_")
    return " ".join(f"{word:5}" for word in words).rstrip()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The tensors are so small that more threads would only wait for each other.

    idf, surprisals = count_words(CORPUS)
    ranker = Ranker(ORDERS["importance"], idf, surprisals, VOCABULARY)
    schedule = Schedule(buckets=3)
    denoiser = Transformer(surprisals, Architecture(width=32, layers=2, heads=4, hidden=64, latent=16))

    train(denoiser, schedule, ranker)
    states = write(denoiser, schedule, ranker, count=200)

    print("\nOne sentence, step by step:")
    for state in states[2::3]:
        print(f"t = {state.t:3.0f}   {show(state, 0)}")

    written = [tuple(VOCABULARY[word] for word in ids) for ids in states[-1].texts.ids]
    grammatical = sum(sentence in SENTENCES for sentence in written)
    print(f"\n{grammatical} of {len(written)} sentences are grammatical. The first ten:")
    for sentence in written[:10]:
        print(" ".join(sentence))


if __name__ == "__main__":
    main()
