import os
import time

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from known import photo

from bind.web.uploads import KEPT_MINUTES, Uploads


@pytest.fixture(scope="module")
def client(url):
    return Client(url, verbose=False, analytics_enabled=False)


def test_the_detect_endpoint_gives_the_librarys_answer(client, detector, scenes):
    answer = client.predict(handle_file(photo("coffee")), "cup, spoon", api_name="/detect")
    found = detector.detect(scenes["coffee"], "cup, spoon")
    assert (answer["photo"], answer["width"], answer["height"]) == ("coffee.jpg", 600, 400)
    assert [box["label"] for box in answer["detections"]] == list(found.data["class_name"])
    assert answer["detections"][0]["box"] == pytest.approx(found.xyxy[0].tolist(), abs=0.1)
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
