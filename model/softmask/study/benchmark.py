"""`softmask bench` times our sampler beside GPT-2 and other rivals, all in one run."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch import nn

from softmask.core.transformer import Architecture
from softmask.runtime.folders.common import DEFAULT_MODEL, find_model
from softmask.runtime.folders.diffusion import read_config, read_model
from softmask.runtime.model import Model, load
from softmask.support.devices import choose_device, seeded, without_denormals
from softmask.support.errors import whole_number
from softmask.support.hub import GPT2, load_pretrained
from softmask.support.progress import Report, ignore, news
from softmask.training.batches import Batches
from softmask.training.data import TrainingData
from softmask.training.denoiser_run import DenoiserRun
from softmask.training.distributed import ONE_PROCESS
from softmask.training.objective import L2, Objective
from softmask.training.recipe import Recipe
from softmask.training.run_options import MAX_STEPS

# A restaurant text and an everyday sentence have about this many tokens.
TOKENS = 24
EVERYDAY_TOKENS = 12
# A large request asks for this many sentences.
MANY = 50
# Diffusion-LM (Li et al., 2022): BERT-base's layers over 64 positions, for 200 steps.
DIFFUSION_LM = {"layers": 12, "width": 768, "heads": 12, "positions": 64, "steps": 200}
# The machine's own speed is measured on a product of two square matrices of this size.
_MATRIX = 2048
_MOST_ROUNDS = 100
_CONTROLS: dict[str, dict[str, Any]] = {
    "template": {"template": "The ___ ___ is " + "___ " * (TOKENS - 5) + "."},
    "content": {"length": TOKENS, "content": "food=Japanese"},
    "pos": {"pos": "DET PROPN AUX DET ADJ NOUN ADP DET NOUN NOUN ADP PROPN " * 2},
    "tree": {"tree": "(TOP" + " (S (NP * *) (VP * (NP (NP * * * *) (PP * (NP * * *)))) *)" * 2 + ")"},
    "span": {"length": TOKENS, "span": "3,7,VP"},
}
Work = Callable[[], object]


def _gpt2(name: str, tokens: int, device: torch.device) -> tuple[Callable[[int], object], int]:
    """Return a function that lets GPT-2 write some rows of so many `tokens`, and the number of its parameters."""
    network = load_pretrained("AutoModelForCausalLM", name).to(device).eval()
    end = network.config.eos_token_id

    def sample(rows: int) -> object:
        start = torch.full((rows, 1), end, device=device)
        lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}
        mask = torch.ones_like(start)
        return network.generate(start, attention_mask=mask, do_sample=True, use_cache=True, pad_token_id=end, **lengths)

    return sample, sum(weights.numel() for weights in network.parameters())


def _plain_unmasking(name: str, tokens: int, device: torch.device) -> Work:
    """Return the simplest diffusion sampler on a base, through transformers: each pass shows the surest draw."""
    tokenizer = load_pretrained("AutoTokenizer", name)
    network = load_pretrained("AutoModelForMaskedLM", name).to(device).eval()
    mask = tokenizer.mask_token_id

    @torch.inference_mode()
    def sample() -> object:
        ids = torch.tensor([tokenizer.cls_token_id, *[mask] * tokens, tokenizer.sep_token_id], device=device)
        masked = ids == mask
        for _ in range(tokens):
            probabilities = network(input_ids=ids[None]).logits[0].softmax(-1)  # (piece, vocabulary)
            drawn = torch.multinomial(probabilities, 1)  # (piece, 1)
            surest = (probabilities.gather(-1, drawn)[:, 0] * masked).argmax()
            ids[surest] = drawn[surest, 0]
            masked[surest] = False
        return ids

    return sample


def _diffusion_lm_step(device: torch.device) -> tuple[Work, int]:
    """Return one step of a network of Diffusion-LM's size on `MANY` texts, and the number of its parameters.

    It has random weights, and no embeddings, rounding or guidance, all of which is in its favour.
    """
    layers, width, heads, positions, _ = DIFFUSION_LM.values()
    layer = nn.TransformerEncoderLayer(width, heads, 4 * width, activation="gelu", batch_first=True)
    network = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False).to(device).eval()
    step = torch.inference_mode()(partial(network, torch.randn(MANY, positions, width, device=device)))
    return step, sum(weights.numel() for weights in network.parameters())


def _useful_flops(folder: Path, steps: int) -> int:
    """Return the fewest operations that the denoiser's matrix products need for `MANY` sentences."""
    stored = read_model(folder)
    shape = stored.diffusion.denoiser.shape
    layer = shape.width * (4 * shape.width + 2 * shape.hidden + 2 * TOKENS)
    products: int = shape.layers * layer + len(stored.diffusion.vocabulary) * (shape.latent + 2 * shape.width)
    return 2 * products * MANY * TOKENS * steps


def training_step(folder: Path, device: torch.device) -> tuple[Work, int]:
    """Return one training step of the model in `folder`, and its number of tokens. Its words are random."""
    stored = read_model(folder)
    diffusion = stored.diffusion
    objective = Objective(L2) if diffusion.variant.rounds else Objective()
    recipe = Recipe(diffusion.schedule, diffusion.denoiser.shape, objective, variant=diffusion.variant)
    ids = torch.randint(len(stored.diffusion.vocabulary), (recipe.batch_tokens // TOKENS, TOKENS))
    batches = Batches(ids.tolist(), recipe.batch_tokens, 0)
    data = TrainingData(stored.statistics, diffusion.vocabulary, batches, batches)
    run = DenoiserRun(data, recipe, 0, device, ONE_PROCESS)
    return without_denormals()(partial(run.trainer.step, 0, MAX_STEPS, ids)), ids.numel()


def _controls(model: Model) -> dict[str, dict[str, Any]]:
    """Return a request for each control that the model takes, by the control's name."""
    if not model.steerable:
        return {"template": _CONTROLS["template"]}
    controls = dict(_CONTROLS)
    if not model.fields:
        del controls["content"]
    elif "food" not in model.fields:
        field, values = next(iter(model.fields.items()))
        controls["content"] = {"length": TOKENS, "content": {field: values[0]}}
    return controls


def medians(
    works: Mapping[str, Work], rounds: int, device: torch.device, on_progress: Report = ignore
) -> dict[str, float]:
    """Return the median seconds of each work over some `rounds`, after one more round that warms up.

    The works take turns, so that a busy moment hits all alike.
    """
    times: dict[str, list[float]] = {name: [] for name in works}
    for number in range(rounds + 1):
        on_progress(news(f"Round {number} of {rounds}." if number else "Warming up."))
        for turn, (name, work) in enumerate(works.items(), start=1):
            began = time.perf_counter()
            work()
            if device.type != "cpu":
                torch.accelerator.synchronize()
            times[name].append(time.perf_counter() - began)
            on_progress(news(None, number * len(works) + turn, (rounds + 1) * len(works)))
    return {name: median(taken[1:]) for name, taken in times.items()}


def benchmark(
    model: str | Path = DEFAULT_MODEL,
    *,
    rounds: int = 5,
    quick: bool = False,
    device: str = "auto",
    gpt2: str = GPT2,
    on_progress: Report = ignore,
) -> dict[str, Any]:
    """Time a model beside its rivals, and return the figures. Each `vs_` figure is their time over ours.

    Ours is one candidate at the default steps, with its trajectory recorded. A `quick` run has one round, and only the
    figures against GPT-2. A model on a pretrained base is set beside GPT-2 and a plain unmasking loop on that base.
    """
    rounds = whole_number("Rounds", rounds, 1, _MOST_ROUNDS)
    target = choose_device(device)
    folder = find_model(model)
    shape = read_config(folder).architecture  # It refuses a left-to-right system, before the download.
    small = isinstance(shape, Architecture)
    whole = small and not quick
    length = TOKENS if small else EVERYDAY_TOKENS
    rounds = 1 if quick else rounds
    on_progress(news("Loading the models."))
    ours = load(model, device)
    seeds = count()

    def generate(n: int = 1, **controls: Any) -> object:
        """Write some samples with a new seed, since a second look takes longer on some sentences than on others."""
        return ours.generate(n, seed=next(seeds), candidates=1, **controls)

    # 1. Gather the works, and time them.
    with seeded(0):
        theirs, gpt2_size = _gpt2(gpt2, length, target)
        sizes = {"ours": ours.parameters, "gpt2": gpt2_size}
        works: dict[str, Work] = {
            "one": partial(generate, length=length),
            "gpt2_one": partial(theirs, 1),
            "fifty": partial(generate, MANY, length=length),
            "gpt2_fifty": partial(theirs, MANY),
        }
        if not (isinstance(shape, Architecture) or quick):
            works["plain_unmasking"] = _plain_unmasking(shape.base, length, target)
        if whole:
            works["diffusion_lm_step"], sizes["diffusion_lm"] = _diffusion_lm_step(target)
            matrix = torch.randn(_MATRIX, _MATRIX, device=target)
            controls = _controls(ours)
            works["matmul"] = partial(torch.matmul, matrix, matrix)
            works["training_step"], tokens = training_step(folder, target)
            works |= {name: partial(generate, **asked) for name, asked in controls.items()}
        seconds = medians(works, rounds, target, on_progress)

    # 2. Turn the times into ratios.
    found: dict[str, Any] = {f"vs_gpt2_{name}": seconds[f"gpt2_{name}"] / seconds[name] for name in ("one", "fifty")}
    if "plain_unmasking" in seconds:
        found["vs_plain_unmasking"] = seconds["plain_unmasking"] / seconds["one"]
    if whole:
        flops = _useful_flops(folder, ours.default_steps)
        found |= {
            "vs_diffusion_lm": seconds["diffusion_lm_step"] * DIFFUSION_LM["steps"] / seconds["fifty"],
            "matmul_share": (flops / seconds["fifty"]) / (2 * _MATRIX**3 / seconds["matmul"]),
            "control_cost": {name: seconds[name] / seconds["one"] for name in controls},
            "training_tokens_per_second": tokens / seconds["training_step"],
        }
    about = {"model": ours.name, "steps": ours.default_steps, "device": ours.device, "threads": torch.get_num_threads()}
    return found | {"parameters": sizes, "seconds": seconds, **about, "rounds": rounds}
