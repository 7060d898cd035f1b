"""The command line, where its reader leaves, its disk is full, or a name holds a terminal's escapes."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from softmask import InputError, Progress
from softmask_app import links
from softmask_app.cli import main
from softmask_app.cli.progress import progress_bar

COMMAND = [sys.executable, "-u", "-m", "softmask_app"]


def unheard(*arguments):
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    return process.returncode


def test_files_are_still_made_when_nobody_reads_the_output(toy_file, tmp_path):
    assert unheard("generate", "-n", "3", "--steps", "2", "--save", tmp_path / "runs" / "r.json") == 0
    assert len([*(tmp_path / "runs").iterdir()]) == 3
    assert unheard("train", toy_file, "--out", tmp_path / "model", "--steps", "2") == 0
    assert (tmp_path / "model" / "proofreader.safetensors").is_file()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no device that is always full")
def test_output_onto_a_full_disk_is_named(toy_file):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "corpus", toy_file], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "softmask: [Errno 28] No space left on device\n")


def test_no_escape_in_a_name_reaches_the_terminal(tmp_path, capsys):
    path = tmp_path / "a\x1b[2J.csv"
    path.write_text("text,\x1b]0;mood\x07\n" + "The soup is good.,glad\n" * 50)
    assert [main(["corpus", str(path), *more]) for more in ([], ["--column", "none"])] == [0, 2]
    for printed in capsys.readouterr():
        assert (r"\x1b]0;mood\x07" in printed, "\x1b" in printed) == (True, False)


def test_the_home_of_an_unknown_user_is_named(capsys):
    assert main(["generate", "--steps", "1", "--save", "~nosuchuser/a.svg"]) == 2
    assert "no known user" in capsys.readouterr().err


@pytest.mark.parametrize("seed", [str(2**64), "NaN", "1e999"])
def test_a_number_that_no_browser_holds_is_refused_in_a_link(seed):
    with pytest.raises(InputError, match="link's seed"):
        links.read({"seed": seed}, ("seed",))


def test_the_bar_takes_reports_from_before_the_first_step(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bar("step", "") as show:
        for step, seconds_left in ((0, math.nan), (0, math.nan), (1, 3.0), (1, 3.0), (4, 0.0)):
            show(Progress(step, 4, seconds_left, None))
    printed = capsys.readouterr().err
    assert ("0/4" in printed, "4/4" in printed, "nan" in printed) == (True, True, False)
