"""What the tabs' listeners share."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any

import gradio as gr
from gradio.context import LocalContext

from softmask import InputError
from softmask_app.player.data import blocks, message
from softmask_app.worker import Stopped, Visitor, stop, visitor

Updates = dict[Any, Any]


@contextmanager
def serving() -> Iterator[None]:
    """Tell the worker whose request this thread has, and where to show its progress."""
    request, progress = LocalContext.request.get(None), gr.Progress()
    token = visitor.set(Visitor(request.session_hash if request else None, progress))
    try:
        yield
    finally:
        visitor.reset(token)


def listen(
    triggers: Sequence[Any], handler: Callable[..., Updates], inputs: Any, outputs: Sequence[Any], notices: gr.HTML
) -> None:
    """Run `handler`. Bad input shows in `notices`, as text, and leaves the last result on the page."""

    @wraps(handler)
    def guarded(*arguments: Any) -> Updates:
        try:
            with serving():
                return handler(*arguments)
        except Stopped:
            return {notices: blocks(message("Stopped."))}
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
            concurrency_limit=None,  # The worker's own line is the limit, so quick requests never wait behind it.
        )


def stop_button() -> None:
    gr.Button("Stop", scale=1, min_width=70).click(
        stop_visitor, api_visibility="private", show_progress="hidden", concurrency_limit=None
    )


def stop_visitor(request: gr.Request) -> None:
    stop(request.session_hash)


def examples(field: gr.Textbox, texts: Sequence[str] | Mapping[str, str]) -> list[Any]:
    """Buttons that fill in `field`, with their own text or the one that it maps to. Returns the events that follow."""
    events = []
    with gr.Row(elem_classes="examples"):
        for label in texts:
            script = f"() => {json.dumps(texts[label] if isinstance(texts, Mapping) else label)}"
            button = gr.Button(label, size="sm", min_width=160)
            events.append(button.click(None, None, field, js=script, api_visibility="private").then)
    return events
