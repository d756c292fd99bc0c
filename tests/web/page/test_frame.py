"""The page in a frame of another origin that takes the height of what it holds, as on a Space."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from known import photo
from visitor import Visitor

OUTER = """<!doctype html><body style="margin: 0"><div style="height: 60px"></div>
<iframe src="{url}" scrolling="no" style="display: block; width: 100%; height: 500px; border: 0"></iframe>
<script>
onmessage = ({{ data }}) => data.height && (document.querySelector("iframe").style.height = data.height + "px");
</script>
"""
# A little more than is needed, so that any length which follows the window's grows without end.
REPORT_HEIGHT = """if (parent !== window) setInterval(() => {
    const page = document.querySelector(".bind")?.getBoundingClientRect();
    if (page) parent.postMessage({ height: page.bottom + 200 }, "*");
}, 30)"""


@pytest.fixture
def framed(browser, url, tmp_path):
    (tmp_path / "index.html").write_text(OUTER.format(url=url))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as outer:
        threading.Thread(target=outer.serve_forever, args=[0.01], daemon=True).start()
        with browser.new_context(viewport={"width": 760, "height": 600}) as context:
            context.add_init_script(REPORT_HEIGHT)
            visitor = Visitor(context, f"http://127.0.0.1:{outer.server_port}/", "iframe")
            yield visitor
            assert visitor.errors == []
        outer.shutdown()


def test_its_height_settles_and_dialogs_and_errors_are_in_sight(framed):
    def in_sight(selector):
        framed.page.wait_for_timeout(600)
        box = framed(selector).bounding_box()
        return box["y"] >= 0 and box["y"] + box["height"] <= 600

    framed.open(photo("coffee"))
    framed.find("cup")
    height = framed.page.locator("iframe").bounding_box()["height"]
    assert height > 1000
    framed.find("what does it say?")
    assert in_sight("#notice")
    framed("#example-files").set_input_files(photo("cat"))
    framed("#example-dialog").wait_for()
    assert in_sight("#example-dialog")
    framed.press("Cancel")
    framed.press("Forget it all")  # at the far end
    assert in_sight("#choice-dialog")
    assert framed.page.locator("iframe").bounding_box()["height"] == height
