"""The password that guards the page and its endpoints. Visitors have no names.

Gradio checks the password and keeps the sessions. Its own form demands a name, so ours is shown in its place.
"""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Form
from fastapi.security import OAuth2PasswordRequestForm
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def _is_right(password: str, name: str, typed: str) -> bool:
    return secrets.compare_digest(typed.encode(), password.encode())


def guard(password: str | None) -> Any:
    """Return Gradio's `auth`: a function that admits whoever types the `password`, or None if there is none."""
    return partial(_is_right, password) if password else None


def _password_alone(password: str = Form("")) -> OAuth2PasswordRequestForm:
    return OAuth2PasswordRequestForm(username="visitor", password=password)


@asynccontextmanager
async def without_names(app: FastAPI) -> AsyncIterator[None]:
    """While the `app` runs, let its login route take any name, or none."""
    app.dependency_overrides[OAuth2PasswordRequestForm] = _password_alone
    yield


class PasswordForm:
    """This middleware answers with the form when a visitor who hasn't given the password asks for the page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        asks_for_page = scope.get("method") == "GET" and scope["path"] == "/"
        if asks_for_page and not await scope["app"].is_authenticated(Request(scope)):
            form = (files("softmask_app") / "login.html").read_text(encoding="utf-8")
            await HTMLResponse(form, headers={"Cache-Control": "no-store"})(scope, receive, send)
        else:
            await self._app(scope, receive, send)
