"""What the prior and the classifier learn from."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from softmask.base.devices import send
from softmask.controls.goal import Goal
from softmask.controls.tensors import Goals, encode_goals
from softmask.diffusion.denoisers.denoiser import Prediction, Prompt
from softmask.diffusion.losses import Objective, training_loss
from softmask.diffusion.process import Diffusion
from softmask.diffusion.schedule import corrupt
from softmask.steering.classifier import Classifier
from softmask.steering.networks import Steering
from softmask.steering.prior import Condition, Prior
from softmask.steering.ratio import Ratio
from softmask.text.importance import ranks
from softmask.training.examples import Example
from softmask.training.near_misses import Tamperer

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
    condition = prior.condition(asked)
    seen: list[Tensor] = []

    def predict(latents: Tensor, t: Tensor, signal: Tensor, prompt: Prompt) -> Prediction:
        prediction = diffusion.forward(latents, t, signal, prompt)
        seen.append(prediction.logits)
        rows = Condition(*(part[: len(t)] for part in condition))
        return prediction._replace(logits=prior(prediction, prompt.valid, rows))

    denoising = training_loss(diffusion, ids, Objective(blanks=0.1), generator, predict)
    clean = send(torch.from_numpy(random.random((len(ids), 1, 1)) < _CLEAN), device)
    embedded = torch.where(clean, functional.embedding(ids, classifier.features), classifier.embed(seen[0].softmax(-1)))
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
        prompt, clean = Prompt(ids[rows], ids[rows] < 0, ids[rows] >= 0), diffusion.embed(ids[rows])
        noise = send(torch.randn(clean.shape, generator=generator), ids.device)
        shuffle = send(torch.rand(prompt.ids.shape, generator=generator), ids.device)
        signal = diffusion.signal(prompt.ids, t, prompt, shuffle)
        logits = diffusion(corrupt(clean, signal, noise), t, signal, prompt).logits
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
