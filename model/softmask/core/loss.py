"""How a denoiser learns (§4.3): noise a text, let the network guess its words, and score the guess."""

from torch import Tensor
from torch.nn import functional

from softmask.core.denoiser import Denoiser, Prediction, Texts
from softmask.core.orders import Ranker
from softmask.core.schedule import Schedule, corrupt


def signal_at(t: Tensor, texts: Texts, schedule: Schedule, ranker: Ranker) -> Tensor:
    """Return how much is left of each word at the times `t` (batch): ᾱ (batch, position).

    The important words fall into the first bucket, and so are the first to turn into noise.
    """
    buckets = ranker.buckets(texts.ids, texts.valid)  # (batch, position)
    signal = schedule.signal(t[:, None], buckets)
    return signal.masked_fill(texts.given, 1.0)


def diffusion_loss(
    denoiser: Denoiser, texts: Texts, time: Tensor, signal: Tensor, noise: Tensor, clean: Tensor | None = None
) -> tuple[Tensor, Prediction]:
    """Return the cross-entropy −ln p(w | x_t) at each position, in nats, and the prediction that it scores.

    `time` (batch) is t/T, `signal` (batch, position) is ᾱ, and `noise` (batch, position, latent) is ε. A trainer that
    has other latents than the words' own embeddings, such as those of wrong words, passes them as `clean`.
    """
    # 1. Turn the words into their clean latents.
    if clean is None:
        clean = denoiser.embed(texts.ids)  # (batch, position, latent)

    # 2. Noise each latent down to its signal level.
    latents = corrupt(clean, signal, noise)

    # 3. Let the denoiser guess the words.
    prediction = denoiser(latents, time, signal, texts)
    logits = prediction.logits.float()  # (batch, position, vocabulary)

    # 4. Score the guess against the true words. The paper does this in place of measuring a distance between latents.
    errors = functional.cross_entropy(logits.flatten(0, 1), texts.ids.flatten(), reduction="none")

    # 5. A given word is no guess, and neither is padding.
    return errors.view_as(texts.ids) * texts.free, prediction  # (batch, position)
