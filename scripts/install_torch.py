"""Installs PyTorch's CPU build on Linux without an NVIDIA driver, where PyPI's would add gigabytes of unusable CUDA.

python -m scripts.install_torch [INDEX]

It runs before anything is installed, and never fails: without it, requirements.txt brings PyPI's build.
"""

import re
import shutil
import subprocess
import sys
import urllib.request
from http.client import HTTPException
from pathlib import Path

INDEX = "https://download.pytorch.org/whl/cpu"
REQUIREMENTS = Path(__file__).parent.parent / "requirements.txt"


def wants_cpu_build() -> bool:
    """PyPI's builds for macOS and Windows carry no CUDA."""
    return sys.platform == "linux" and not (shutil.which("nvidia-smi") or Path("/proc/driver/nvidia").exists())


def install(index: str) -> bool:
    [torch] = re.findall(r"(?m)^torch\b.*", REQUIREMENTS.read_text())
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--index-url", index
    try:
        urllib.request.urlopen(f"{index}/torch/", timeout=10).close()  # pip would retry for minutes
    except (OSError, HTTPException):
        return False
    # timm needs torchvision, and PyPI's does not import beside this torch.
    return not subprocess.run([*pip, torch, "torchvision"], check=False).returncode


def main(index: str = INDEX) -> None:
    if index and wants_cpu_build() and not install(index):
        print("PyTorch's CPU build cannot be had, so the larger one from PyPI is installed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
