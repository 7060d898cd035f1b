"""Install PyTorch's CPU build, on a Linux machine without an NVIDIA card. `make install` runs this first.

On Linux the default build brings gigabytes of CUDA libraries. Wherever this script installs nothing, requirements.txt
then brings that default build. It runs in an empty environment, so it imports only the standard library.
"""

import argparse
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

CPU_INDEX = "https://download.pytorch.org/whl/cpu"
REQUIREMENTS = Path(__file__).parents[1] / "requirements.txt"
PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA_VENDOR = "0x10de"


def pinned_version() -> str:
    """Return the version of torch that requirements.txt asks for."""
    (version,) = re.findall(r"^torch==(\S+)", REQUIREMENTS.read_text("utf-8"), re.MULTILINE)
    return str(version)


def is_installed(version: str) -> bool:
    """Return whether any build of this version is installed."""
    return any(found.version.partition("+")[0] == version for found in metadata.distributions(name="torch"))


def has_nvidia_card() -> bool:
    """The bus shows a card that has no driver yet. Under WSL, only the driver's program shows one."""
    vendors = (file.read_text().strip() for file in PCI_DEVICES.glob("*/vendor"))
    return _NVIDIA_VENDOR in vendors or shutil.which("nvidia-smi") is not None


def pip_installs(*arguments: str) -> bool:
    """Return whether pip succeeded. Its complaint about a source that lacks the build is not shown."""
    # The packages that torch needs come later, from the usual index. A source that doesn't answer is soon given up.
    options = ["--no-deps", "--retries", "1", "--timeout", "20"]
    command = [sys.executable, "-m", "pip", "install", *options, *arguments]
    return subprocess.run(command, stderr=subprocess.DEVNULL, check=False).returncode == 0


def install(index: str) -> None:
    version = pinned_version()
    if sys.platform != "linux" or has_nvidia_card() or is_installed(version):
        return
    build = f"torch=={version}+cpu"
    # The sources that pip is set up with come first, since a mirror or a folder of wheels may have the build.
    if not (pip_installs(build) or pip_installs(build, "--index-url", index)):
        print(f"PyTorch's CPU build can't be had from {index}, so its much larger default build is installed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", default=CPU_INDEX, help="where the CPU build is published (default: %(default)s)")
    install(parser.parse_args().index)
