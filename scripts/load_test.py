"""A class on one laptop: start the app on this machine's loopback, and have every student press Generate at once.

With several `--checkout` folders, each is served and measured in turn, so that releases can be compared in one run.
"""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import psutil

# Seconds between an answer with frames and the next question, as in stage.js.
FRAMES_PAUSE = 0.08
# This many seeds are also run on the idle server.
IDLE_SEEDS = 4


@dataclass(frozen=True)
class Click:
    """What Generate is pressed with: the model's own `steps` unless given, and a control for odd seeds if `steered`."""

    steps: int | None = None
    steered: bool = True


def _clock() -> float:
    """Return the time in milliseconds. A page stamps each request with it, so that a later one wins."""
    return 1000 * time.perf_counter()


class Student:
    """One visitor's page. It sends what the browser would, and keeps the `seconds` that each answer took."""

    def __init__(self, url: str, seed: int, click: Click) -> None:
        # A busy server may close an idle connection just as it is used again. A browser retries then, and httpx fails.
        unshared = httpx.Limits(max_keepalive_connections=0)
        self._http = httpx.Client(base_url=url, timeout=1800, trust_env=False, limits=unshared)
        self._session = secrets.token_hex(6)
        self._seed = seed
        self._click = click
        config = self._http.get("/config").json()
        self._listeners = {listener["api_name"]: listener for listener in config["dependencies"]}
        self._parts = {part["id"]: part["props"] for part in config["components"]}
        self._stage = next(number for number, part in self._parts.items() if part.get("elem_id") == "generate-stage")
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def _note(self, name: str, asked: float) -> None:
        self.seconds[name].append((_clock() - asked) / 1000)

    def _fire(self, name: str, typed: dict[str, object], asked: float) -> dict[str, Any]:
        """Fire a listener with inputs by their labels. The outputs are keyed by their element's id."""
        listener = self._listeners[name]
        parts = [self._parts[number] for number in listener["inputs"][1:]]
        data = [asked, *(typed.get(part.get("label"), part.get("value")) for part in parts)]
        message = {"fn_index": listener["id"], "data": data, "session_hash": self._session}
        self._http.post("/gradio_api/queue/join", json=message).raise_for_status()
        with self._http.stream("GET", "/gradio_api/queue/data", params={"session_hash": self._session}) as stream:
            answer = next(json.loads(line[5:]) for line in stream.iter_lines() if '"process_completed"' in line)
        self._note(name, asked)
        if not answer["success"] or '\\"kind\\": \\"error\\"' in json.dumps(answer):
            raise RuntimeError(f"{name} failed: {json.dumps(answer)[:500]}")
        outputs = zip(listener["outputs"], answer["output"]["data"], strict=True)
        return {self._parts[number].get("elem_id"): value for number, value in outputs}

    def _call(self, name: str, data: dict[str, object]) -> Any:
        """Call one of the server functions of the Generate tab's stage."""
        message = {"component_id": self._stage, "fn_name": name, "session_hash": self._session, "data": data}
        return self._http.post("/gradio_api/component_server/", json=message).raise_for_status().json()

    def _watch(self, asked: float) -> None:
        """Fetch a run's frames while it is computed, if this checkout sends any."""
        if "frames" not in self._parts[self._stage]["server_fns"]:
            return
        count = 0
        while (news := self._call("frames", {"asked": asked, "count": count}))["state"] == "running":
            if "playback" in news:
                self._note("first_frame", asked)
            count = news["count"]
            time.sleep(FRAMES_PAUSE)

    def generate(self) -> tuple[str, str]:
        """Press Generate. Return the sentence, and the run as the page holds it."""
        controls = ["content"] if self._click.steered and self._seed % 2 else []
        typed = {"Seed": self._seed, "New seed each time": False, "Ask for more": controls}
        if self._click.steps:
            typed["Steps"] = self._click.steps

        asked = _clock()
        with ThreadPoolExecutor(1) as watcher:
            watching = watcher.submit(self._watch, asked)
            shown = json.loads(self._fire("generate_page", typed, asked)["generate-stage"])
            watching.result()
        (entry,) = shown["entries"]
        if f"seed={self._seed}" not in entry["query"].split("&"):
            raise RuntimeError(f"The student with seed {self._seed} got another's result: {entry['query']}")
        return shown["view"]["playback"]["lanes"][0]["text"], entry["held"]

    def click(self) -> str:
        return self.generate()[0]

    def lesson(self) -> str:
        """Make five requests on three tabs. Each answer must be this student's own. Return the generated sentence."""
        text, held = self.generate()
        mark = f"student{self._seed}"
        ranked = self._fire("rank", {"Sentence": f"The {mark} is here."}, _clock())
        asked = _clock()
        file = self._call("export", {"held": held, "kind": "tex", "t": 0, "asked": asked})
        self._note("export", asked)
        corrupted = self._fire("corrupt", {"Sentence to corrupt": f"Two {mark}s left."}, _clock())
        both = self._fire("generate_both", {"Tokens in both sentences": 6, "Shared seed": self._seed}, _clock())

        answers = {
            f'"{mark}"': ranked["importance-words"],
            f"-{self._seed}.tex": file["name"],
            f"{mark}s": corrupted["forward-stage"],
            f"seed={self._seed}&": both["reverse-stage"],
        }
        for wanted, answer in answers.items():
            if wanted not in answer:
                raise RuntimeError(f"An answer lacks {wanted}, so it was another's.")
        return text


def _seconds(students: list[Student]) -> dict[str, dict[str, float]]:
    """Return the count, the median and the longest wait of each kind of request, and start the students afresh."""
    taken: dict[str, list[float]] = defaultdict(list)
    for student in students:
        for name, own in student.seconds.items():
            taken[name] += own
        student.seconds.clear()
    return {
        name: {"answered": len(all_), "median": round(median(all_), 2), "longest": round(max(all_), 2)}
        for name, all_ in taken.items()
    }


def classroom(
    url: str, students: int, click: Click, rounds: int = 1, lessons: int = 0, pid: int | None = None
) -> dict[str, Any]:
    """Measure a few clicks alone, then `rounds` of one click each, then `lessons`. `pid` is the server's.

    It raises if a request fails, if results cross, or if a seed gives another sentence than it did before.
    """
    everyone = [Student(url, seed, click) for seed in range(students)]
    first = everyone[:IDLE_SEEDS]

    # 1. A warm-up, which loads what is loaded on first use, and then each of a few clicks alone.
    for student in first[:2]:
        student.lesson() if lessons else student.click()
    _seconds(first)
    known = [student.click() for student in first]
    found: dict[str, Any] = {"students": students, "alone": _seconds(first)}

    # 2. Everyone at once.
    megabytes = []
    with ThreadPoolExecutor(students) as pool:
        for name, task, count in (("clicks", Student.click, rounds), ("lessons", Student.lesson, lessons)):
            for _ in range(count):
                texts = list(pool.map(task, everyone))
                if texts[: len(known)] != known:
                    raise RuntimeError("A seed gave another sentence under load.")
                known = texts
                if pid:
                    megabytes.append(round(psutil.Process(pid).memory_info().rss / 1e6))
            found[name] = _seconds(everyone)
    return found | {"megabytes_after_each_round": megabytes}


@contextmanager
def served(checkout: Path, model: str) -> Iterator[tuple[str, int]]:
    """Serve a checkout's own code, whichever one is installed. Yield the server's address and its process id."""
    paths = os.pathsep.join(str(checkout.resolve() / part) for part in ("model", "app", "assets"))
    command = [sys.executable, "-u", "-m", "softmask_app", "serve", "--model", model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"PYTHONPATH": paths}) as server:
        try:
            addresses = (found[0] for line in server.stdout or () if (found := re.search(r"http://127\S+", line)))
            yield next(addresses, None) or sys.exit(f"The server of {checkout} didn't start."), server.pid
        finally:
            server.terminate()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--checkout", type=Path, action="append", metavar="FOLDER", help="default: this one")
    parser.add_argument("--model", default="soft-mask", help="the one that the page opens on (default soft-mask)")
    parser.add_argument("--students", type=int, default=30, choices=range(1, 121), metavar="N", help="default 30")
    parser.add_argument("--rounds", type=int, default=1, help="of one click a student (default 1)")
    parser.add_argument("--lessons", type=int, default=0, help="of five requests a student, on three tabs (default 0)")
    parser.add_argument("--steps", type=int, help="default: the model's")
    parser.add_argument("--free", action="store_true", help="no control for anyone (default: content for every other)")
    arguments = parser.parse_args()

    checkouts = arguments.checkout or [Path(__file__).parents[1]]
    for checkout in checkouts:
        if not (checkout / "app" / "softmask_app").is_dir():
            parser.error(f"{checkout} is no checkout of softmask.")
    click = Click(arguments.steps, steered=not arguments.free)
    for checkout in checkouts:
        with served(checkout, arguments.model) as (url, pid):
            found = classroom(url, arguments.students, click, arguments.rounds, arguments.lessons, pid)
        print(json.dumps({"checkout": str(checkout), **found}), flush=True)


if __name__ == "__main__":
    main()
