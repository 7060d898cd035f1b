"""What the page and the endpoints both do to answer a request."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import softmask
from softmask import Analyser, InputError, Model, Sample
from softmask_app.limits import checked_cost
from softmask_app.worker import checkpoint, in_line, on_worker

Result = TypeVar("Result")
# Roughly what it takes to corrupt a text or to continue it with DistilGPT2. A longer text is refused at once.
_LEAST_SECONDS = 0.2
_SECONDS_A_CHARACTER = 0.003
_MOST_CHARACTERS = 3000
_STEERED = [name for name, control in softmask.CONTROLS.items() if control.steered]


def label_of(by_label: Mapping[str, Model], name: object) -> str:
    """The label of the model called `name`. None is the default model."""
    for label, model in by_label.items():
        if name in (None, model.name, label):
            return label
    raise InputError(f"This server has no such model. It has {', '.join(model.name for model in by_label.values())}.")


def generate(model: Model, judge: Analyser | None = None, /, **keywords: Any) -> list[Sample]:
    """Within the server's limits, and in line by its cost."""
    cost = checked_cost(model, keywords)
    candidates = int(keywords.get("candidates") or model.default_candidates)
    samples = int(keywords.get("n") or 1)
    report = partial(checkpoint, candidates=candidates, samples=samples)
    # Several runs are batched by the number of cores, and the shape of a batch changes its rounding.
    is_one_run = samples * candidates == 1 and not any(keywords.get(name) for name in _STEERED)
    # The number of threads changes the last bit of a sum, and bfloat16 magnifies that until another word is drawn.
    one_core = is_one_run and model.device == "CPU" and bool(model.base) and not model.in_bfloat16
    return in_line(partial(model.generate, judge=judge, on_progress=report, **keywords), cost, one_core)


def work_on(text: str, work: Callable[..., Result], *arguments: object) -> Result:
    """Do `work` that reads a text and takes `on_progress`, in line by the text's length. The work checks the text."""
    characters = min(len(str(text)), _MOST_CHARACTERS)
    cost = _LEAST_SECONDS + characters * _SECONDS_A_CHARACTER
    return in_line(partial(work, text, *arguments, on_progress=checkpoint), cost)


def importance(text: str, analyser: Analyser, **options: Any) -> "softmask.Importance":
    """Only the order by tags needs a network, and so a place in line."""
    if any(options.get("order") == name and order.tagged for name, order in softmask.ORDERS.items()):
        return on_worker(softmask.importance, text, analyser=analyser, **options)
    return softmask.importance(text, **options)
