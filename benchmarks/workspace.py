"""How quick the page is with 500 photos in it, half of them checked. It needs Chromium.

python -m benchmarks.workspace data/train-coco

The photos and their previews are real. One real answer, of 30 boxes, stands in for every photo's search.
Times are those of the page's own thread, so other programs do not change them.
"""

import argparse
import json
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect, sync_playwright

from bind.data.sets import read_labelled
from bind.files import ASSETS
from bind.web.fields import MAX_PHOTOS
from scripts.serving import Server

BOXES, REPEATS = 30, 20
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def replay_searches(page: Page, server: Server) -> None:
    answer = server.call("search", {"photo": server.upload(ASSETS / "astronaut.jpg"), "text": "face"})
    corners = [(10 + 45 * (number % 6), 10 + 45 * (number // 6)) for number in range(BOXES)]
    answer["objects"] = [answer["objects"][0] | {"xyxy": [x, y, x + 40, y + 40]} for x, y in corners]
    events = f"event: complete\ndata: {json.dumps([{'answer': answer}])}\n\n"
    page.route("**/call/page_search", lambda route: route.fulfill(json={"event_id": "replayed"}))
    page.route("**/page_search/replayed", lambda route: route.fulfill(body=events, content_type="text/event-stream"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a labelled set, for its photos")
    photos = [sample.path for sample in read_labelled(parser.parse_args().folder, strict_boxes=False).samples]
    with Server() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        replay_searches(page, server)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            return next(
                m["value"] for m in tools.send("Performance.getMetrics")["metrics"] if m["name"] == "TaskDuration"
            )

        def measure(name: str, step: Callable[[int], Any], repeats: int = REPEATS) -> None:
            start = busy()
            for number in range(repeats):
                step(number)
                page.evaluate(NEXT_FRAME)
            print(f"{name:32} {1000 * (busy() - start) / repeats:6.1f} ms", flush=True)

        def keys(*pressed: str) -> Callable[[int], Any]:
            return lambda _: list(map(page.keyboard.press, pressed))

        page.goto(server.url)
        page.locator("#photo-files").set_input_files(photos[:MAX_PHOTOS])
        page.locator("#words").fill("face")
        page.locator("#words").press("Enter")
        expect(page.locator("#strip button").last).to_have_text(str(BOXES), timeout=900_000)
        page.locator("#stage").focus()
        for _ in range(MAX_PHOTOS // 2):
            page.locator("#check").click()
        page.locator("#stage .box").first.wait_for()
        page.locator("#stage").focus()
        measure("select and delete a box", keys("b", "Delete"))
        measure("undo", keys("Control+z"))
        measure("next photo", keys("n"))
        measure("move the slider", lambda number: page.locator("#sure").fill(f"{0.11 + number / 100:.2g}"))
        strip = page.locator("#strip")
        measure("scroll the strip by a screen", lambda _: strip.evaluate("(strip) => strip.scrollBy(-700, 0)"))
        position = page.locator("#position").inner_text()
        start = time.monotonic()
        page.reload()
        page.locator("#stage .box").first.wait_for()
        print(f"reopen, with Gradio's own start: {busy():.2f} s of the thread, {time.monotonic() - start:.2f} s in all")
        expect(page.locator("#position")).to_have_text(position)
        expect(page.locator("#strip .checked")).to_have_count(MAX_PHOTOS // 2)


if __name__ == "__main__":
    main()
