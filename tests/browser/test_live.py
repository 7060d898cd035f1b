"""A run plays while it is computed, and the finished one takes its place."""

import re

import pytest
from playwright.sync_api import expect

from softmask import Frame, Position, Progress
from softmask_app.live import Feed
from softmask_app.player.calls import news_of
from softmask_app.worker import Stopped

LINK = "template=The+___+is+___+___+pub.&seed=3&steps=20&candidates=1"


@pytest.fixture
def page(window):
    window.emulate_media(reduced_motion="no-preference")
    return window


def shown(frame):
    return [token or "mask" for token in frame.tokens]


def test_long_work_plays_its_own_frames_and_stop_brings_back_the_earlier_result(page, server, model):
    def stop_early(progress):
        if len(progress.frames) > 3:
            raise Stopped(progress.frames[3])

    with pytest.raises(Stopped) as stopped:
        model.generate(length=64, steps=350, content="food=French", seed=1, compare=True, on_progress=stop_early)
    (frame,) = stopped.value.args

    page.goto(f"{server}/?length=64&steps=350&content=food=French&seed=1")
    stage = page.locator("#generate-stage")
    expect(stage.locator(".sm-writing")).to_contain_text("first of 8 candidates")
    expect(stage.locator(".sm-scrubber")).to_have_value(re.compile(r"^([4-9]|\d\d+)$"))
    expect(stage.get_by_label("Link to this result")).to_be_hidden()
    stage.get_by_label("Time").fill("3")
    expect(stage.locator(".sm-time")).to_have_text(f"t = {frame.t}")
    stage.locator(".sm-tile").nth(2).click()
    expect(stage.locator(".sm-candidate bdi")).to_have_text([word for word, _ in frame.positions[2].candidates])

    page.get_by_role("button", name="Stop").first.click()
    expect(page.locator("#generate-notices")).to_contain_text("Stopped.")
    expect(stage.locator(".sm-word")).to_have_text(model.generate(seed=1)[0].tokens)
    expect(stage.get_by_label("Link to this result")).to_be_visible()


def test_pieces_join_into_words_and_the_finished_run_goes_on_from_the_same_time(page, server, model):
    """The request is held back, and the live frames are scripted, with another number of positions in each."""
    (sample,) = model.generate(template="The ___ is ___ ___ pub.", seed=3, steps=20, candidates=1)
    the, mask = Position("The", 1.0), Position(None, 0.0)
    rows = [[mask] * 8, [Position("gir", 0.9, 1, 0.9), *[mask] * 7], [Position("giraffe", 0.9, 1, 0.9), *[mask] * 5]]
    frames = [Frame(frame.t, (the, *row)) for frame, row in zip(sample.trajectory, rows, strict=False)]
    feed = Feed(0)
    held = []
    asking = []

    def send(count):
        """Answer the browser's open question, once the run has `count` frames."""
        given = (True, *[False] * len(rows[count - 1]))
        feed.note(Progress(count, 20, 1, None, frames=tuple(frames[:count]), given=given), count / 20, 1, 1)
        while not asking:
            page.wait_for_timeout(20)
        route = asking.pop()
        route.fulfill(json=news_of(feed.draft, route.request.post_data_json["data"]["count"]))

    page.route("**/queue/join*", lambda route: held.append(route))
    page.route(
        re.compile("component_server"),
        lambda route: (
            asking.append(route) if route.request.post_data_json["fn_name"] == "frames" else route.continue_()
        ),
    )
    page.goto(f"{server}/?{LINK}")
    player = page.locator("#generate-player")
    for count in (1, 3):
        send(count)
        expect(player.locator(".sm-word")).to_have_text(shown(frames[count - 1]))
        expect(player.locator(".sm-given .sm-word")).to_have_text(["The"])
    player.get_by_label("One step back").click()
    expect(player.locator(".sm-word")).to_have_text(shown(frames[1]))
    expect(player.locator(".sm-given .sm-word")).to_have_text(["The"])

    for route in held:
        route.continue_()
    expect(page.get_by_label("Link to this result")).to_have_value(re.compile("seed=3"))
    expect(player.locator(".sm-time")).to_have_text(f"t = {frames[1].t}")
    expect(player.locator(".sm-word")).to_have_text(shown(sample.trajectory[1]))
    expect(player.locator(".sm-play")).to_have_text("Play")
