"""What the tabs' listeners share."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import gradio as gr

from softmask import InputError
from softmask_app.player.data import blocks, message

Updates = dict[Any, Any]


def listen(
    triggers: Sequence[Any], handler: Callable[..., Updates], inputs: Any, outputs: Sequence[Any], notices: gr.HTML
) -> None:
    """Run `handler`. Bad input shows in `notices`, as text, and leaves the last result on the page."""

    @wraps(handler)
    def guarded(*arguments: Any) -> Updates:
        try:
            return handler(*arguments)
        except InputError as error:
            return {notices: blocks(message(str(error), "error"))}

    for trigger in triggers:  # `gr.on` takes neither custom events nor `then`.
        trigger(
            guarded,
            inputs,
            [notices, *outputs],
            api_visibility="private",
            show_progress="minimal",
            show_progress_on=outputs[0],
            trigger_mode="always_last",
        )


def at_most(name: str, value: Any, limit: int) -> Any:
    """The page's limit on work, which is tighter than the library's. The library checks the rest."""
    if isinstance(value, int | float) and value > limit:
        raise InputError(f"{name} can be at most {limit} on this page, not {value:g}.")
    return value


def examples(field: gr.Textbox, texts: Sequence[str] | Mapping[str, str]) -> list[Any]:
    """Buttons that fill in `field`, with their own text or the one that it maps to. Returns the events that follow."""
    events = []
    with gr.Row(elem_classes="examples"):
        for label in texts:
            script = f"() => {json.dumps(texts[label] if isinstance(texts, Mapping) else label)}"
            button = gr.Button(label, size="sm", min_width=160)
            events.append(button.click(None, None, field, js=script, api_visibility="private").then)
    return events
