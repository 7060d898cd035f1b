"""Asking an adapter about a text without sampling: what it expects under hard masks, and how long a gap is."""

from collections.abc import Container, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from softmask.base.devices import send
from softmask.base.passes import one_pass
from softmask.core.masked_lm import BLANK, GAP, ONE_PIECE
from softmask.diffusion.blueprint import Blueprint, blueprint
from softmask.diffusion.denoisers.masked_lm import MaskedLM, PiecePrompt
from softmask.diffusion.process import Diffusion
from softmask.diffusion.reading import tokens_a_pass
from softmask.text.retyping import breaks_of
from softmask.text.statistics import UNSEEN
from softmask.text.tokens import Slots, lookup_form


class PieceReader:
    """A `Reader` for the controls, and the eyes of the second look. `lengths` counts the corpus's texts."""

    def __init__(self, model: Diffusion, lengths: Mapping[int, int]) -> None:
        assert isinstance(model.denoiser, MaskedLM)
        self.lengths = lengths
        self._model = model
        self._denoiser = model.denoiser
        self._network = model.denoiser.network
        # An adapter of format 3 was not taught to.
        self.counts_gaps = bool(self._network.counter.weight.any())

    def _states(self, pieces: Tensor, markers: Tensor, wanted: Tensor) -> Tensor:
        """Return the base's last state (wanted, width) for texts whose masks are pure noise. All are (batch, piece)."""
        network = self._network
        latent = network.latents.new_zeros(1, network.latents.shape[1])
        masks_shift = network.read(latent, latent[:, 0]).shift  # (1, width)
        rows = max(1, tokens_a_pass(self._model) // pieces.shape[1])
        states = []
        for some, marked, chosen in zip(pieces.split(rows), markers.split(rows), wanted.split(rows), strict=True):
            is_one_piece = (some == network.mask) & (marked == ONE_PIECE)
            shift = network.marker_shift(marked) + is_one_piece[..., None] * masks_shift
            states.append(one_pass(network, some, shift, tokens=some.numel())[chosen])
        return torch.cat(states)

    def logits(self, prompt: PiecePrompt, ids: Tensor, masked: Tensor) -> Tensor:
        """Return log p (masked, vocabulary) at the `masked` positions. The others show their `ids`.

        A piece that would break the spelling loses its probability, and the others don't gain it.
        """
        network = self._network
        showing = self._denoiser.showing(prompt, ids, ~masked)
        wanted = torch.zeros_like(showing, dtype=torch.bool).scatter(1, prompt.places, masked)
        state = self._states(showing, torch.zeros_like(showing), wanted)
        logits = network.logits(state, state.new_zeros(len(state), network.latents.shape[1]))
        forbidden = self._denoiser.spelling.forbidden(showing, prompt.places, prompt.forbidden)
        return self._denoiser.spelling.enforce(logits.log_softmax(-1), forbidden[masked])

    @torch.inference_mode()
    def likeliest_words(self, plans: Sequence[Blueprint]) -> np.ndarray:
        """Return log p (plan, slot) of the likeliest word at each free slot. Each of its pieces is guessed alone."""
        found = np.zeros((len(plans), len(plans[0].slots)))
        prompt = self._denoiser.prompt(plans)
        best = self.logits(prompt, prompt.ids, prompt.valid).amax(-1).tolist()
        places = [(row, position.slot) for row, plan in enumerate(plans) for position in plan.positions]
        for place, log in zip(places, best, strict=True):
            found[place] += log
        return found

    def _share_of_first_piece(self, word: str, pieces: list[int]) -> float:
        """Return how often a word's first piece begins that word, by the corpus's counts."""
        lexicon = self._denoiser.lexicon
        as_piece = lexicon.piece_counts.words.get(self._denoiser.pieces.spellings[pieces[0]], UNSEEN).times
        as_word = lexicon.word_counts.words.get(lookup_form(word), UNSEEN).times
        return 1 if len(pieces) == 1 else min(1, as_word / as_piece) / len(pieces)

    @torch.inference_mode()
    def logs(self, sentences: Sequence[Slots], words: Sequence[str]) -> np.ndarray:
        """Return log p of each of `words` at each free slot, given the other slots: (sentence, slot, word)."""
        pieces = self._denoiser.pieces
        spellings = [pieces.of(word) for word in words]
        shares = np.log([*map(self._share_of_first_piece, words, spellings)])
        firsts = [spelling[0] for spelling in spellings]

        found = np.zeros((len(sentences), max(map(len, sentences)), len(words)))
        rows = max(1, tokens_a_pass(self._model) // found.shape[1])
        for start in range(0, len(sentences), rows):
            plans = [blueprint(pieces, slots, loose=range(len(slots))) for slots in sentences[start : start + rows]]
            prompt = self._denoiser.prompt(plans)
            logs = self.logits(prompt, prompt.ids, prompt.valid).log_softmax(-1)[:, firsts]
            places = [(row, one.slot) for row, plan in enumerate(plans, start) for one in plan.positions]
            for place, own in zip(places, logs.cpu().numpy(), strict=True):
                found[place] = own + shares
        return found

    @torch.inference_mode()
    def sizes(self, slots: Slots, gaps: Container[int]) -> dict[int, np.ndarray]:
        """Return for each of the `gaps` log p of its number of pieces, from 1. Any other free slot is a blank."""
        plan = blueprint(self._denoiser.pieces, slots, breaks=breaks_of(slots))
        markers = torch.full((1, len(plan.pieces)), ONE_PIECE)
        for position in plan.positions:
            markers[0, position.place] = GAP if position.slot in gaps else BLANK
        markers = send(markers, self._model.device)
        state = self._states(send(torch.tensor([plan.pieces]), markers.device), markers, markers == GAP)
        logs = self._network.count(state).log_softmax(-1).cpu().numpy()
        return dict(zip((one.slot for one in plan.positions if one.slot in gaps), logs, strict=True))
