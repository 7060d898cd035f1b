"""A denoiser together with its alphabet and with the noise that it undoes. This is what a file of weights holds."""

import torch
from torch import Tensor, nn

from softmask.core.denoiser import Denoiser
from softmask.core.orders import ORDERS
from softmask.core.schedule import Schedule
from softmask.core.transformer import Architecture, Transformer
from softmask.diffusion.alphabet import Alphabet
from softmask.diffusion.own_importance import Measure, order_by
from softmask.diffusion.readouts import LatentTransformer
from softmask.diffusion.variant import STANDARD, Variant
from softmask.support.devices import device_of
from softmask.text.importance import ranker_of, surprisals_of
from softmask.text.statistics import Statistics
from softmask.text.vocabulary import Vocabulary

# On a GPU, the logits are what fills the memory. A step holds about this many bytes for each.
_BYTES_A_LOGIT = 80
_MOST_TOKENS = 16_000
# An Apple GPU shares its memory with all else, so only this much is counted on.
_SHARED_MEMORY = 4 * 2**30


class Diffusion(nn.Module):
    """A whole diffusion model. `statistics` counts the entries of its alphabet in the corpus that it learned from."""

    def __init__(
        self,
        denoiser: Denoiser,
        alphabet: Alphabet,
        statistics: Statistics,
        schedule: Schedule,
        variant: Variant = STANDARD,
    ) -> None:
        super().__init__()
        self.denoiser = denoiser
        self.alphabet = alphabet
        self.vocabulary = alphabet.vocabulary
        self.schedule = schedule
        self.variant = variant

        counted = self.vocabulary.counted_as
        self.surprisal: Tensor = nn.Buffer(surprisals_of(counted, statistics), persistent=False)
        self.ranker = ranker_of(counted, statistics, ORDERS[variant.order], variant.entropy)
        self.ranker.vocabulary = self.vocabulary.words
        # Gaussian noise has one bucket, but its words are still labelled with three, for comparison.
        self.ranker.bucket_count = schedule.buckets if schedule.buckets > 1 else Schedule().buckets

        # A folder holds no code. So of a user's own importance it keeps each word's mean score, to stand in for it.
        self.own_importance: Measure | None = None
        if variant.importance:
            self.word_scores: Tensor = nn.Buffer(torch.zeros(len(counted)))
            self.ranker.order = order_by(self._mean_scores)

    def _mean_scores(self, tokens: list[str]) -> Tensor:
        return self.word_scores[self.vocabulary.read(tokens)]

    def rank_by(self, importance: Measure) -> None:
        """Let a user's function rank the words from now on: in the forward process, in training and in writing."""
        self.own_importance = importance
        self.ranker.order = order_by(importance)

    @property
    def device(self) -> torch.device:
        return device_of(self)

    @property
    def tokens_a_pass(self) -> int:
        """The number of tokens that one pass should read at most."""
        device = self.device
        if device.type == "cpu":
            return self.alphabet.tokens_a_cpu_pass
        memory = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else _SHARED_MEMORY
        return min(_MOST_TOKENS, int(memory) // (_BYTES_A_LOGIT * len(self.vocabulary)))


def small_diffusion(
    vocabulary: Vocabulary, statistics: Statistics, shape: Architecture, schedule: Schedule, variant: Variant = STANDARD
) -> Diffusion:
    """Return an untrained model with a small transformer, which has one position for each word."""
    surprisal = surprisals_of(vocabulary.words, statistics)
    predicts_latents = variant.rounds or variant.encoder
    denoiser = LatentTransformer(surprisal, shape, variant) if predicts_latents else Transformer(surprisal, shape)
    return Diffusion(denoiser, Alphabet(vocabulary), statistics, schedule, variant)
