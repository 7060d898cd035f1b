import math

import pytest
import torch
from hypothesis import given, strategies as st

from softmask.core.samplers import pick
from softmask.diffusion.corrections import draw_above, marks, take_turns
from softmask.diffusion.settings import SamplerSettings


@given(st.integers(1, 500))
def test_times_fall_strictly_from_the_horizon_to_zero(steps):
    grid = SamplerSettings(steps).times(500)
    assert (grid[0], grid[-1], len(grid)) == (500, 0, steps + 1)
    assert grid == sorted(set(grid), reverse=True)


def test_draws_follow_the_distribution_and_never_take_an_impossible_word():
    chances = torch.tensor([0, 0.25, 0, 0.75, 0])
    uniform = torch.cat([torch.arange(1000) / 1000, torch.tensor([1 - 2**-24])])
    counts = pick(chances.expand(1001, 5), uniform).bincount(minlength=5)
    assert counts[[0, 2, 4]].tolist() == [0, 0, 0]
    assert counts[1].item() == pytest.approx(250, abs=2)


@pytest.mark.parametrize(
    ("chances_of_held", "informative", "changed"),
    [
        ([0.4, 0.1, 0.4, 1.0], [1, 1, 1, 1], [0, 1, 0, 0]),
        ([0.1, 0.4, 0.1, 1.0], [1, 1, 1, 1], [1, 0, 1, 0]),
        ([0.5, 0.5, 0.9, 1.0], [1, 1, 1, 1], [1, 0, 0, 0]),
        ([0.4, 0.1, 0.4, 1.0], [1, 0, 1, 1], [1, 1, 1, 0]),
    ],
)
def test_neighbours_take_turns(chances_of_held, informative, changed):
    probabilities = torch.tensor([[[chance, 1 - chance] for chance in chances_of_held]])
    held, proposed = torch.tensor([[0, 0, 0, 0]]), torch.tensor([[1, 1, 1, 0]])
    assert take_turns(held, proposed, probabilities, torch.tensor([informative]).bool()).tolist() == [changed]


def test_a_word_that_shows_is_marked_at_its_place_or_beside_it():
    held = torch.zeros(1, 3, 3), torch.tensor([[1, 0, 2]]), torch.tensor([[False, True, True]])
    assert marks(*held, offsets=(0,)).tolist() == [[[0, 0, 0], [1, 0, 0], [0, 0, 1]]]
    assert marks(*held, offsets=(-1, 1)).tolist() == [[[1, 0, 0], [0, 0, 1], [1, 0, 0]]]


@pytest.mark.parametrize(("masked", "second"), [(False, 1 / (1 + math.exp(2))), (True, 1 / (1 + math.exp(-2)))])
def test_rare_words_gain_under_a_mask_but_none_outside_the_margin(masked, second, device):
    logits, bonus = torch.tensor([0.0, -1, -4]).repeat(1, 1000, 1), torch.tensor([1.0, 3, 9])
    arguments = logits, torch.tensor(-3), torch.full((1, 1000), masked), bonus
    words = draw_above(*(part.to(device) for part in arguments), 0.5, torch.arange(1000, device=device)[None] / 1000)
    assert words[0].bincount(minlength=3)[1:].tolist() == [pytest.approx(1000 * second, abs=2), 0]
