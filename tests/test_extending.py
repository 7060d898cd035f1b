"""A new control, order or sampler is its own definition and one line in a table. Here is a toy one of each."""

import json

import gradio as gr
import pytest

import softmask
from softmask import InputError, Verdict
from softmask.controls.control import Control, typed
from softmask.core.orders import Order
from softmask.core.samplers import State, greedy_draw, guess
from softmask.core.schedule import corrupt
from softmask.diffusion.samplers import Sampler
from softmask_app import links
from softmask_app.cli import main
from softmask_app.page import build_page
from softmask_app.verdicts import verdict_blocks


def open_with(value, outline):
    outline.words[0] = typed("The opening", value, "Zizzi")
    return outline.words[0]


def judge_opening(word, written):
    met = written.tokens.count(word) == 1
    yield Verdict("opening", word, "counting", float(met), f"It stands {written.tokens.count(word)} times.", (0,))


def one_guess(denoiser, schedule, ranker, state, times, chances, draw):
    chance = next(chances)
    latents = corrupt(denoiser.embed(state.texts.ids), state.signal, chance.noise)
    texts, probabilities = guess(denoiser, schedule, latents, state, chance, greedy_draw)
    for t in times:
        yield State(t, texts, schedule.signal(t, ranker.buckets(texts.ids, texts.valid)), latents, probabilities)


OPENING = Control(
    "Opening word", "an opening", "begin with a word, and never repeat it", "Zizzi", open_with, judge_opening
)
RIGHTMOST = Order("Rightmost", "the number of its position", lambda words: words.valid.cumsum(-1).float())
ONE_GUESS = Sampler("One guess", "keeps its first guess", one_guess)


@pytest.fixture(autouse=True)
def tables(monkeypatch):
    monkeypatch.setitem(softmask.CONTROLS, "opening", OPENING)
    monkeypatch.setitem(softmask.ORDERS, "rightmost", RIGHTMOST)
    monkeypatch.setitem(softmask.SAMPLERS, "one-guess", ONE_GUESS)


@pytest.fixture
def printed(capsys):
    def printed(*arguments):
        assert main([*map(str, arguments)]) == 0
        return capsys.readouterr().out

    return printed


@pytest.mark.parametrize(("command", "entry"), [("generate", OPENING), ("generate", ONE_GUESS), ("train", RIGHTMOST)])
def test_each_is_in_its_commands_help(capsys, command, entry):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert entry.help in " ".join(capsys.readouterr().out.split())


def test_a_control_has_a_flag_a_batch_key_a_link_and_a_verdict_that_is_saved(printed, tmp_path):
    settings = ["--steps", 8, "--seed", 1, "--length", 6, "--judge"]
    text = printed("generate", "--opening", "Cotto", *settings, "--save", tmp_path / "run.json")
    assert text.startswith("Cotto ")
    assert "Met: opening Cotto. It stands 1 times. Judge: counting." in text
    (tmp_path / "b.csv").write_text("Opening\nCotto")
    assert printed("generate", "--batch", tmp_path / "b.csv", *settings) == text
    sample = softmask.open_sample(tmp_path / "run.json")
    assert "opening=Cotto" in links.query_of(sample)
    assert verdict_blocks(sample)[0]["title"] == "✓ Met: Opening word Cotto"
    assert "MISSED: opening is." in printed("generate", "--opening", "is", "--template", "___ is ___", "--judge")
    with pytest.raises(InputError, match="fudge can't take an opening"):
        softmask.load("fudge").generate(opening="Cotto")


def test_an_order_ranks_trains_and_shows_in_the_trajectory(printed, toy_file, tmp_path):
    words = json.loads(printed("importance", "NLP is fun", "--order", "rightmost", "--json"))["words"]
    assert [word["bucket"] for word in words] == [3, 2, 1]
    printed("train", toy_file, "--out", tmp_path / "m", "--steps", 1, "--order", "rightmost")
    (sample,) = softmask.load(tmp_path / "m").generate(length=6, steps=3, candidates=1)
    assert [position.bucket for position in sample.trajectory[1].positions] == [3, 3, 2, 2, 1, 1]
    assert [position.signal > 0.5 for position in sample.trajectory[1].positions] == [True] * 2 + [False] * 4


def test_a_sampler_has_a_flag_and_a_link(printed, tmp_path):
    printed("generate", "--sampler", "one-guess", "--length", 9, "--seed", 0, "--save", tmp_path / "run.json")
    sample = softmask.open_sample(tmp_path / "run.json")
    assert {tuple(position.word for position in frame.positions) for frame in sample.trajectory[1:]} == {
        tuple(sample.tokens)
    }
    assert "sampler=one-guess" in links.query_of(sample)


def test_the_page_offers_each_under_its_label_and_its_endpoint_takes_them():
    page = build_page()
    offered = {choice for part in page.blocks.values() for choice in getattr(part, "choices", ())}
    assert offered >= {("Opening word", "opening"), ("Rightmost", "rightmost"), ("One guess", "one-guess")}
    assert (OPENING.example, OPENING.help) in [
        (box.value, box.info) for box in page.blocks.values() if isinstance(box, gr.Textbox)
    ]
    generate = next(listener.fn for listener in page.fns.values() if listener.api_name == "generate")
    (saved,) = generate({"opening": "Cotto", "sampler": "one-guess", "steps": 2})
    assert (saved["tokens"][0], saved["verdicts"][0]["control"]) == ("Cotto", "opening")
