import numpy as np
import pytest


def test_both_noises_share_their_draw_and_differ_only_on_the_way(model):
    soft, gaussian = (model.corrupt("The Mill is an Indian restaurant.", n, 3) for n in ("soft-mask", "gaussian"))
    np.testing.assert_allclose(soft.points[[0, -1]], gaussian.points[[0, -1]])
    assert not np.allclose(soft.points[50], gaussian.points[50])
    assert len({position.signal for position in soft.trajectory[50].positions}) == 3
    assert len({position.signal for position in gaussian.trajectory[50].positions}) == 1
    assert not np.allclose(soft.points[-1], model.corrupt("The Mill is an Indian restaurant.", seed=4).points[-1])


def test_a_clean_latent_reads_as_its_word_and_pure_noise_as_the_commonest(model):
    frames = model.corrupt("The Mill is a pub").trajectory
    assert [position.candidates[0].word for position in frames[0].positions] == ["The", "Mill", "is", "a", "pub"]
    for position in frames[-1].positions:
        assert position.candidates[0] == (".", pytest.approx(59642 / 941065, rel=0.01))


def test_a_single_unknown_word_is_kept_and_flagged(model):
    result = model.corrupt("🍕")
    assert result.tokens == result.unknown == ["🍕"]
    assert result.points.shape == (101, 1, 2)
    assert np.isfinite(result.points).all()
