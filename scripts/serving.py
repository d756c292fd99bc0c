"""Starts the app on loopback, and calls it as the page's script does."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil
import requests


class Server:
    def __init__(self, command: Sequence[str | Path] = (sys.executable, "app.py"), folder: Path | None = None) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self.temporary = f"http://127.0.0.1:{port}", tempfile.TemporaryDirectory()
        settings = {"GRADIO_SERVER_PORT": str(port), "TMPDIR": self.temporary.name, "BROWSER": "true"}
        self.process = subprocess.Popen(command, cwd=folder, env=os.environ | settings, stdout=subprocess.DEVNULL)

    def __enter__(self) -> "Server":
        deadline = time.monotonic() + 300
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.get("/")
                return self
            except requests.RequestException:
                time.sleep(0.05)
        self.__exit__()
        raise RuntimeError("The server did not start.")

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
        self.temporary.cleanup()

    def warm_up(self) -> None:
        """Returns once the models are loaded, and the server has encoded its example photos."""
        self.call("ready", {})
        process = psutil.Process(self.process.pid)
        while process.cpu_percent(2) > 3:
            pass

    def peak_memory(self) -> int:
        """Resident bytes since the last call, as Linux counts them."""
        status = Path(f"/proc/{self.process.pid}/status")
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", status.read_text())
        status.with_name("clear_refs").write_text("5")
        return 1024 * int(kilobytes)

    def get(self, path: str) -> bytes:
        (response := requests.get(self.url + path, timeout=60)).raise_for_status()
        return response.content

    def upload(self, path: Path) -> dict[str, str]:
        response = requests.post(f"{self.url}/gradio_api/upload", files={"files": ("photo", path.read_bytes())})
        return {"path": response.json()[0], "name": path.name}

    def messages(self, name: str, fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Closing the iterator is leaving the page."""
        url = f"{self.url}/gradio_api/call/page_{name}"
        (joined := requests.post(url, json={"data": [fields]})).raise_for_status()
        with requests.get(f"{url}/{joined.json()['event_id']}", stream=True, timeout=300) as events:
            for line in events.iter_lines(chunk_size=None):
                if line.startswith(b"data: ["):
                    yield json.loads(line[6:])[0]

    def call(self, name: str, fields: dict[str, Any]) -> Any:
        last = next(message for message in self.messages(name, fields) if "progress" not in message)
        if "error" in last:
            raise RuntimeError(last["error"])
        return last["answer"]
