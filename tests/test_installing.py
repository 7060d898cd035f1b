"""What `make` installs. PyTorch's index is a folder of the test's own, and its torch an empty wheel."""

import importlib.util
import os
import re
import shutil
import subprocess
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(tmp_path, monkeypatch):
    """The script on a Linux machine with no card and no torch. pip knows an empty index, and installs into `site`."""
    spec = importlib.util.spec_from_file_location("install_cpu_torch", ROOT / "scripts" / "install_cpu_torch.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    monkeypatch.setattr(script.sys, "platform", "linux")
    monkeypatch.setattr(script, "PCI_DEVICES", tmp_path / "pci")
    monkeypatch.setattr(script, "is_installed", lambda version: False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "usual").as_uri())
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "site"))
    return script


def publish(index, version):
    """Put a wheel of torch on an index. It needs a package that no index has."""
    (index / "torch").mkdir(parents=True)
    name = f"torch-{version}-py3-none-any.whl"
    with zipfile.ZipFile(index / "torch" / name, "w") as wheel:
        about = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\nRequires-Dist: sympy\n"
        wheel.writestr(f"torch-{version}.dist-info/METADATA", about)
        wheel.writestr(f"torch-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"torch-{version}.dist-info/RECORD", "")
    (index / "torch" / "index.html").write_text(f'<!DOCTYPE html><a href="{name}">{name}</a>')


def installed(folder):
    return [path.name for path in folder.glob("site/*.dist-info")]


@pytest.mark.parametrize("holder", ["usual", "cpu"])
def test_a_machine_without_a_card_gets_the_cpu_build(script, tmp_path, holder):
    version = f"{script.pinned_version()}+cpu"
    publish(tmp_path / holder, version)
    script.install((tmp_path / "cpu").as_uri())
    assert installed(tmp_path) == [f"torch-{version}.dist-info"]


def test_without_a_source_of_the_cpu_build_it_says_so_and_goes_on(script, tmp_path, capsys):
    publish(tmp_path / "usual", script.pinned_version())
    script.install((tmp_path / "cpu").as_uri())
    assert installed(tmp_path) == []
    assert "default build is installed" in capsys.readouterr().out


@pytest.mark.parametrize(("sign", "content"), [("pci/0000/vendor", "0x10de\n"), ("bin/nvidia-smi", "")])
def test_a_machine_with_a_card_keeps_the_default_build(script, tmp_path, sign, content):
    publish(tmp_path / "cpu", f"{script.pinned_version()}+cpu")
    (tmp_path / sign).parent.mkdir(parents=True)
    (tmp_path / sign).write_text(content)
    (tmp_path / sign).chmod(0o755)
    script.install((tmp_path / "cpu").as_uri())
    assert installed(tmp_path) == []


def test_the_app_is_installed_with_just_the_packages_that_it_declares():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "requirements.txt").read_text("utf-8"), re.MULTILINE)
    names = {re.match(r"[\w-]+", requirement)[0] for requirement in declared}
    assert names - set(pinned) == {"fastapi", "starlette"}  # Gradio chooses their versions.
    assert names >= set(pinned)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("target", ["demo", "test", "lint"])
def test_only_the_checks_install_the_tools_and_the_demo_fetches_both_models(target):
    plan = subprocess.check_output(["make", "--dry-run", "--always-make", target], cwd=ROOT, text=True)
    assert plan.index("install_cpu_torch.py") < plan.index("-r requirements.txt")
    assert ("requirements-dev.txt" in plan) == (target != "demo")
    assert ("download-base\n" in plan and "download-base --model distilgpt2" in plan) == (target == "demo")
