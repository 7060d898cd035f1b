import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import torch

from softmask.support.threads import side_by_side


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_lanes_run_at_once_on_one_thread_each_and_leave_the_default_alone():
    meeting, reports = threading.Barrier(2, timeout=60), []

    def work(stepped):
        meeting.wait()
        stepped(3)
        return torch.get_num_threads()

    assert side_by_side([work] * 4, lambda runs: reports.append((runs, threading.get_ident()))) == [1] * 4
    assert reports == [(3, threading.get_ident())] * 4
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


def test_an_error_on_either_side_ends_every_lane():
    def endless(stepped):
        for _ in count():
            stepped(1)

    def failing(_):
        raise KeyboardInterrupt

    for works, stepped in (([endless] * 3, failing), ([endless, failing], bool)):
        with pytest.raises(KeyboardInterrupt):
            side_by_side(works, stepped)
        assert not [thread for thread in threading.enumerate() if thread.name.startswith("lane")]


def test_lanes_give_the_samples_of_one_thread(model):
    targets = [{"length": 12}, {"length": 20, "content": "food=French"}, {"length": 9}]

    def texts():
        results = model.generate_batch(targets, 2, seed=4, steps=4, candidates=2)
        return [[rival.text for rival in sample.rivals] for _, sample in results]

    together = texts()
    torch.set_num_threads(1)
    assert texts() == together
