import functools
import os
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scripts import install_torch

FALLBACK = "PyTorch's CPU build cannot be had"


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An index on loopback with two empty wheels, and a pip that knows no other and installs into a folder."""
    for name in ("torch", "torchvision"):
        (folder := tmp_path / "index" / name).mkdir(parents=True)
        with zipfile.ZipFile(folder / f"{name}-99+cpu-py3-none-any.whl", "w") as wheel:
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 99+cpu\n"
            for file, text in {"METADATA": metadata, "WHEEL": "Wheel-Version: 1.0\n", "RECORD": ""}.items():
                wheel.writestr(f"{name}-99+cpu.dist-info/{file}", text)
    for name in [name for name in os.environ if name.startswith("PIP_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "installed"))
    monkeypatch.setattr(install_torch, "wants_cpu_build", lambda: True)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


def test_the_cpu_builds_come_from_the_index(index, tmp_path, capsys):
    install_torch.main(index.url)
    assert sorted(os.listdir(tmp_path / "installed")) == ["torch-99+cpu.dist-info", "torchvision-99+cpu.dist-info"]
    assert FALLBACK not in capsys.readouterr().out


@pytest.mark.parametrize("fault", ["unreachable", "no wheel"])
def test_without_them_nothing_is_installed_and_nothing_fails(index, tmp_path, capsys, fault):
    if fault == "unreachable":
        index.shutdown()
        index.server_close()
    else:
        next((tmp_path / "index" / "torchvision").iterdir()).unlink()
    install_torch.main(index.url)
    assert not (tmp_path / "installed").exists()
    assert FALLBACK in capsys.readouterr().out


def test_a_machine_with_an_nvidia_driver_keeps_the_cuda_build(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not install_torch.wants_cpu_build()
