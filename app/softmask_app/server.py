"""Serving the page: its address, its password, and the size of a request."""

import errno
import os
from importlib.resources import files

import gradio as gr
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from softmask import InputError
from softmask_app import login
from softmask_app.limits import MAX_REQUEST_MB, MAX_UPLOAD_MB
from softmask_app.player.assets import page_script, read, stylesheet
from softmask_app.uploads import delete_parts, delete_uploads_at_sigterm
from softmask_app.worker import MAX_WAITING

# Gradio keeps the inputs of this many visitors.
_SESSIONS = 200
# Seconds between Gradio's looks for new requests, and for progress to send. It would look 1,000 times a second, and
# each look takes Python's lock and a core from the model.
_REQUEST_POLL = 0.02
_PROGRESS_POLL = 0.1


class _SmallRequests:
    """This middleware refuses a request that is too large. Gradio limits an uploaded file, but no other message."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        # These two routes carry a file, or the run that is on screen.
        may_be_large = scope.get("path", "").rstrip("/").endswith(("/upload", "/component_server"))
        limit = MAX_UPLOAD_MB + 1 if may_be_large else MAX_REQUEST_MB
        if b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > limit * 2**20:
            refusal = PlainTextResponse(f"A request must state its size, which can be at most {limit} MB.", 413)
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)


class _FullDisk:
    """This middleware tells the visitor when the disk has no room for an upload, and deletes what was written."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            delete_parts()
            await PlainTextResponse(f"The server can't store the file: {error.strerror}.", 507)(scope, receive, send)


class _EndedStreams:
    """This middleware ends a stream quietly when its page has closed. Gradio would raise an error in mid-answer."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except RuntimeError as error:
            if not (isinstance(error.__cause__, HTTPException) and error.__cause__.status_code == 404):
                raise
            await send({"type": "http.response.body"})


def launch(
    page: gr.Blocks,
    host: str = "127.0.0.1",
    port: int | None = None,
    browser: bool = False,
    password: str | None = None,
) -> None:
    """Serve until interrupted. The theme uses the system's fonts, so the page needs nothing from outside."""
    if port is not None and not 1 <= port <= 65535:
        raise InputError(f"The port must be from 1 to 65535, not {port}.")
    theme = gr.themes.Default(
        primary_hue="indigo", font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    theme.set(button_primary_background_fill="*primary_600", block_info_text_color="*body_text_color")

    middleware = [
        Middleware(_SmallRequests),
        Middleware(_FullDisk),
        Middleware(_EndedStreams),
        Middleware(login.PasswordForm),
    ]

    # Gradio asks itself for a page as it starts, and no proxy could answer that.
    host = host.strip("[]")
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [bypassed, "localhost", host]))
    delete_uploads_at_sigterm()
    queue = page._queue  # noqa: SLF001
    queue.sleep_when_free = max(queue.sleep_when_free, _REQUEST_POLL)
    queue.progress_update_sleep_when_free = _PROGRESS_POLL
    try:
        page.launch(
            server_name=f"[{host}]" if ":" in host else host,
            server_port=port,
            inbrowser=browser,
            share=False,
            auth=login.guard(password),
            theme=theme,
            css=(files("softmask_app") / "page.css").read_text(encoding="utf-8")
            + stylesheet()
            + read("walkthrough.css", "loop.css", "claims.css"),
            head=f"<script>(() => {{\n{page_script()}\n}})()</script>",
            footer_links=[],
            run_history=False,
            ssr_mode=False,
            max_file_size=f"{MAX_UPLOAD_MB}mb",
            max_threads=MAX_WAITING + 40,  # Each visitor in line holds one.
            state_session_capacity=_SESSIONS,
            app_kwargs={"middleware": middleware, "lifespan": login.without_names},
        )
    except OSError as error:
        raise InputError(
            f"Can't listen on {host}, port {port or '7860 or later'}: the port is taken, or the host isn't this "
            "machine. Choose another --port or --host."
        ) from error
