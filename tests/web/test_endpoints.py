import http.client
import json
import os
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from known import photo

from bind.cli.main import main
from bind.web.uploads import KEPT_MINUTES, Upload, Uploads


@pytest.fixture(scope="module")
def client(url):
    return Client(url, verbose=False, analytics_enabled=False)


def test_the_detect_endpoint_gives_the_command_lines_json(client, detector, monkeypatch, capsys):
    answer = client.predict(handle_file(photo("coffee")), "cup, coffee cup, spoon", api_name="/detect")
    monkeypatch.setattr("bind.cli.options.load_detector", lambda args: detector)
    assert main(["detect", str(photo("coffee")), "--find", "cup, coffee cup, spoon", "--json"]) == 0
    assert [answer] == [printed | {"photo": "coffee.jpg"} for printed in json.loads(capsys.readouterr().out)]
    assert sorted(len(box["also"]) for box in answer["detections"]) == [0, 1]  # the cup is one row


def test_the_detect_endpoint_reads_sentences(client):
    answer = client.predict(handle_file(photo("cat")), "Where is the leftmost eye?", closer=False, api_name="/detect")
    [eye] = answer["detections"]
    assert (eye["label"], eye["box"][2] < answer["width"] / 2) == ("eye", True)
    with pytest.raises(AppError, match="cannot read text"):
        client.predict(handle_file(photo("cat")), "What does the sign say?", api_name="/detect")
    with pytest.raises(AppError, match="Say what to look for"):
        client.predict(handle_file(photo("coffee")), "", api_name="/detect")


def test_a_file_outside_the_uploads_is_not_read(client, uploads, tmp_path):
    (tmp_path / "private.jpg").write_bytes(photo("cat").read_bytes())
    for path in (tmp_path / "private.jpg", uploads / ".." / tmp_path.name / "private.jpg"):
        reply = client.predict({"photo": {"path": str(path), "name": "x"}}, api_name="/page_preview")
        assert reply == {"error": "x is not on the server. Please upload it again.", "expired": True}


def test_no_url_is_fetched_for_a_visitor(client, url):
    with pytest.raises(AppError, match="cat.jpg is not on the server"):
        client.predict(handle_file(f"{url}bind/assets/cat.jpg"), "cat", api_name="/detect")


def test_only_old_files_are_swept(tmp_path):
    uploads = Uploads(tmp_path)
    old, new = uploads.for_download("old"), uploads.for_download("new")
    old.touch()
    new.touch()
    os.utime(old, (0, time.time() - 60 * KEPT_MINUTES - 1))
    uploads.sweep()
    assert (old.exists(), new.exists()) == (False, True)


def test_the_longest_unused_files_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr("bind.web.uploads.MAX_STORED_BYTES", 25)
    uploads = Uploads(tmp_path)
    paths = [uploads.for_download("file") for _ in range(3)]
    for age, path in enumerate(paths):
        path.write_bytes(bytes(10))
        os.utime(path, (0, time.time() - 10 - age))
    uploads.find(Upload(path=str(paths[2]), name="in use"))
    uploads.sweep()
    assert [path.exists() for path in paths] == [True, False, True]


def test_the_detect_endpoint_takes_a_tuning_for_that_call_alone(client):
    tuning = handle_file(Path(__file__).parents[1] / "stored/0.2.0.tuning.safetensors")
    assert len(client.predict(handle_file(photo("toys")), "pip", tuning=tuning, api_name="/detect")["detections"]) == 1
    assert client.predict(handle_file(photo("toys")), "pip", api_name="/detect")["detections"] == []


def test_only_the_routes_in_use_answer_and_only_uploads_are_served(url, uploads, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    [mine] = requests.post(f"{url}gradio_api/upload", files={"files": ("photo", b"mine")}).json()
    assert requests.get(f"{url}gradio_api/file={mine}").content == b"mine"
    files = [tmp_path / "private.txt", uploads, "README.md", f"{url}bind/assets/cat.jpg"]
    for route in [*(f"file={file}" for file in files), f"proxy={url}", "deep_link?session_hash=x"]:
        assert requests.get(f"{url}gradio_api/{route}").text == "Not found"
    for route in ("run/detect", "component_server", "process_recording"):
        assert requests.post(f"{url}gradio_api/{route}", json={}).text == "Not found"


@pytest.mark.parametrize(("route", "megabytes"), [("upload", 202), ("call/page_search", 21)])
def test_too_large_a_request_is_refused_before_it_is_sent(url, route, megabytes):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    headers = {"Content-Length": megabytes << 20, "Content-Type": "multipart/form-data; boundary=x"}
    connection.request("POST", f"/gradio_api/{route}", headers=headers)
    assert connection.getresponse().status == 413


def test_too_many_words_are_refused_by_the_public_endpoint_too(client):
    with pytest.raises(AppError, match="101 things"):
        client.predict(
            handle_file(photo("cat")), ",".join(f"part x{number}" for number in range(101)), api_name="/detect"
        )


def test_finished_calls_do_not_pile_up(app, url):
    def call():
        event = requests.post(route := f"{url}gradio_api/call/page_about", json={"data": [{}]}).json()["event_id"]
        assert "answer" in requests.get(f"{route}/{event}").text
        return len(app._queue.pending_messages_per_session), len(app._queue.pending_event_ids_session)

    counts = [call() for _ in range(8)]
    assert all(last <= first for first, last in zip(counts[0], counts[-1], strict=True))


def start_detect(url, name, *arguments):
    """As plain HTTP -> where its events are."""
    [path] = requests.post(f"{url}gradio_api/upload", files={"files": (f"{name}.jpg", photo(name).read_bytes())}).json()
    data = [{"path": path, "meta": {"_type": "gradio.FileData"}}, *arguments]
    route = f"{url}gradio_api/call/detect"
    return f"{route}/{requests.post(route, json={'data': data}).json()['event_id']}"


def test_a_plain_http_call_with_five_arguments_gets_one_complete_event(url):
    lines = requests.get(start_detect(url, "coffee", "cup", 0.5, False, None)).text.splitlines()
    assert [line for line in lines if line.startswith("event") and "heartbeat" not in line] == ["event: complete"]
    [answer] = json.loads(lines[lines.index("event: complete") + 1].removeprefix("data: "))
    assert (answer["photo"], [box["label"] for box in answer["detections"]]) == ("coffee.jpg", ["cup"])


def test_the_detect_endpoints_work_ends_when_its_caller_leaves(url, monkeypatch):
    started, dropped = threading.Event(), threading.Event()

    def endless(*_, **__):
        try:
            while True:
                started.set()
                yield time.sleep(0.01)
        finally:
            dropped.set()

    monkeypatch.setattr("bind.inference.detector.Detector.answers", endless)
    with requests.get(start_detect(url, "cat", "cat", None, None, None), stream=True):
        assert started.wait(120)
        assert not dropped.is_set()
    assert dropped.wait(120)
