"""What the page and the endpoints both do to answer a request."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import softmask
from softmask import Analyser, InputError, Model, Sample
from softmask_app.limits import checked_cost
from softmask_app.worker import checkpoint, in_line, on_worker


def label_of(by_label: Mapping[str, Model], name: object) -> str:
    """The label of the model called `name`. None is the default model."""
    for label, model in by_label.items():
        if name in (None, model.name, label):
            return label
    raise InputError(f"This server has no such model. It has {', '.join(model.name for model in by_label.values())}.")


def generate(model: Model, judge: Analyser | None = None, /, **keywords: Any) -> list[Sample]:
    """Within the server's limits, and in line by its cost."""
    cost = checked_cost(model, keywords)
    report = partial(checkpoint, candidates=int(keywords.get("candidates") or model.default_candidates))
    return in_line(partial(model.generate, judge=judge, on_progress=report, **keywords), cost)


def importance(text: str, analyser: Analyser, **options: Any) -> "softmask.Importance":
    """Only the order by tags needs a network, and so a place in line."""
    if any(options.get("order") == name and order.tagged for name, order in softmask.ORDERS.items()):
        return on_worker(softmask.importance, text, analyser=analyser, **options)
    return softmask.importance(text, **options)
