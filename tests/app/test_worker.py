import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest

from softmask import Analyser, InputError, Progress
from softmask_app import results, worker


@pytest.fixture
def room():
    """`ask` returns once its request has a place in line. The first one holds the worker until `go` is set."""

    class Room:
        go, gone, served = threading.Event(), set(), []

        def ask(self, name, cost=1, work=None):
            shown = SimpleQueue()

            def request():
                worker.visitor.set(
                    worker.Visitor(name[0], lambda *news: shown.put(news), lambda: name not in self.gone)
                )
                return worker.in_line(work or (lambda: self.served.append(name)), cost)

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
