"""The named endpoints, for `gradio_client`. They wait in the same line, under the same limits, as the page."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import gradio as gr
from gradio.events import api

from softmask import CONTROLS, Analyser, InputError, Model
from softmask_app import results
from softmask_app.links import SETTINGS
from softmask_app.tabs.wiring import serving
from softmask_app.worker import Stopped

_OPTIONS = ("corpus", "order", "entropy", "buckets", "seed")


@contextmanager
def _answering() -> Iterator[None]:
    """Only the text of a `gr.Error` reaches the caller."""
    try:
        with serving():
            yield
    except (InputError, Stopped) as error:
        raise gr.Error(str(error) or "Stopped.", print_exception=False) from error


def _checked(given: object, names: tuple[str, ...]) -> dict[str, Any]:
    if given is not None and (not isinstance(given, dict) or not given.keys() <= set(names)):
        raise InputError(f"Give an object with any of these keys: {', '.join(names)}.")
    return dict(given or {})


def _described(models: Mapping[str, Model]) -> list[dict[str, Any]]:
    names = ("name", "noise", "parameters", "steerable", "fields", "system", "controls")
    return [{name: getattr(model, name) for name in names} for model in models.values()]


def add_endpoints(offered: Mapping[str, Model], rivals: Mapping[str, Model], analyser: Analyser) -> None:
    by_label = {**offered, **rivals}

    def generate(request: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        """Generate under the controls and settings in `request`. Each sample is a saved trajectory's JSON."""
        with _answering():
            keywords = _checked(request, (*CONTROLS, *SETTINGS))
            model = by_label[results.label_of(by_label, keywords.pop("model", None))]
            keywords["lambda_"] = keywords.pop("lambda", 1.0)
            samples = results.generate(model, analyser, **keywords)
            return [json.loads(sample.export("json")) for sample in samples]

    def importance(text: str, options: dict[str, Any] | None = None) -> dict[str, Any]:
        """Score and bucket the words of `text`, as `softmask importance --json` does."""
        with _answering():
            keywords = _checked(options, _OPTIONS)
            if keywords.get("corpus", "e2e") not in ("e2e", "english"):  # The library would read a path.
                raise InputError("The corpus must be e2e or english.")
            return asdict(results.importance(text, analyser, **keywords))

    def models() -> list[dict[str, Any]]:
        """The models on offer, the default first."""
        with _answering():  # Counting their parameters loads them.
            return _described(offered)

    def baselines() -> list[dict[str, Any]]:
        """The left-to-right systems to compare with. Each takes only its `controls`."""
        return _described(rivals)

    for endpoint in (generate, importance, models, baselines):
        api(endpoint, api_name=endpoint.__name__, concurrency_limit=None)
