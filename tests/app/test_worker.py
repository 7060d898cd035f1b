import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import pytest
import torch

import softmask
from softmask import Analyser, InputError, Progress, side_by_side
from softmask_app import results, worker


@pytest.fixture
def room():
    """`ask` returns once its request has a place in line. The first one holds the worker until `go` is set."""

    class Room:
        go, gone, served = threading.Event(), set(), []

        def ask(self, name, cost=1, work=None, one_core=False):
            shown = SimpleQueue()

            def request():
                worker.visitor.set(
                    worker.Visitor(name[0], lambda *news: shown.put(news), lambda: name not in self.gone)
                )
                return worker.in_line(work or (lambda: self.served.append(name)), cost, one_core)

            future = pool.submit(request)
            future.add_done_callback(shown.put)
            future.news = shown.get(timeout=30)
            return future

        def hold(self):
            while not self.go.wait(0.01):
                worker.checkpoint(Progress(1, 4, 0, None))

    with ThreadPoolExecutor(12) as pool:
        room = Room()
        room.first = room.ask("x", work=room.hold)
        yield room
        room.go.set()


def test_the_line_is_bounded_shows_its_places_and_lets_people_leave(room, monkeypatch):
    monkeypatch.setattr(worker, "MAX_WAITING", 2)
    second, third = room.ask("b"), room.ask("c")
    assert room.first.news == (0.25, "Working")
    assert [second.news, third.news] == [(0, f"Waiting, with {ahead} ahead of you") for ahead in (1, 2)]
    with pytest.raises(InputError, match="busy: 2 requests"):
        worker.on_worker(pytest.fail)
    assert results.importance("Still here", Analyser()).words[0].word == "Still"
    for name, turn in (("b", second), ("x", room.first)):
        room.gone.add(name)
        with pytest.raises(worker.Stopped):
            turn.result(30)
    third.result(30)
    assert room.served == ["c"]


def test_short_requests_pass_long_ones_and_visitors_take_turns_up_to_a_cap(room, monkeypatch):
    monkeypatch.setattr(worker, "MAX_EACH", 3)
    turns = [room.ask("long", 20), *map(room.ask, ("a1", "a2", "a3", "b1", "b2", "c1"))]
    with pytest.raises(InputError, match="You have 3 requests waiting"):
        room.ask("a4").result(30)
    room.go.set()
    for turn in turns:
        turn.result(30)
    assert room.served == ["a1", "b1", "c1", "a2", "b2", "a3", "long"]


def test_a_crowd_is_served_side_by_side_and_other_work_keeps_its_place_and_the_worker(room, monkeypatch):
    monkeypatch.setattr(worker, "threads", lambda: 2)
    monkeypatch.setattr("softmask.support.threads.threads", lambda: 2)
    together = threading.Barrier(2, timeout=30)

    def note(name, meets):
        if meets:
            together.wait()
        room.served.append((name, threading.current_thread().name.partition("_")[0]))
        return name

    asked = {"a": True, "b": True, "c": False, "d": True}
    turns = [room.ask(name, work=partial(note, name, name in "ab"), one_core=small) for name, small in asked.items()]
    room.go.set()
    assert [turn.result(30) for turn in turns] == [*asked]
    assert sorted(room.served[:2]) + room.served[2:] == [("a", "lane"), ("b", "lane"), ("c", "models"), ("d", "models")]


def test_one_run_of_english_is_the_same_on_one_core_as_on_two(english):
    def trajectories():
        asked = ({}, {"complete": "We saw a ___ at the zoo. ..."}, {"rewrite": "The giraffe isn't tall."})
        return [list(english.generate(seed=0, steps=4, **one)[0].trajectory) for one in asked]

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        wide = trajectories()
        narrow = side_by_side([lambda stepped: trajectories()] * 2, print)
    finally:
        torch.set_num_threads(before)
    assert narrow == [wide, wide]


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_a_run_in_bfloat16_keeps_all_cores_so_that_a_crowd_cannot_change_its_sentence(english, monkeypatch, precision):
    monkeypatch.setattr("softmask.runtime.folders.diffusion.precision_on", lambda device: precision)
    monkeypatch.setattr(results, "in_line", lambda work, cost, one_core: one_core)
    assert results.generate(softmask.load(english.name, "cpu"), seed=0) == (precision == torch.float32)
