"""Every system on a simulated GPU, which computes on the CPU but refuses what a real one would."""

from contextlib import nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

import softmask
from softmask.runtime.folders.common import find_model
from softmask.runtime.loading import load_system
from softmask.runtime.model import Model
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
    """`reads` counts the times that the host waited for the device."""

    reads = 0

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
        plain, options = tree_map_only(Remote, lambda one: one.numbers, (args, kwargs))
        result = operation(*plain, **options | ({"device": "cpu"} if target else {}))
        if leaves:
            return result
        if any(getattr(one, "dtype", None) == torch.float64 for one in tree_leaves(result)):
            raise TypeError(f"{operation} needs float64, which Apple's GPUs lack")
        return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, Remote, result))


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
    reads = {}
    (sample,) = model.generate(on_progress=lambda news: reads.setdefault(news.step, simulation.reads), seed=0, **asked)
    return sample, reads[3] - reads[1]


def streamed_counts(model, **asked):
    """A sample, and each number of frames that was reported while it ran."""
    counts = set()
    (sample,) = model.generate(on_progress=lambda news: counts.add(len(news.frames)), seed=0, **asked)
    return sample, counts


@pytest.mark.parametrize("name", softmask.shipped_models("small"))
def test_a_diffusion_model_writes_the_same_and_streams_its_frames(simulation, name):
    local, remote = on_both(name)
    for request in DIFFUSING[name]:
        asked = {"steps": 3, "candidates": 2, **request}
        sample, counts = streamed_counts(remote, **asked)
        (plain,) = local.generate(seed=0, **asked)
        assert sample.text == plain.text
        assert counts >= {2, 3, 4}
        assert difference(sample.trajectory, plain.trajectory) == (pytest.approx(0, abs=0.01), 3)


def test_an_unwatched_run_reads_back_no_more_for_more_steps(simulation):
    remote = on_both("soft-mask")[1]
    reads = []
    for steps in (2, 2, 6):  # The first run also makes what all later ones share.
        before = simulation.reads
        remote.generate(seed=0, steps=steps, candidates=1, **STEERED)
        reads.append(simulation.reads - before)
    assert reads[1] == reads[2]


def test_english_writes_the_same_and_streams_its_frames(english, request, monkeypatch):
    monkeypatch.setattr("softmask.runtime.folders.bases.mixed_precision", lambda device, large: None)
    requests = (
        {"complete": "We saw a ___ at the zoo. ...", "candidates": 2},
        {"rewrite": "The giraffe isn't tall.", "strength": 0.7},
        {"keywords": "giraffe"},
        TREE | {"content": "sentiment=positive", "noise": "gaussian"},
    )
    local = softmask.load("english", "cpu")
    texts = [local.generate(seed=0, steps=3, **asked)[0].text for asked in requests]
    guess = local.guess("A giraffe.")

    request.getfixturevalue("simulation")  # It slows every operation down, so it starts only now.
    remote = Model(load_system(find_model("english"), DEVICE))
    for asked, text in zip(requests, texts, strict=True):
        sample, counts = streamed_counts(remote, steps=3, **asked)
        assert sample.text == text
        assert counts >= {1, 2, 3}
    assert difference(remote.guess("A giraffe."), guess)[0] < 0.01


@pytest.mark.parametrize("name", softmask.shipped_models("baseline"))
def test_a_left_to_right_system_writes_the_same_and_seldom_reads_back(simulation, name):
    local, remote = on_both(name)
    asked = {"steps": 3, "content": "food=Indian", "search": "beam", "beam": 2}
    asked |= {"span": "1,2,NP"} if name == "fudge" else {}
    (sample, reads), (plain,) = run_counting_reads(simulation, remote, **asked), local.generate(seed=0, **asked)
    assert (sample.text, len(sample.trajectory), reads) == (plain.text, len(plain.trajectory), 0)
