"""Every system on a simulated GPU, which computes on the CPU but refuses what a real one would."""

from contextlib import nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

import softmask
from softmask.api.model import Model
from softmask.systems.folders import find_model
from softmask.systems.loading import load_system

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


def check_diffusion(simulation, local, remote, requests, reads_a_step=0):
    for request in requests:
        reads, asked = [], {"seed": 0, "steps": 3, "candidates": 2, **request}
        (sample,) = remote.generate(on_progress=lambda _: reads.append(simulation.reads), **asked)  # noqa: B023
        assert reads[2] - reads[0] == 2 * reads_a_step, "The loop reads from the device"
        assert local is None or sample.text == local.generate(**asked)[0].text


@pytest.mark.parametrize("name", softmask.shipped_models())
def test_a_diffusion_model_writes_the_same_and_reads_nothing_back_in_its_loop(simulation, name):
    check_diffusion(simulation, *on_both(name), DIFFUSING[name])


def test_english_reads_back_only_where_transformers_looks_for_padding(english, simulation):
    """Its texts aren't compared, since the CPU may use bfloat16."""
    requests = [TREE | {"content": "sentiment=positive"}, {"length": 3, "noise": "gaussian"}]
    check_diffusion(simulation, None, Model(load_system(find_model("english"), DEVICE)), requests, reads_a_step=2)


@pytest.mark.parametrize("name", softmask.shipped_baselines())
def test_a_left_to_right_system_writes_the_same(simulation, name):
    local, remote = (
        one.generate(seed=0, steps=3, content="food=Indian", search="beam", beam=2) for one in on_both(name)
    )
    assert local[0].text == remote[0].text
