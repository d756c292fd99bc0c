"""What the server keeps on disk."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from bind.files import ROOT
from bind.web.refusals import DISK_FULL
from bind.web.workspace import workspace

SERVER = """
import pathlib, sys
from bind.web.workspace import workspace
with workspace(pathlib.Path(sys.argv[1])) as folder:
    (folder / "photo").touch()
    print(folder / "photo", flush=True)
    sys.stdin.read()
"""


def upload(url, *files):
    return requests.post(f"{url}gradio_api/upload", files=[("files", file) for file in files])


def test_a_killed_servers_files_go_at_the_next_start_and_a_running_ones_stay(tmp_path):
    command = [sys.executable, "-c", SERVER, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    (tmp_path / "bind-server-notes").mkdir()
    with subprocess.Popen(command, **pipes) as running, subprocess.Popen(command, **pipes) as killed:
        kept, left = (Path(server.stdout.readline().strip()) for server in (running, killed))
        killed.kill()
        killed.wait()
        assert left.exists()
        with workspace(tmp_path):
            assert (kept.exists(), left.exists()) == (True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["bind-server-notes"]


def test_equal_files_get_paths_of_their_own(url):
    [first], [second] = (upload(url, ("photo", b"the same")).json() for _ in range(2))
    assert Path(first).parent != Path(second).parent


@pytest.mark.parametrize(("sent", "kept"), [("../../a.jpg", "a.jpg"), ("..", "file"), ("किताब.png", "किताब.png")])
def test_a_files_name_is_never_a_path(url, uploads, sent, kept):
    [path] = map(Path, upload(url, (sent, b"x")).json())
    assert (path.parents[1], path.name) == (uploads, kept)


@pytest.mark.parametrize("content_type", [None, "text/plain", "multipart/form-data; boundary=x"])
def test_an_upload_that_is_no_form_is_refused(url, content_type):
    response = requests.post(f"{url}gradio_api/upload", b"a photo", headers={"Content-Type": content_type})
    assert (response.status_code, "multipart/form-data" in response.text) == (400, True)


def full(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("writer", ["tempfile.SpooledTemporaryFile.rollover", "shutil.copyfileobj"])
def test_a_full_disk_is_named_and_the_upload_leaves_nothing(url, uploads, monkeypatch, writer):
    before = set(uploads.rglob("*"))
    monkeypatch.setattr(writer, full)
    response = upload(url, ("small", b"x"), ("large", bytes(20 << 20)))
    assert (response.status_code, response.text) == (507, DISK_FULL)
    assert set(uploads.rglob("*")) <= before
