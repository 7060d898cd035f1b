"""What the prior and the classifier learn from."""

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
_TAMPERED, _CONTENT_WEIGHT = 0.4, 2


def _part_of(truth: Goal, random: np.random.Generator) -> Goal:
    """Some of what is true of a text, as a user might ask for it."""
    chosen = random.choice(len(_SHARES) + 1, p=[*_SHARES.values(), 1 - sum(_SHARES.values())])
    tags, tree, spans, content = (random.random(4) < 0.5) if chosen == len(_SHARES) else np.arange(4) == chosen
    phrases = truth.tree.spans if truth.tree and spans else ()
    pairs = list(truth.content.items()) if content else []
    kept = dict(
        pairs[index] for index in random.permutation(len(pairs))[: random.choice([1, 2, 4, len(pairs), len(pairs)])]
    )
    some = tuple(phrases[index] for index in random.permutation(len(phrases))[: random.choice([1, 1, 2, 4])])
    return Goal(kept, truth.tags if tags else (), truth.tree if tree else None, some)


class _WithPrior(Denoiser):
    """A frozen denoiser whose logits pass through the prior. `seen` keeps the denoiser's own, from every call."""

    def __init__(self, denoiser: Denoiser, prior: Prior, condition: Condition) -> None:
        super().__init__()
        self._denoiser = denoiser
        self._prior = prior
        self._condition = condition
        self.seen: list[Tensor] = []

    def embeddings(self) -> Tensor:
        return self._denoiser.embeddings()

    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, texts: Texts) -> Prediction:
        prediction: Prediction = self._denoiser(latents, time, signal, texts)
        self.seen.append(prediction.logits)
        first_rows = Condition(*(part[: len(time)] for part in self._condition))
        return prediction._replace(logits=self._prior(prediction, texts.valid, first_rows))


def joint_loss(
    diffusion: Diffusion, steering: Steering, examples: Sequence[Example], generator: torch.Generator
) -> Tensor:
    """The prior's denoising loss plus the classifier's, on the same noisy latents. Both are in nats a token."""
    device, inventory, classifier = diffusion.device, steering.inventory, steering.classifier
    ids = send(torch.tensor([diffusion.vocabulary.encode(example.tokens) for example in examples]), device)
    random = np.random.default_rng(generator.initial_seed())
    truths = encode_goals([example.truth for example in examples], ids.shape[1], inventory, device)
    asked = encode_goals([_part_of(example.truth, random) for example in examples], ids.shape[1], inventory, device)
    prior = steering.prior
    assert isinstance(prior, Prior)
    conditioned = _WithPrior(diffusion.denoiser, prior, prior.condition(asked))
    denoising = mean_loss(diffusion, ids, Objective(blanks=0.1), generator, conditioned)
    clean = send(torch.from_numpy(random.random((len(ids), 1, 1)) < _CLEAN), device)
    embedded = torch.where(
        clean, functional.embedding(ids, classifier.features), classifier.embed(conditioned.seen[0].softmax(-1))
    )
    return denoising + _classifier_loss(classifier, embedded, truths) / 2


def ratio_loss(
    surprisal: Tensor, steering: Steering, examples: Sequence[Example], generator: torch.Generator
) -> Tensor:
    """Return `joint_loss` for a `Ratio`, whose guess without the goal stands in for the denoiser.

    `surprisal` (words) is each word's in the corpus.
    """
    ratio = steering.prior
    assert isinstance(ratio, Ratio)
    device, inventory, features = surprisal.device, steering.inventory, steering.classifier.features
    ids = send(torch.tensor([steering.vocabulary.encode(example.tokens) for example in examples]), device)
    random, valid = np.random.default_rng(generator.initial_seed()), ids >= 0
    truths = encode_goals([example.truth for example in examples], ids.shape[1], inventory, device)
    asked = encode_goals([_part_of(example.truth, random) for example in examples], ids.shape[1], inventory, device)
    share, disorder, kind = send(torch.rand(3, len(ids), 1, generator=generator), device)
    priority = surprisal[ids] + _DISORDER * disorder**2 * send(torch.randn(ids.shape, generator=generator), device)
    masked = ranks(priority, valid) < share * ids.shape[1]

    # Each masked word must be told from the batch's other words, which costs far less than a softmax over all words.
    words, right, counts = ids.unique(return_inverse=True, return_counts=True)
    clean, listed = functional.embedding(ids, features), functional.embedding(words, features)
    without, given = ratio(clean * ~masked[..., None], valid, ratio.condition(asked)) @ listed.T + counts.log()
    errors = (
        functional.cross_entropy(one[masked], right[masked]) for one in (without, given + ratio.tag_logs(asked, words))
    )

    # In a text that isn't clean, the classifier reads a masked word as a guess, or as nothing.
    guessed = (without.softmax(-1) @ listed).detach() * (kind < 0.8)[..., None]
    embedded = torch.where((masked & (kind > _CLEAN))[..., None], guessed, clean)
    return sum(errors, _classifier_loss(steering.classifier, embedded, truths, _CONTENT_WEIGHT))


def sharpening_loss(
    diffusion: Diffusion,
    steering: Steering,
    tamper: Tamperer | None,
    examples: list[Example],
    generator: torch.Generator,
) -> Tensor:
    """The classifier's loss alone. Some texts are noisy, some clean, and some are near misses."""
    classifier, random = steering.classifier, np.random.default_rng(generator.initial_seed())
    kinds = random.choice(3, len(examples), p=[_TAMPERED, (1 - _TAMPERED) * _CLEAN, (1 - _TAMPERED) * (1 - _CLEAN)])
    texts = [tamper(*one, random) if tamper and kind == 0 else one for one, kind in zip(examples, kinds, strict=True)]
    ids = send(torch.tensor([diffusion.vocabulary.encode(tokens) for tokens, _ in texts]), diffusion.device)
    embedded = functional.embedding(ids, classifier.features)
    if len(rows := send(torch.from_numpy(np.flatnonzero(kinds == 2)), ids.device)):
        t = send(torch.from_numpy(random.integers(diffusion.schedule.horizon, size=len(rows)) + 1).float(), ids.device)
        noisy = Texts.whole(ids[rows])
        clean = diffusion.denoiser.embed(noisy.ids)
        noise = send(torch.randn(clean.shape, generator=generator), ids.device)
        shuffle = send(torch.rand(noisy.ids.shape, generator=generator), ids.device)
        signal = signal_at(t, noisy, diffusion.schedule, diffusion.ranker.using(diffusion.ranker.order, shuffle))
        time = t / diffusion.schedule.horizon
        logits = diffusion.denoiser(corrupt(clean, signal, noise), time, signal, noisy).logits
        embedded = embedded.index_copy(0, rows, classifier.embed(logits.softmax(-1)))
    truths = encode_goals([truth for _, truth in texts], ids.shape[1], steering.inventory, ids.device)
    return _classifier_loss(classifier, embedded, truths, _CONTENT_WEIGHT)


def _classifier_loss(classifier: Classifier, embedded: Tensor, truths: Goals, content_weight: float = 1) -> Tensor:
    """In nats a token. Unlike a goal, a truth also says that all other values are absent."""
    valid = torch.ones(embedded.shape[:2], dtype=torch.bool, device=embedded.device)
    state = classifier(embedded, valid)
    likelihoods, logits = classifier.likelihoods(state, valid, truths), classifier.value_logits(state, valid)
    values = functional.binary_cross_entropy_with_logits(logits, truths.values, reduction="sum")
    return (content_weight * values - likelihoods["pos"].sum() - likelihoods["tree"].sum()) / valid.numel()
