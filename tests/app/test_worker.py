import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest

from softmask import Analyser, InputError, Progress
from softmask_app import results, worker


def ask(name, shown, work):
    worker.visitor.set(worker.Visitor(name, lambda share, words: shown.put((share, words))))
    return worker.on_worker(work)


def test_the_line_is_bounded_shows_its_places_and_lets_people_leave(monkeypatch):
    monkeypatch.setattr(worker, "MAX_WAITING", 3)
    tick, shown = threading.Event(), {name: SimpleQueue() for name in "abc"}

    def endless():
        while not tick.wait(0.01):
            worker.checkpoint(Progress(1, 4, 0, None))

    with ThreadPoolExecutor(3) as pool:
        try:
            turns = {}
            for name, work, news in (
                ("a", endless, (0.25, "Working")),
                ("b", pytest.fail, (0, "Waiting, with 1 ahead of you")),
                ("c", lambda: "done", (0, "Waiting, with 2 ahead of you")),
            ):
                turns[name] = pool.submit(ask, name, shown[name], work)
                assert shown[name].get(timeout=30) == news
            with pytest.raises(InputError, match="busy: 3 requests"):
                worker.on_worker(pytest.fail)
            assert results.importance("Still here", Analyser()).words[0].word == "Still"
            for name in "ba":
                worker.stop(name)
                with pytest.raises(worker.Stopped):
                    turns[name].result(30)
            assert turns["c"].result(30) == "done"
        finally:
            tick.set()
