import pytest
import torch

import softmask
from softmask import InputError
from softmask.core.schedule import NOISES
from softmask.core.transformer import Architecture
from softmask.diffusion.model import small_diffusion
from softmask.diffusion.settings import SamplerSettings, Writing
from softmask.runtime.folders.diffusion import StoredModel, write_model
from softmask.text.statistics import CorpusStatistics
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import Batches
from softmask.training.objective import Objective, mean_loss
from softmask.training.optimizer import make_optimizers, orthogonalize
from softmask.training.trainer import Trainer


@pytest.mark.parametrize(("noise", "loss"), [("soft-mask", "plain"), ("soft-mask", "two-term"), ("gaussian", "plain")])
def test_a_tiny_model_learns_agreement(toy_sentences, tmp_path, device, noise, loss):
    texts = [sentence.split() for sentence in toy_sentences] * 2
    statistics = CorpusStatistics.count(texts)
    vocabulary = Vocabulary(list(statistics.words))
    torch.manual_seed(0)
    tiny = Architecture(width=32, layers=2, heads=2, hidden=64, latent=16)
    diffusion = small_diffusion(vocabulary, statistics, tiny, NOISES[noise]).to(device)

    def sentences():
        write_model(tmp_path, StoredModel(diffusion, statistics, Writing({noise: SamplerSettings(steps=30)}), {}))
        written = [" ".join(sample.tokens) for sample in softmask.load(tmp_path, device).generate(60, seed=0)]
        return [sentence for sentence in written if sentence in toy_sentences]

    def batch_loss(ids, generator):
        return mean_loss(diffusion, ids, Objective(loss), generator)

    assert len(sentences()) < 6
    batches = Batches(map(vocabulary.encode, texts), 300, 0)
    Trainer(diffusion, make_optimizers(diffusion, 0.02, 0.02), batches, batch_loss, 0).run(200)
    grammatical = sentences()
    assert len(grammatical) >= 54
    assert len(set(grammatical)) >= 15


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_evens_out_the_singular_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1, shape[1])
    values = torch.linalg.svdvals(orthogonalize(matrix))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_an_epoch_holds_each_text_once_and_can_be_entered_anywhere():
    texts = [[number] * (1 + number % 4) for number in range(50)]
    batches = Batches(texts, 12, 0)
    assert sorted(text for batch in batches.epoch(0) for text in batch.tolist()) == texts
    assert next(batches.from_step(len(batches) + 2)).equal(batches.epoch(1)[2])


def test_a_resumed_run_equals_an_unbroken_one(toy_file, tmp_path):
    def interrupt(progress):
        if progress.step == 51:
            raise KeyboardInterrupt

    options = {"steps": 54, "batch_tokens": 64, "seed": 3, "device": "cpu"}
    whole = softmask.train(toy_file, tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        softmask.train(toy_file, tmp_path / "broken", on_progress=interrupt, **options)
    with pytest.raises(InputError, match="Add --resume"):
        softmask.train(toy_file, tmp_path / "broken", **options)
    with pytest.raises(InputError, match="differs in its seed"):
        softmask.train(toy_file, tmp_path / "broken", resume=True, **options | {"seed": 4})
    with pytest.raises(InputError, match="no proofreader"):
        softmask.load(tmp_path / "broken").generate(candidates=2)
    steps = []
    resumed = softmask.train(toy_file, tmp_path / "broken", resume=True, on_progress=steps.append, **options)
    assert [progress.step for progress in steps if progress.steps] == [50, 51, 52, 53, 54, 54]
    networks = ["proofreader.safetensors", "weights.safetensors"]
    assert sorted(path.name for path in resumed.iterdir()) == [
        "README.md",
        "config.json",
        "loss.svg",
        *networks,
        "words.json",
    ]
    for name in networks:
        assert (resumed / name).read_bytes() == (whole / name).read_bytes()


def test_minutes_become_a_recorded_step_count(toy_file, tmp_path, monkeypatch):
    news = []
    monkeypatch.setattr("softmask.training.stages._FEW_STEPS", 10**6)
    record = softmask.load(softmask.train(toy_file, tmp_path / "out", minutes=0.01, on_progress=news.append)).training
    assert any("Consider more --minutes." in (progress.message or "") for progress in news)
    assert f"--steps {record['steps']} " in record["command"]
    assert record["step"] == record["steps"] == record["dev_loss"][-1][0]


def test_a_folder_in_use_is_left_alone(toy_file, tmp_path):
    with pytest.raises(InputError, match="not an empty folder"):
        softmask.train(toy_file, tmp_path, steps=1)
    with pytest.raises(InputError, match="no unfinished run"):
        softmask.train(toy_file, tmp_path, steps=1, resume=True)
    assert list(tmp_path.iterdir()) == [toy_file]


@pytest.mark.parametrize(
    ("lines", "cause"), [(["a b"] * 3, "training needs 20"), ([f"w{i}x" for i in range(30)], "under 2 words")]
)
def test_too_little_text_is_refused(tmp_path, lines, cause):
    (tmp_path / "few.txt").write_text("\n".join(lines))
    with pytest.raises(InputError, match=cause):
        softmask.train(tmp_path / "few.txt", tmp_path / "out", steps=1)
