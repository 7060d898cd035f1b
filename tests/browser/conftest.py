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
SCREEN = {"viewport": {"width": 1280, "height": 900}, "reduced_motion": "reduce"}
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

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
def launcher(lacking):
    """Playwright's Chromium, and the program to run. The headless shell does less work than a whole browser."""
    with sync_playwright() as playwright:
        names = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
        path = next(filter(None, map(shutil.which, (*names, playwright.chromium.executable_path))), None)
        if path is None:
            lacking("Chromium is not here: install it, or run `playwright install chromium`")
        yield playwright.chromium, path


@pytest.fixture(scope="session")
def browser(launcher):
    """Each of its pages is a visitor who has never been here."""
    chromium, path = launcher
    with chromium.launch(executable_path=path, args=[ONLY_LOOPBACK]) as browser:
        yield browser


@pytest.fixture(scope="session")
def returning(launcher, tmp_path_factory):
    """A browser that keeps the page's scripts, so that it needn't fetch and compile them for every test."""
    chromium, path = launcher
    profile = tmp_path_factory.mktemp("profile")
    with chromium.launch_persistent_context(profile, executable_path=path, args=[ONLY_LOOPBACK], **SCREEN) as context:
        yield context


@pytest.fixture
def window(request, server):
    """An empty page, of which no script may fail or ask anything of another host.

    A test that is marked `own_browser` may change its whole browser, as a false clock does.
    """
    if request.node.get_closest_marker("own_browser"):
        page = request.getfixturevalue("browser").new_page(**SCREEN)
    else:
        page = request.getfixturevalue("returning").new_page()
        stored = {"origin": server, "storageTypes": "cookies,local_storage,indexeddb"}
        page.context.new_cdp_session(page).send("Storage.clearDataForOrigin", stored)

    problems = []
    elsewhere = re.compile(f"(?!{re.escape(server)}/)http")
    page.add_init_script("sessionStorage['softmask-settings'] ??= 'open'")  # As after a click on Settings.
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "js_on_load" in line.text and problems.append(line.text))
    page.on("request", lambda request: elsewhere.match(request.url) and problems.append(request.url))
    with page:
        yield page
        assert page.evaluate("window.injected") is None
    assert problems == []


@pytest.fixture
def page(window, server):
    window.goto(server)
    window.wait_for_selector("#generate-player .sm-tile")
    return window
