"""The losses by which the prior and the classifier learn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from softmask.controls.goal import Goal
from softmask.controls.tensors import Goals, encode_goals
from softmask.core.denoiser import Denoiser, Prediction, Texts
from softmask.core.importance import ranks
from softmask.core.loss import signal_at
from softmask.core.schedule import corrupt
from softmask.diffusion.model import Diffusion
from softmask.steering.classifier import Classifier
from softmask.steering.networks import Steering
from softmask.steering.prior import Condition, Prior
from softmask.steering.ratio import Ratio
from softmask.support.devices import send
from softmask.training.labelled_texts import Example
from softmask.training.near_misses import Tamperer
from softmask.training.objective import Objective, mean_loss

# Each control's share of the prior's examples. The rest get each control by the toss of a coin.
_SHARES = {"tags": 0.07, "tree": 0.26, "spans": 0.19, "content": 0.36}
# The classifier also judges finished candidates, so this share of its examples is clean.
_CLEAN = 0.3
# Words show in the order of their surprisal plus noise of up to this spread, in nats: from easy first to at random.
_DISORDER = 8
# In the sharpening, this share of the texts is tampered with.
_TAMPERED = 0.4
# Where the classifier's loss counts in full, the content counts this many times as much as the syntax.
_CONTENT_WEIGHT = 2
# Beside a ratio, the classifier reads a masked word as nothing where a text's uniform number is at least this.
_UNGUESSED = 0.8
# A side network practises on texts with given words half as often as its denoiser did.
_PRIOR_OBJECTIVE = Objective(blanks=0.1)


def _part_of(truth: Goal, random: np.random.Generator) -> Goal:
    """Return a random part of what is true of a text, as a user might ask for it."""
    # 1. Choose one control, or any mixture of them.
    controls = len(_SHARES)
    chosen = random.choice(controls + 1, p=[*_SHARES.values(), 1 - sum(_SHARES.values())])
    is_mixture = chosen == controls
    tags, tree, spans, content = (random.random(controls) < 0.5) if is_mixture else np.arange(controls) == chosen

    # 2. Choose a few of the values, or all of them.
    pairs = list(truth.content.items()) if content else []
    order = random.permutation(len(pairs))
    count = random.choice([1, 2, 4, len(pairs), len(pairs)])
    values = dict(pairs[index] for index in order[:count])

    # 3. Choose a few of the phrases.
    phrases = truth.tree.spans if truth.tree and spans else ()
    order = random.permutation(len(phrases))
    count = random.choice([1, 1, 2, 4])
    some = tuple(phrases[index] for index in order[:count])
    return Goal(values, truth.tags if tags else (), truth.tree if tree else None, some)


def _goals_of(
    examples: Sequence[Example], steering: Steering, device: torch.device, random: np.random.Generator
) -> tuple[Goals, Goals]:
    """Return all that is true of some examples of one length, and the random part of it that is asked for."""
    length = len(examples[0].tokens)
    truths = [example.truth for example in examples]
    asked = [_part_of(truth, random) for truth in truths]
    inventory = steering.inventory
    return encode_goals(truths, length, inventory, device), encode_goals(asked, length, inventory, device)


class _WithPrior(Denoiser):
    """A frozen denoiser whose logits pass through the prior. `seen` keeps the denoiser's own, from every call."""

    def __init__(self, denoiser: Denoiser, prior: Prior, condition: Condition) -> None:
        super().__init__()
        self._denoiser = denoiser
        self._prior = prior
        self._condition = condition
        self.seen: list[Tensor] = []

    def embeddings(self) -> Tensor:
        """Return the frozen denoiser's embeddings."""
        return self._denoiser.embeddings()

    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, texts: Texts) -> Prediction:
        """Return the denoiser's prediction with the prior's logits. A batch may be the first rows of the goals' own."""
        prediction: Prediction = self._denoiser(latents, time, signal, texts)
        self.seen.append(prediction.logits)
        first_rows = Condition(*(part[: len(time)] for part in self._condition))
        return prediction._replace(logits=self._prior(prediction, texts.valid, first_rows))


def joint_loss(
    diffusion: Diffusion, steering: Steering, examples: Sequence[Example], generator: torch.Generator
) -> Tensor:
    """Return the prior's denoising loss plus half the classifier's, on the same noisy latents, in nats a token."""
    device = diffusion.device
    classifier = steering.classifier
    prior = steering.prior
    assert isinstance(prior, Prior)
    ids = send(torch.tensor([diffusion.vocabulary.encode(example.tokens) for example in examples]), device)
    random = np.random.default_rng(generator.initial_seed())
    truths, asked = _goals_of(examples, steering, device, random)

    # 1. The prior helps the frozen denoiser to guess the words, knowing a part of what is true of them.
    conditioned = _WithPrior(diffusion.denoiser, prior, prior.condition(asked))
    denoising = mean_loss(diffusion, ids, _PRIOR_OBJECTIVE, generator, conditioned)

    # 2. The classifier reads some texts as they are, and the others as the denoiser alone guessed them.
    is_clean = send(torch.from_numpy(random.random((len(ids), 1, 1)) < _CLEAN), device)
    clean = functional.embedding(ids, classifier.features)  # (batch, position, width)
    guessed = classifier.embed(conditioned.seen[0].softmax(-1))
    return denoising + _classifier_loss(classifier, torch.where(is_clean, clean, guessed), truths) / 2


def ratio_loss(
    surprisal: Tensor, steering: Steering, examples: Sequence[Example], generator: torch.Generator
) -> Tensor:
    """Return the loss of a `Ratio` plus the classifier's. The ratio's guess without the goal stands in for a denoiser.

    `surprisal` (words) is each word's in the corpus.
    """
    device = surprisal.device
    features = steering.classifier.features
    ratio = steering.prior
    assert isinstance(ratio, Ratio)
    ids = send(torch.tensor([steering.vocabulary.encode(example.tokens) for example in examples]), device)
    valid = torch.ones_like(ids, dtype=torch.bool)
    truths, asked = _goals_of(examples, steering, device, np.random.default_rng(generator.initial_seed()))

    # 1. Mask a random share of each text, with its surprising words the likeliest to go.
    share, disorder, kind = send(torch.rand(3, len(ids), 1, generator=generator), device)  # Each is (batch, 1).
    priority = surprisal[ids] + _DISORDER * disorder**2 * send(torch.randn(ids.shape, generator=generator), device)
    masked = ranks(priority, valid) < share * ids.shape[1]

    # 2. Each masked word must be told from the batch's other words, which costs far less than a softmax over all.
    words, right, counts = ids.unique(return_inverse=True, return_counts=True)
    clean = functional.embedding(ids, features)  # (batch, position, width)
    listed = functional.embedding(words, features)  # (word of the batch, width)
    guesses = ratio(clean * ~masked[..., None], valid, ratio.condition(asked))  # (2, batch, position, width)
    without, given = guesses @ listed.T + counts.log()  # Each is (batch, position, word of the batch).
    given = given + ratio.tag_logs(asked, words)

    # 3. In a text that isn't clean, the classifier reads a masked word as the guess without the goal, or as nothing.
    guessed = (without.softmax(-1) @ listed).detach() * (kind < _UNGUESSED)[..., None]
    embedded = torch.where((masked & (kind > _CLEAN))[..., None], guessed, clean)
    loss = _classifier_loss(steering.classifier, embedded, truths, _CONTENT_WEIGHT)
    for logits in (without, given):
        loss = loss + functional.cross_entropy(logits[masked], right[masked])
    return loss


def _noisy_logits(diffusion: Diffusion, ids: Tensor, random: np.random.Generator, generator: torch.Generator) -> Tensor:
    """Noise each text of `ids` to a random time, and return the denoiser's logits (batch, position, vocabulary)."""
    schedule = diffusion.schedule
    t = send(torch.from_numpy(random.integers(schedule.horizon, size=len(ids)) + 1).float(), ids.device)
    texts = Texts.whole(ids)
    clean = diffusion.denoiser.embed(ids)  # (batch, position, latent)
    noise = send(torch.randn(clean.shape, generator=generator), ids.device)
    shuffle = send(torch.rand(ids.shape, generator=generator), ids.device)
    signal = signal_at(t, texts, schedule, diffusion.ranker.using(diffusion.ranker.order, shuffle))
    prediction: Prediction = diffusion.denoiser(corrupt(clean, signal, noise), t / schedule.horizon, signal, texts)
    return prediction.logits


def sharpening_loss(
    diffusion: Diffusion,
    steering: Steering,
    tamper: Tamperer | None,
    examples: list[Example],
    generator: torch.Generator,
) -> Tensor:
    """Return the classifier's loss alone, on texts of which some are near misses, some clean and some noisy."""
    classifier = steering.classifier
    random = np.random.default_rng(generator.initial_seed())

    # 1. Choose the kind of each text, and make the near misses.
    shares = [_TAMPERED, (1 - _TAMPERED) * _CLEAN, (1 - _TAMPERED) * (1 - _CLEAN)]
    kinds = random.choice(["tampered", "clean", "noisy"], len(examples), p=shares)
    texts = [
        tamper(*example, random) if tamper and kind == "tampered" else example
        for example, kind in zip(examples, kinds, strict=True)
    ]
    ids = send(torch.tensor([diffusion.vocabulary.encode(tokens) for tokens, _ in texts]), diffusion.device)
    embedded = functional.embedding(ids, classifier.features)  # (batch, position, width)

    # 2. The classifier reads a noisy text as the denoiser guesses it.
    noisy = send(torch.from_numpy(np.flatnonzero(kinds == "noisy")), ids.device)
    if len(noisy):
        logits = _noisy_logits(diffusion, ids[noisy], random, generator)
        embedded = embedded.index_copy(0, noisy, classifier.embed(logits.softmax(-1)))

    truths = encode_goals([truth for _, truth in texts], ids.shape[1], steering.inventory, ids.device)
    return _classifier_loss(classifier, embedded, truths, _CONTENT_WEIGHT)


def _classifier_loss(classifier: Classifier, embedded: Tensor, truths: Goals, content_weight: float = 1) -> Tensor:
    """Return the classifier's cross-entropy on all that is true of some texts, in nats a token.

    Unlike a goal, a truth also says that all other values are absent.
    """
    valid = torch.ones(embedded.shape[:2], dtype=torch.bool, device=embedded.device)
    state = classifier(embedded, valid)
    likelihoods = classifier.likelihoods(state, valid, truths)
    logits = classifier.value_logits(state, valid)  # (batch, value)
    values = functional.binary_cross_entropy_with_logits(logits, truths.values, reduction="sum")
    return (content_weight * values - likelihoods["pos"].sum() - likelihoods["tree"].sum()) / valid.numel()
