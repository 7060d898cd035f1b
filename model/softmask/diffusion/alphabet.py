"""What a denoiser's ids stand for. Here they are whole words, and `pieces/alphabet.py` has pieces of words."""

from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from softmask.core.denoiser import Texts
from softmask.support.devices import send
from softmask.text.tokens import Slots
from softmask.text.vocabulary import UNKNOWN, Vocabulary


class Place(NamedTuple):
    """One position of a run."""

    slot: int  # The number of the word that it belongs to.
    place: int  # Its index among the blueprint's ids.
    forbidden: int = 0  # The sorts of piece that it can't hold: see `Sort`.


class Blueprint(NamedTuple):
    """A text with holes, laid out as a denoiser reads it."""

    slots: Slots  # The given words, with None for each one that is to be written.
    loose: Container[int]  # These slots stand for one piece of any word, and not for a whole word.
    ids: list[int]  # All that the denoiser reads.
    positions: list[Place]


class Alphabet(nn.Module):
    """The words of a model that has one position for each word. `barred` has the ids that are never written."""

    # On a CPU, a pass reads at most this many tokens, so that a request can be stopped within about a second.
    tokens_a_cpu_pass = 600

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.whole_words = vocabulary  # Those that take one position each, which are the ones that steering knows.
        self.barred: Tensor = nn.Buffer(torch.tensor([UNKNOWN]), persistent=False)

    def padded(self, rows: Sequence[Sequence[float]], padding: int = 0, dtype: torch.dtype = torch.long) -> Tensor:
        """Return rows of different lengths as one tensor on the model's device."""
        tensors = [torch.tensor(row, dtype=dtype) for row in rows]
        return send(pad_sequence(tensors, batch_first=True, padding_value=padding), self.barred.device)

    def id_of(self, word: str) -> int:
        """Return the id that stands for a word. All words outside the vocabulary share one."""
        return self.vocabulary.read([word])[0]

    def can_read(self, word: str) -> bool:
        """Tell whether the model can tell this word from others."""
        return self.id_of(word) != UNKNOWN

    def ids_spelling(self, words: Collection[str]) -> list[int]:
        """Return the ids that would write any of some lower-case `words`, in any letter case."""
        return [number for number, word in enumerate(self.vocabulary.words) if word.casefold() in words]

    def lay_out(self, slots: Slots) -> Blueprint:
        """Return the blueprint that has one position for each slot, given or not."""
        ids = self.vocabulary.read(word or "" for word in slots)
        return Blueprint(slots, (), ids, [Place(slot, slot) for slot in range(len(slots))])

    def texts(self, blueprints: Sequence[Blueprint]) -> Texts:
        """Return some blueprints as a batch."""
        ids = self.padded([plan.ids for plan in blueprints])
        given = self.padded([[word is not None for word in plan.slots] for plan in blueprints], dtype=torch.bool)
        valid = self.padded([[True] * len(plan.slots) for plan in blueprints], dtype=torch.bool)
        return Texts(ids, given, valid)

    def encode(self, sentences: Sequence[Slots]) -> Texts:
        """Return some sentences as a batch with one position for each slot."""
        return self.texts([self.lay_out(slots) for slots in sentences])

    def well_spelled(self, logits: Tensor, texts: Texts, shows: Tensor) -> Tensor:
        """Lower the logits of whatever would break a word beside the positions that show. Whole words never do."""
        return logits

    def without_haste(self, logits: Tensor, texts: Texts, shows: Tensor) -> Tensor:
        """Lower the logits of whatever would end a word whose beginning doesn't show yet. Whole words never do."""
        return logits
