import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from softmask.diffusion.process import draw
from softmask.diffusion.sampler import SamplerSettings, preferences, take_turns, times


@given(st.integers(1, 500))
def test_times_fall_strictly_from_the_horizon_to_zero(steps):
    grid = times(500, SamplerSettings(steps))
    assert (grid[0], grid[-1], len(grid)) == (500, 0, steps + 1)
    assert grid == sorted(set(grid), reverse=True)


def test_draws_follow_the_distribution_and_never_take_an_impossible_word():
    chances = torch.tensor([0, 0.25, 0, 0.75, 0])
    uniform = torch.cat([torch.arange(1000) / 1000, torch.tensor([1 - 2**-24])])
    counts = draw(chances.expand(1001, 5), uniform).bincount(minlength=5)
    assert counts[[0, 2, 4]].tolist() == [0, 0, 0]
    assert counts[1].item() == pytest.approx(250, abs=2)


@pytest.mark.parametrize(
    ("chances_of_held", "audible", "changed"),
    [
        ([0.4, 0.1, 0.4, 1.0], [1, 1, 1, 1], [0, 1, 0, 0]),
        ([0.1, 0.4, 0.1, 1.0], [1, 1, 1, 1], [1, 0, 1, 0]),
        ([0.5, 0.5, 0.9, 1.0], [1, 1, 1, 1], [1, 0, 0, 0]),
        ([0.4, 0.1, 0.4, 1.0], [1, 0, 1, 1], [1, 1, 1, 0]),
    ],
)
def test_neighbours_take_turns(chances_of_held, audible, changed):
    probabilities = torch.tensor([[[chance, 1 - chance] for chance in chances_of_held]])
    held, proposed = torch.tensor([[0, 0, 0, 0]]), torch.tensor([[1, 1, 1, 0]])
    assert take_turns(held, proposed, probabilities, torch.tensor([audible]).bool()).tolist() == [changed]


def test_rare_words_gain_under_a_mask_and_words_that_show_lose():
    settings = SamplerSettings(temperature=1, margin=3, rarity=0.5, revision=2, echo=0.5)
    logits, surprisal = torch.tensor([0.0, -1, -4]).expand(1, 2, 3), torch.tensor([2.0, 6, 6])
    found = preferences(logits, torch.tensor([[0, 0]]), torch.tensor([[False, True]]), surprisal, settings)
    assert found.tolist() == [[[0.5, 2, -torch.inf], [-2, -1, -4]]]
