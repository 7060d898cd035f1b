"""The server that the browser tests use, without a browser: its endpoints, its limits, and a class at once."""

import json
import re
import resource
import runpy
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

import softmask

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def client(server):
    return Client(server, verbose=False)


def test_the_manuals_example_runs(server, capsys, model):
    example = re.search(r"```python\n(from gradio_client.*?)```", (ROOT / "docs" / "teach.md").read_text("utf-8"), re.S)
    exec(example[1].replace("http://127.0.0.1:7860", server))
    assert model.generate(content="food=Japanese", seed=1)[0].text in capsys.readouterr().out


def test_only_the_named_endpoints_are_public(client):
    endpoints = client.view_api(return_format="dict")["named_endpoints"]
    assert set(endpoints) == {"/generate", "/importance", "/models", "/baselines"}
    for name, shipped in (
        ("/models", softmask.shipped_models("small")),
        ("/baselines", softmask.shipped_models("baseline")),
    ):
        assert [model["name"] for model in client.predict(api_name=name)] == shipped


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("/generate", [{"n": 9}], "Samples can be at most 8"),
        ("/generate", [{"n": 2, "steps": 500}], "at most 4,000"),
        ("/generate", [{"n": 8, "steps": 500, "candidates": 1, "compare": 1, "pos": "NOUN " * 64}], "would take about"),
        ("/generate", [{"order": "best"}], "order must be one of importance"),
        ("/generate", [{"model": "fudge", "search": "beam", "beam": 11}], "beam can be at most 10"),
        ("/generate", [{"steps": "5"}], "Steps must be"),
        ("/generate", [{"template": "a " * 2000}], "4,000 characters"),
        ("/generate", [{"judge": None}], "any of these keys"),
        ("/generate", [{"model": ["a"]}], "no such model"),
        ("/importance", ["a", {"corpus": "model.py"}], "e2e or english"),
        ("/importance", [None], "empty"),
    ],
)
def test_every_limit_is_checked_on_the_server(client, name, arguments, cause):
    with pytest.raises(AppError, match=cause):
        client.predict(*arguments, api_name=name)


def test_no_request_passes_the_queue_or_the_size_limit(server):
    with httpx.Client(base_url=f"{server}/gradio_api", trust_env=False) as http:
        for route in ("run", "api"):
            assert http.post(f"/{route}/generate", json={"data": [{}]}).status_code == 404
        assert http.post("/queue/join", json={"data": ["a" * 2**20]}).status_code == 413
        assert http.post("/upload", files={"files": b"a" * (10 * 2**20 + 1)}).status_code == 413


def test_students_at_once_each_get_their_own_results(server):
    """The load test in small. Its script runs the whole class."""
    script = runpy.run_path(str(ROOT / "scripts" / "load_test.py"))
    found = script["classroom"](server, 10, script["Click"](steps=3), rounds=0, lessons=1)["lessons"]
    requests = ("generate_page", "rank", "export", "corrupt", "generate_both")
    assert [found[name]["answered"] for name in requests] == [10] * 5


def test_a_hundred_clients_with_one_click_each_are_all_answered(server):
    def click(number):
        event = http.post("/call/generate", json={"data": [{"seed": number, "steps": 2, "length": 4}]}).json()
        return http.get(f"/call/generate/{event['event_id']}").text

    with (
        httpx.Client(base_url=f"{server}/gradio_api", trust_env=False, timeout=120) as http,
        ThreadPoolExecutor(100) as pool,
    ):
        assert all(f'"seed": {number},' in answer for number, answer in enumerate(pool.map(click, range(100))))


@pytest.mark.parametrize("way", ["cancelled", "dropped"])
def test_a_request_that_nobody_waits_for_stops(server, client, way):
    """Were it still running, the next request would have to wait for the rest of it."""
    index = next(part["id"] for part in client.config["dependencies"] if part["api_name"] == "generate")

    @contextmanager
    def asking(session, request):
        asked = {"fn_index": index, "session_hash": session}
        asked |= http.post("/queue/join", json=asked | {"data": [request]}).json()
        with http.stream("GET", "/queue/data", params={"session_hash": session}) as stream:
            yield asked, (json.loads(line.removeprefix("data:")) for line in stream.iter_lines() if line)

    def share_done(message):
        return max((one["progress"] or 0 for one in message.get("progress_data") or ()), default=0)

    def seconds_until_the_next_ends(began):
        with asking(f"after-{way}", {"steps": 1, "candidates": 1}) as (_, messages):
            assert next(message for message in messages if message["msg"] == "process_completed")["success"]
        return time.monotonic() - began

    long = {"model": "soft-mask", "steps": 500, "length": 64, "content": "food=Japanese", "candidates": 6}
    with httpx.Client(base_url=f"{server}/gradio_api", trust_env=False, timeout=60) as http:
        with asking(way, long) as (asked, messages):
            # Two reports of its progress tell how long the rest would take on this machine.
            shares = (share for share in map(share_done, messages) if share > 0)
            first = next(shares)
            began = time.monotonic()
            later = next(share for share in shares if share > first + 0.05)
            rest = (1 - later) * (time.monotonic() - began) / (later - first)
            assert later < 0.5, "The request is too short to tell whether it stops."
            given_up = time.monotonic()  # The answer to /cancel may itself wait for the request.
            if way == "cancelled":
                http.post("/cancel", json=asked)
                # The stream stays open meanwhile, or its end would stop the request too.
                assert seconds_until_the_next_ends(given_up) < rest / 3
        if way == "dropped":
            assert seconds_until_the_next_ends(given_up) < rest / 3


def test_a_stream_whose_session_has_ended_says_so_and_leaves_no_traceback(server):
    """The server's fixture reads its log."""
    stream = httpx.get(f"{server}/gradio_api/queue/data?session_hash=ended", trust_env=False)
    assert '"session_not_found":true' in stream.text


def test_a_password_alone_opens_the_page_and_the_endpoints_and_a_proxy_is_passed_by(
    serve, installed, monkeypatch, server, browser
):
    """The proxy is our other server, which would not know this one's routes."""
    proxied = {name: value for name, value in installed[1]["env"].items() if name.lower() != "no_proxy"}
    monkeypatch.setitem(installed[1], "env", proxied | {"http_proxy": server})
    with serve("--password", "sésame") as address, httpx.Client(base_url=address, trust_env=False) as http:
        assert http.post("/gradio_api/queue/join", json={"data": [], "fn_index": 0}).status_code == 401
        assert http.post("/login", data={"username": "Ada", "password": "sesame"}).status_code == 400
        assert http.post("/login", data={"username": "Ada"}).status_code == 400
        for name in ("Ada", ""):
            assert Client(address, auth=(name, "sésame"), verbose=False).predict(api_name="/models")

        with browser.new_page() as page:
            page.goto(f"{address}/?tab=results")
            only_field = page.locator("input")
            only_field.fill("sesame")
            only_field.press("Enter")
            expect(page.get_by_role("alert")).to_have_text("That is not the password.")
            only_field.fill("sésame")
            only_field.press("Enter")
            expect(page.locator("#claims h2").first).to_be_visible()


def test_a_failed_upload_is_explained_and_no_upload_outlives_the_server(serve, installed, tmp_path, monkeypatch):
    """A limit on the size of the server's files stands in for a full disk."""
    monkeypatch.setitem(installed[1], "env", installed[1]["env"] | {"GRADIO_TEMP_DIR": str(tmp_path)})
    monkeypatch.setitem(installed[1], "preexec_fn", lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21)))
    with serve() as address, httpx.Client(base_url=f"{address}/gradio_api", trust_env=False) as http:
        assert http.post("/upload", files={"files": ("small.txt", b"A text.")}).status_code == 200
        refusal = http.post("/upload", files={"files": ("large.txt", b"a" * 2**22)})
        assert (refusal.status_code, refusal.text) == (507, "The server can't store the file: File too large.")
        assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["small.txt"]
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
