"""An L2 model's rounding of an encoder's latents."""

from types import SimpleNamespace

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from softmask.core.schedule import Schedule
from softmask.core.transformer import Architecture
from softmask.diffusion.model import small_diffusion
from softmask.diffusion.variant import Variant
from softmask.migrations import migrate_weights
from softmask.text.statistics import CorpusStatistics
from softmask.text.vocabulary import Vocabulary
from softmask.training.cached_latents import Encodings


def denoiser():
    words, shape = ["The", "Within", "pub"], Architecture(width=8, layers=1, heads=2, hidden=8, latent=3)
    variant = Variant(rounds=True, encoder="x")
    return small_diffusion(Vocabulary(words), CorpusStatistics.count([words]), shape, Schedule(), variant).denoiser


def logits(network, latents):
    return network.readout(latents, torch.zeros(len(latents), 8), network.embeddings())


def test_a_word_is_found_even_where_another_mean_is_nearer_but_an_older_folder_keeps_the_nearest():
    """The first "The" opens a sentence, as "Within" always does."""
    ids = np.array([[1, 2, 1, 1, 1, 3, 3, 3]])
    table = np.array([(1, 0.3, 0), (1, 0, 0), *[(0, 1, 0)] * 3, *[(0, 0, 1)] * 3], np.float16)
    encoder = SimpleNamespace(size=3, head={"word_bias": torch.zeros(4)}, alike=torch.arange(4))
    latents, learned, older = torch.from_numpy(table - table.mean(0)).float().requires_grad_(), denoiser(), denoiser()
    Encodings(encoder, [ids], table, 4).furnish(learned)
    optimizer = torch.optim.Adam(learned.readout.parameters(), 0.1)
    for _ in range(300):
        optimizer.zero_grad()
        cross_entropy(logits(learned, latents), torch.from_numpy(ids[0])).backward()
        optimizer.step()
    assert logits(learned, latents).argmax(-1).tolist() == ids[0].tolist()
    assert latents.grad is None, "The rounding must teach the network nothing"
    stored = {name: value for name, value in learned.state_dict(prefix="denoiser.").items() if "words" not in name}
    model = torch.nn.ModuleDict({"denoiser": older})
    model.load_state_dict(migrate_weights(stored, model))
    assert logits(older, latents).argmax(-1).tolist() == [2, 2, 1, 1, 1, 3, 3, 3]


def test_its_rows_come_last_since_a_checkpoint_finds_each_optimiser_state_by_its_number():
    assert [name for name, _ in denoiser().named_parameters()][-1] == "readout.words.weight"
