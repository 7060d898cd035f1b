"""Serve the app."""

import gc
import os
import sys
from argparse import ArgumentParser, Namespace

from softmask import Analyser
from softmask_app.cli.options import add_analyser, add_device


def add_arguments(parser: ArgumentParser) -> None:
    about = "a shipped model or a folder (default: the page opens on english, and links and endpoints mean soft-mask)"
    parser.add_argument("--model", help=about)
    parser.add_argument("--host", default="127.0.0.1", help="default 127.0.0.1: this machine only; 0.0.0.0 shares it")
    parser.add_argument("--password", help="ask visitors for it (default: the variable SOFTMASK_PASSWORD, or none)")
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    parser.add_argument("--open", action="store_true", help="open the page in your browser")
    add_analyser(parser)
    add_device(parser)


def run(arguments: Namespace) -> None:
    gc.disable()  # Start-up makes many objects and frees few, so collecting only delays the page.
    try:
        from softmask_app.page import build_page, launch

        page = build_page(arguments.model, arguments.device, Analyser(arguments.tagger, arguments.parser))
    finally:
        gc.freeze()
        gc.enable()
    password = arguments.password or os.environ.get("SOFTMASK_PASSWORD")
    if not password and arguments.host not in ("127.0.0.1", "localhost", "::1"):
        print("Anyone who can reach this machine can use the page. --password asks them for one.", file=sys.stderr)
    launch(page, arguments.host, arguments.port, arguments.open, password)
