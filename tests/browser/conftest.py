"""The real page in Chromium. It is served from a wheel, in a folder that holds a user's own `model.py`."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
expect.set_options(timeout=30_000)

# The server notes every address that it looks up or connects to, and goes no further unless it is loopback.
# It also notes every address that it binds a socket to.
WATCH = """
import sys
def watch(event, arguments):
    if event == "socket.bind":
        print("BOUND", *arguments[1][:2], flush=True)
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        if host not in ("127.0.0.1", "localhost"):
            print("OUTSIDE", host, flush=True)
            raise OSError("offline")
sys.addaudithook(watch)
"""


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The installed command, and the options that run it away from the source tree."""
    folder = tmp_path_factory.mktemp("installed")
    site = folder / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, ROOT], check=True)
    (site / "sitecustomize.py").write_text(WATCH)
    for name in ("model.py", "app.py"):
        (folder / name).write_text("raise SystemExit('the user has a file of this name')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(site)]), "PYTHONUNBUFFERED": "1"}
    return [sys.executable, site / "bin" / "softmask"], {"cwd": folder, "env": environment, "text": True}


@contextmanager
def serving(installed, *flags, base=False):
    """Unless it is to have the `base` of english, the server finds an empty cache."""
    command, options = installed
    if not base:
        options = options | {"env": options["env"] | {"HF_HUB_CACHE": str(options["cwd"] / "no-cache")}}
    log = options["cwd"] / f"server-{time.monotonic_ns()}.log"
    with log.open("w") as file:
        process = subprocess.Popen([*command, "serve", *flags], stdout=file, stderr=file, **options)
    try:
        deadline = time.monotonic() + 180
        while not (address := re.search(r"http://\S+:\d+\n", log.read_text())):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, "the server didn't start"
            time.sleep(0.2)
        yield address[0].strip()
    finally:
        process.terminate()
        process.wait()
    assert "OUTSIDE" not in log.read_text()
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="session")
def serve(installed):
    return partial(serving, installed)


@pytest.fixture(scope="session")
def server(serve):
    with serve() as address:
        yield address


@pytest.fixture(scope="session")
def browser(lacking):
    with sync_playwright() as playwright:
        found = map(
            shutil.which, ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        )
        path = next(filter(None, found), None)
        if path is None:
            lacking("Chromium is not here: install it, or run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def window(browser, server):
    """An empty page. Every test also checks that no script failed, and that the page asked nothing of another host."""
    page = browser.new_page(viewport={"width": 1280, "height": 900}, reduced_motion="reduce")
    problems = []

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    page.add_init_script("sessionStorage['softmask-settings'] ??= 'open'")  # As after a click on Settings.
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "js_on_load" in line.text and problems.append(line.text))
    page.route(re.compile(f"^(?!{re.escape(server)}/)http"), refuse)
    yield page
    assert page.evaluate("window.injected") is None
    page.close()
    assert problems == []


@pytest.fixture
def page(window, server):
    window.goto(server)
    window.wait_for_selector("#generate-player .sm-tile")
    return window
