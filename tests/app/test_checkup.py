"""`softmask check`."""

import math
import re
import subprocess
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import softmask
from softmask import Candidate, Frame, Position
from softmask_app.checkup import Checkup, difference
from softmask_app.cli import main


def frame(word, chance):
    return Frame(0, (Position(word, 0.5, 1, chance, (Candidate("a", chance), Candidate("b", 0.001))),))


def test_two_runs_are_compared_for_as_long_as_they_have_the_same_inputs():
    ours = [frame("a", 0.8), frame("a", 0.8), frame("a", 0.8)]
    assert difference(ours, [frame("a", 0.8), frame("b", 0.4), frame("a", 0.1)]) == (pytest.approx(math.log(2)), 2)
    assert difference([frame("a", math.nan)], ours)[0] == math.inf


def test_a_device_that_computes_wrongly_fails(monkeypatch, capsys):
    load = softmask.load

    def faulty(name, device):
        model = load(name, "cpu")
        if device != "cpu":
            model.device = "GPU (mock)"
            model._system.network.denoiser.prior.data *= 1.2  # noqa: SLF001
        return model

    monkeypatch.setattr(softmask, "load", faulty)
    with pytest.raises(SystemExit, match="1"):
        main(["check", "--models", "gaussian", "--quick"])
    assert re.search(r"FAILED +gaussian, tree: .* from the CPU's", capsys.readouterr().out)


def needed_by(*names):
    found, left = set(), [*names]
    while left:
        if (name := canonicalize_name(left.pop())) not in found:
            found.add(name)
            wanted = map(Requirement, metadata.requires(name) or [])
            left += [one.name for one in wanted if not one.marker or one.marker.evaluate({"extra": ""})]
    return found


def test_it_runs_with_only_pytorch_transformers_and_pydantic():
    kept = needed_by("torch", "transformers", "pydantic") | {"softmask"}
    packages = metadata.packages_distributions().items()
    hidden = [module for module, owners in packages if not kept & {*map(canonicalize_name, owners)}]
    assert {"gradio", "spacy"} <= {*hidden}
    script = f"import sys; sys.modules.update(dict.fromkeys({hidden})); import softmask_app.__main__"
    command = [sys.executable, "-c", script, "check", "--models", "soft-mask", "fudge", "--quick"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for name in ("soft-mask, content", "soft-mask, tree", "soft-mask, a click", "fudge, span"):
        assert f"ok      {name}: " in done.stdout
    assert "skipped soft-mask, the page: it needs gradio" in done.stdout


@pytest.mark.parametrize(("error", "outcome"), [(softmask.NotDownloaded, "skipped"), (softmask.InputError, "FAILED")])
def test_only_a_missing_base_is_skipped_whatever_the_message_says(monkeypatch, error, outcome):
    def load(name, device):
        raise error("There is no folder called download-base.")

    monkeypatch.setattr(softmask, "load", load)
    findings = Checkup("cpu").findings(["mine"], timed=False)
    assert next(one for one in findings if one.name == "mine, loading").outcome == outcome
