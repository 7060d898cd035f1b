"""What the tabs' listeners share. A result on screen answers the visitor's latest request, or is marked as earlier."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from operator import attrgetter
from typing import Any

import gradio as gr
from gradio.context import LocalContext

from softmask import InputError
from softmask_app import live, progress
from softmask_app.player.components import component, report
from softmask_app.player.data import blocks, message
from softmask_app.worker import Stopped, Visitor, visitor

Updates = dict[Any, Any]
_EARLIER = message("What shows below is the earlier result.", "old")
# By session: when, on the browser's clock, each result was last asked for, and Stop was last pressed.
_asked: dict[str | None, dict[object, float]] = {}
_STOP = "stop"


def _awaited() -> Callable[[], bool]:
    """Return a function that tells whether this thread's client still waits.

    Gradio stops no plain function. When a client leaves, it marks or drops the event. When a client cancels, it cancels
    the task that waits for this thread.
    """
    page = LocalContext.blocks.get(None)
    name = LocalContext.event_id.get(None)
    if page is None or name is None:
        return lambda: True
    events = page._queue.event_ids_to_events  # noqa: SLF001
    tasks = [task for task in page._queue._asyncio_tasks.copy() if task.get_name().endswith(name)]  # noqa: SLF001

    def still_waits() -> bool:
        event = events.get(name)
        is_open = event is not None and event.alive and not event.closed
        return is_open and not any(task.cancelling() for task in tasks)

    return still_waits


@contextmanager
def _visited_by(asker: Visitor) -> Iterator[None]:
    token = visitor.set(asker)
    try:
        yield
    finally:
        visitor.reset(token)


def serving(
    wanted: Callable[[], bool] = lambda: True, feed: live.Feed | None = None, status: progress.Status | None = None
) -> AbstractContextManager[None]:
    """Tell the worker whose request this thread has. Progress goes to its `status`, or to an endpoint's caller."""
    request = LocalContext.request.get(None)
    session = request.session_hash if request else None
    awaited = _awaited()
    show = status.show if status else gr.Progress()
    return _visited_by(Visitor(session, show, lambda: wanted() and awaited(), feed))


def serving_component(session: str, time: float) -> AbstractContextManager[None]:
    """Do the same for a call that a component made at `time`, outside Gradio's queue. Stop ends it, as does leaving."""
    times = _asked.setdefault(session, {})
    return _visited_by(Visitor(session, wanted=lambda: _asked.get(session) is times and times.get(_STOP, 0) <= time))


def stop_requests(session: str, time: float) -> None:
    """Stop whatever a session asked for before `time`."""
    times = _asked.setdefault(session, {})
    times[_STOP] = max(time, times.get(_STOP, time))


def _noted(request: gr.Request, what: object, time: float) -> dict[object, float]:
    times = _asked.setdefault(request.session_hash, {})
    times[what] = max(time, times.get(what, time))
    return times


def listen(
    triggers: Sequence[Any],
    handler: Callable[..., Updates],
    inputs: Sequence[Any] | set[Any],
    outputs: Sequence[Any],
    notices: gr.HTML,
    event: bool = False,
    watched: bool = False,
) -> None:
    """Run `handler` on the inputs, as typed: a set of them comes as one mapping, and the `event` comes first.

    Progress shows beside the `notices`. A later request for the first output stops this one, and drops its answer.
    Bad input shows in `notices`, as text, and leaves the last result on the page.
    If the request is `watched`, the first output is the Generate tab's stage, and plays the run as it is computed.
    """
    # A page that is open during a restart still sends and takes its values in this order, so no set may decide it.
    fields = sorted(inputs, key=attrgetter("_id")) if isinstance(inputs, set) else list(inputs)

    def answer(arguments: Sequence[Any], served: AbstractContextManager[None]) -> Updates:
        try:
            with served:
                updates = handler(*arguments)
        except Stopped:
            return {notices: blocks(message("Stopped."), _EARLIER)}
        except InputError as error:
            return {notices: blocks(message(str(error), "error"), _EARLIER)}
        return updates and {notices: blocks()} | updates

    def guarded(request: gr.Request, fired: gr.EventData, time: float, *values: Any) -> Updates:
        times = _noted(request, outputs[0], time)
        arguments: list[Any] = [dict(zip(fields, values, strict=True))] if isinstance(inputs, set) else [*values]
        if event:
            arguments.insert(0, fired)
        feed = live.open_feed(request.session_hash, time) if watched else None
        updates: Updates = {}

        def wanted() -> bool:
            return times[outputs[0]] == time and times.get(_STOP, 0) <= time

        try:
            with progress.reported(request.session_hash, time, notices.elem_id) as status:
                updates = answer(arguments, serving(wanted, feed, status))
        finally:
            if feed:
                feed.end("answered" if outputs[0] in updates else "dropped")
        return updates if updates and times[outputs[0]] == time else {notices: gr.skip()}

    guarded.__name__ = handler.__name__
    clock = gr.Number(0, visible=False)
    now = "softmask.follow(softmask.noteRequest())" if watched else "softmask.noteRequest()"
    for trigger in triggers:  # `gr.on` takes neither custom events nor `then`.
        trigger(
            guarded,
            [clock, *fields],
            sorted({notices, *outputs}, key=attrgetter("_id")),
            js=f"(clock, ...values) => [{now}, ...values.slice(0, {len(fields)})]",
            preprocess=False,  # Gradio would check a value against a session, which a restart forgets.
            api_visibility="private",
            show_progress="hidden",
            trigger_mode="multiple",
            concurrency_limit=None,  # The worker's own line is the limit, so quick requests never wait behind it.
        )


def progress_lines() -> None:
    """Add the component that asks how far the page's requests are, and says so over each result."""

    async def answer(asked: Any, request: gr.Request) -> dict[str, Any]:
        return await progress.news(str((await request.json()).get("session_hash")))

    answer.__name__ = "progress"
    component("mountProgress(server)", '<div class="sm"></div>', None, "progress-lines", ["unseen"], [answer])


def look_up(trigger: Any, field: Any, outputs: Sequence[Any], table: Mapping[str, Sequence[Any]]) -> None:
    """Set the `outputs` to the `field`'s row of the `table`. The browser does it, so no click can come in between."""
    trigger(None, field, list(outputs), js=f"key => ({json.dumps(table)})[key ?? '']", api_visibility="private")


def shown(visible: bool) -> dict[str, object]:
    return {"__type__": "update", "visible": visible}


@contextmanager
def result(name: str, scale: int = 1) -> Iterator[gr.HTML]:
    """A column for a result, under its notices."""
    with gr.Column(scale=scale, min_width=290, elem_id=f"{name}-result", elem_classes="result"):
        yield report(None, f"{name}-notices", "notices")


def reveal(triggers: Sequence[Any], name: str) -> None:
    """Scroll to a `result`, if it is out of sight."""
    for trigger in triggers:
        trigger(None, js=f"() => softmask.reveal('{name}-result')", api_visibility="private")


def address() -> dict[str, str]:
    """The parameters of the page's link."""
    request = LocalContext.request.get(None)
    return dict(request.query_params) if request else {}


def stop_button() -> None:
    def press_stop(request: gr.Request, time: float) -> None:
        _noted(request, _STOP, time)

    gr.Button("Stop", scale=0, min_width=70).click(
        press_stop,
        gr.Number(0, visible=False),
        js="() => performance.now()",
        api_visibility="private",
        show_progress="hidden",
        trigger_mode="multiple",
        concurrency_limit=None,
    )


def leave(request: gr.Request) -> None:
    _asked.pop(request.session_hash, None)
    live.forget(request.session_hash)
    progress.forget(request.session_hash)


def examples(fields: Any, texts: Sequence[str] | Mapping[str, Any]) -> list[Any]:
    """Buttons that fill in `fields`, with their own text or with what it maps to. Returns the events that follow."""
    events = []
    with gr.Row(elem_classes="examples"):
        for label in texts:
            script = f"() => {json.dumps(texts[label] if isinstance(texts, Mapping) else label)}"
            button = gr.Button(label, size="sm", min_width=160)
            events.append(button.click(None, None, fields, js=script, api_visibility="private").then)
    return events
