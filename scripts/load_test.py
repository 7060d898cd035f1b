"""Thirty students on one laptop: start the app on this machine's loopback, and have them all use every tab at once."""

import json
import re
import secrets
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

import httpx
import psutil


class Student:
    """One visitor's page. It sends what the browser would, and keeps the values that come back."""

    def __init__(self, url: str) -> None:
        self._http = httpx.Client(base_url=url, timeout=900, trust_env=False)
        self._session = secrets.token_hex(6)
        config = self._http.get("/config").json()
        self._listeners = {listener["api_name"]: listener for listener in config["dependencies"]}
        self._parts = {part["id"]: part["props"] for part in config["components"]}
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def do(self, name: str, typed: dict[str, object]) -> dict[str, Any]:
        """Fire a listener with inputs by their labels. The outputs are keyed by their element's id."""
        listener, began = self._listeners[name], time.perf_counter()
        parts = [self._parts[number] for number in listener["inputs"]]
        data = [typed.get(part.get("label"), part.get("value")) for part in parts]
        message = {"fn_index": listener["id"], "data": data, "session_hash": self._session}
        self._http.post("/gradio_api/queue/join", json=message).raise_for_status()
        with self._http.stream("GET", "/gradio_api/queue/data", params={"session_hash": self._session}) as stream:
            news = [json.loads(line[5:]) for line in stream.iter_lines() if '"process_completed"' in line]
        self.seconds[name].append(time.perf_counter() - began)
        if not news[-1]["success"] or '\\"kind\\": \\"error\\"' in json.dumps(news[-1]):
            raise RuntimeError(f"{name} failed: {json.dumps(news[-1])[:500]}")
        outputs = zip(listener["outputs"], news[-1]["output"]["data"], strict=True)
        return {self._parts[number].get("elem_id"): value for number, value in outputs}

    def export(self, held: str) -> str:
        """Press the Generate tab's LaTeX button."""
        stage = next(number for number, part in self._parts.items() if part.get("elem_id") == "generate-stage")
        message = {"component_id": stage, "fn_name": "export", "session_hash": self._session}
        began, asked = time.perf_counter(), {"held": held, "kind": "tex", "t": 0, "asked": 0}
        answer = self._http.post("/gradio_api/component_server/", json=message | {"data": asked}).json()
        self.seconds["export"].append(time.perf_counter() - began)
        return str(answer["name"])

    def generate(self, seed: int, steps: int | None) -> tuple[str, str]:
        """The sentence, and the run as the page holds it."""
        typed = {"Seed": seed, "New seed each time": False, "Controls": ["content"] * (seed % 2)}
        typed |= {"Steps": steps} if steps else {}
        shown = json.loads(self.do("generate_page", typed)["generate-stage"])
        return shown["view"]["playback"]["lanes"][0]["text"], shown["entries"][0]["held"]

    def lesson(self, seed: int, steps: int | None) -> str:
        """Five requests on three tabs. Each answer must be this student's own. Returns the generated sentence."""
        mark, (text, held) = f"student{seed}", self.generate(seed, steps)
        own = {
            mark: self.do("rank", {"Sentence": f"The {mark} is here."})["importance-words"],
            f"-{seed}.tex": self.export(held),
            f"{mark}s": self.do("corrupt", {"Sentence to corrupt": f"Two {mark}s left."})["forward-stage"],
            "Soft-mask": self.do("generate_both", {"Tokens in both sentences": 6, "Shared seed": seed})[
                "reverse-stage"
            ],
        }
        if strays := [wanted for wanted, answer in own.items() if wanted not in answer]:
            raise RuntimeError(f"An answer lacks {strays[0]}, so it was another's.")
        return text


def classroom(url: str, students: int, lessons: int, steps: int | None, pid: int | None = None) -> dict[str, Any]:
    """A seed must give the sentence that it gave on the idle server. `pid` is the server's, to watch its memory."""
    alone, megabytes = Student(url), []
    idle = [alone.lesson(seed, steps) for seed in range(min(4, students))]
    clicking, everyone = ([Student(url) for _ in range(students)] for _ in range(2))
    with ThreadPoolExecutor(students) as pool:
        list(pool.map(Student.generate, clicking, range(students), [steps] * students))
        for _ in range(lessons):
            texts = list(pool.map(Student.lesson, everyone, range(students), [steps] * students))
            if texts[: len(idle)] != idle:
                raise RuntimeError("A seed gave another sentence under load.")
            megabytes += [round(psutil.Process(pid).memory_info().rss / 1e6)] if pid else []
    times = {name: [each for student in everyone for each in student.seconds[name]] for name in alone.seconds}
    return {
        "requests": sum(map(len, times.values())),
        "idle_seconds": {name: round(median(taken), 2) for name, taken in alone.seconds.items()},
        "one_click_each_median_seconds": round(median(one.seconds["generate_page"][0] for one in clicking), 2),
        "median_seconds": {name: round(median(taken), 2) for name, taken in times.items()},
        "longest_seconds": {name: round(max(taken), 2) for name, taken in times.items()},
        "megabytes_after_each_lesson": megabytes,
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=30, choices=range(1, 41), metavar="N")
    parser.add_argument("--lessons", type=int, default=7, help="of five requests a student (default 7)")
    parser.add_argument("--steps", type=int, help="default: the model's")
    parser.add_argument("--model", default="soft-mask", help="the one that the page opens on (default soft-mask)")
    arguments = parser.parse_args()
    command = [sys.executable, "-u", "-m", "softmask_app", "serve", "--model", arguments.model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stdout or () if (found := re.search(r"http://127\S+", line)))
            print(json.dumps(classroom(url, arguments.students, arguments.lessons, arguments.steps, server.pid)))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
