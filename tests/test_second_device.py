"""Every system on a simulated GPU, which computes on the CPU but refuses what a real one would."""

from contextlib import contextmanager, nullcontext
from threading import Event
from unittest.mock import Mock

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

import softmask
from softmask.api.model import Model
from softmask.base import capture
from softmask.systems.folders import find_model
from softmask.systems.loading import load_system
from softmask_app.checkup import difference

# The one other device that every build of PyTorch has.
DEVICE, aten = torch.device("meta"), torch.ops.aten
COPIES = (aten._to_copy.default, aten.copy_.default)  # noqa: SLF001
INDEXING = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default)
# These wait for the device, since Python or the result's shape needs its numbers.
WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl  # noqa: SLF001

    def __new__(cls, numbers):
        layout = numbers.shape, numbers.stride(), numbers.storage_offset()
        tensor = cls._make_wrapper_subclass(cls, *layout, dtype=numbers.dtype, device=DEVICE)
        tensor.numbers = numbers
        return tensor

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise AssertionError("Used after the simulation")

    def tolist(self):
        return self.cpu().tolist()


class Simulation(TorchDispatchMode):
    """`reads` counts the times that the host waited for the device. While a `graph` is set, it records."""

    reads, graph = 0, None

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.Tensor)]
        remote, target = [one for one in tensors if isinstance(one, Remote)], kwargs.get("device")
        if not remote and target != DEVICE:
            return operation(*args, **kwargs)
        local = [one for one in (args[:1] if operation in INDEXING else tensors) if not isinstance(one, Remote)]
        if remote and operation not in COPIES and any(one.dim() for one in local):
            raise RuntimeError(f"{operation} mixes two devices")
        leaves, waits = target not in (None, DEVICE), bool(WAITING & {*operation.tags})
        if operation in INDEXING:
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        self.reads += leaves or waits
        if self.graph and (leaves or waits or (operation in COPIES and local)):
            raise RuntimeError(f"{operation} involves the host, so it can't be captured")
        plain, options = tree_map_only(Remote, lambda one: one.numbers, (args, kwargs))
        result = operation(*plain, **(options := options | ({"device": "cpu"} if target else {})))
        if self.graph:
            self.graph.calls.append((operation, plain, options, result))
        if leaves:
            return result
        if any(getattr(one, "dtype", None) == torch.float64 for one in tree_leaves(result)):
            raise TypeError(f"{operation} needs float64, which Apple's GPUs lack")
        return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, Remote, result))


class Graph:
    """Like CUDA's, it repeats the same operations on the same memory, and runs none of the Python around them."""

    def __init__(self):
        self.calls, self.replays = [], 0

    def replay(self):
        self.replays += 1
        for operation, arguments, options, result in self.calls:
            for old, new in zip(tree_leaves(result), tree_leaves(operation(*arguments, **options)), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class FromPython(TorchFunctionMode):
    """PyTorch would put Python's numbers on the device past the dispatcher."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        if function is torch.Tensor.new_tensor and isinstance(args[0], Remote):
            return torch.tensor(args[1], dtype=args[0].dtype).to(DEVICE)
        if function is torch.Tensor.__getitem__ and isinstance(args[0], Remote):
            index = args[1] if isinstance(args[1], tuple) else args[1:]
            args = args[0], tuple(torch.tensor(one) if isinstance(one, list | range) else one for one in index)
        return function(*args, **kwargs)


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    for name in ("__enter__", "__exit__"):  # Inference mode can't make views of a subclass.
        monkeypatch.setattr(torch.inference_mode, name, getattr(torch.no_grad, name))
    with FromPython(), Simulation() as simulation:
        yield simulation


@pytest.fixture
def graphs(simulation, monkeypatch):
    """The simulated device captures as CUDA does. This lists its graphs."""
    made = []

    @contextmanager
    def recording(graph, **_):
        made.append(graph)
        with monkeypatch.context() as patch:
            patch.setattr(simulation, "graph", graph)
            yield

    stand_ins = {"CUDAGraph": Graph, "graph": recording, "stream": nullcontext, "current_stream": Mock}
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(capture, "_side_stream", Mock)
    monkeypatch.setattr(capture, "_failed", Event())
    monkeypatch.setattr(capture, "_GRAPHING", DEVICE.type)
    return made


def test_the_simulation_catches_each_fault(simulation):
    ones = torch.ones(2, device=DEVICE)
    with pytest.raises(RuntimeError, match="mixes two devices"):
        ones + torch.ones(2)
    with pytest.raises(TypeError, match="float64"):
        ones.double()
    assert (ones.sum().item(), ones[ones > 0].tolist(), simulation.reads) == (2, [1, 1], 3)


def on_both(name):
    return softmask.load(name, "cpu"), Model(load_system(find_model(name), DEVICE))


STEERED = {"content": "food=Indian", "pos": "DET NOUN AUX ADJ PUNCT", "span": "1,2,NP"}
TREE = {"tree": "(S (NP * *) (VP * (ADJP *)) *)"}
DIFFUSING = {
    "soft-mask": [
        STEERED,
        TREE | {"steering": "paper"},
        {"keywords": "pub", "order": "confidence"},
        {"rewrite": "A pub."},
    ],
    "gaussian": [{"length": 5, "sampler": "ancestral"}, {"length": 5, "sampler": "remasking", "order": "random"}],
    "diffusion-lm": [STEERED],
    "soft-mask-bert": [{"complete": "The Mill is ..."}],
}


def run_counting_reads(simulation, model, **asked):
    """A sample, and how often its first three steps waited for the device."""
    reads = []
    (sample,) = model.generate(on_progress=lambda _: reads.append(simulation.reads), seed=0, **asked)
    return sample, reads[2] - reads[0]


@pytest.mark.filterwarnings("error:A step can't be captured")
@pytest.mark.parametrize("name", softmask.shipped_models())
def test_a_diffusion_model_is_captured_writes_the_same_and_reads_nothing_back(simulation, graphs, name):
    local, remote = on_both(name)
    for request in DIFFUSING[name]:
        graphs.clear()
        asked = {"steps": 3, "candidates": 2, **request}
        (sample, reads), (plain,) = run_counting_reads(simulation, remote, **asked), local.generate(seed=0, **asked)
        assert (sample.text, reads) == (plain.text, 0)
        assert [graph.replays for graph in graphs] == [3] * (2 if sample.goal else 1)
        assert difference(sample.trajectory, plain.trajectory) == (pytest.approx(0, abs=0.01), 3)


@pytest.mark.filterwarnings("error:A step can't be captured")
def test_english_is_captured_and_reads_nothing_back(english, simulation, graphs, monkeypatch):
    """It is compared with its own plain path, since the CPU may use bfloat16."""
    remote = Model(load_system(find_model("english"), DEVICE))
    asked = TREE | {"content": "sentiment=positive", "noise": "gaussian", "steps": 3, "candidates": 1}
    captured = run_counting_reads(simulation, remote, **asked)
    monkeypatch.setenv("SOFTMASK_CAPTURE", "0")
    assert run_counting_reads(simulation, remote, **asked) == captured == (captured[0], 0)
    assert [graph.replays for graph in graphs] == [3, 3]


def test_a_step_that_cannot_be_captured_runs_plainly_with_one_note(graphs):
    step = capture.captured(lambda values: [values * values.sum().item()], DEVICE)
    with pytest.warns(UserWarning, match="can't be captured.*involves the host") as notes:
        results = [step(torch.full((2,), value, device=DEVICE))[0].tolist() for value in (1.0, 2.0)]
    assert (results, len(notes), capture.captures(DEVICE)) == ([[2, 2], [8, 8]], 1, False)


@pytest.mark.parametrize("name", softmask.shipped_baselines())
def test_a_left_to_right_system_writes_the_same_and_seldom_reads_back(simulation, name):
    local, remote = on_both(name)
    asked = {"steps": 3, "content": "food=Indian", "search": "beam", "beam": 2}
    asked |= {"span": "1,2,NP"} if name == "fudge" else {}
    (sample, reads), (plain,) = run_counting_reads(simulation, remote, **asked), local.generate(seed=0, **asked)
    assert (sample.text, len(sample.trajectory), reads) == (plain.text, len(plain.trajectory), 0)
