"""What a visitor does on the page."""

from pathlib import Path

import numpy as np
from playwright.sync_api import expect


class Visitor:
    def __init__(self, context, url):
        self.page, self.errors, self.calls = context.new_page(), [], []
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        self.page.on("request", lambda r: r.method == "POST" and self.calls.append(r.url.rpartition("/")[2]))
        self.page.goto(url)
        self("#samples button").first.wait_for()
        self.wait()

    def __call__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def wait(self):
        """Until the page has been idle for a moment."""
        for _ in range(2):
            self.page.wait_for_timeout(120)
            expect(self("#status progress")).to_be_hidden()

    def press(self, name):
        self.button(name).first.click()
        self.wait()

    def open(self, path):
        self("#photo-file").set_input_files(path)
        self.wait()

    def find(self, words):
        self("#words").fill(words)
        self("#words").press("Enter")
        self.wait()

    def counts(self):
        return self("#counts button").all_text_contents()

    def drawn(self, selector, size, frame="#stage"):
        """Where the browser drew the elements, in the photo's pixels."""
        photo = self(f"{frame} img").bounding_box()
        rects = self(selector).evaluate_all("all => all.map((each) => each.getBoundingClientRect().toJSON())")
        corners = np.array([[r["left"], r["top"], r["right"], r["bottom"]] for r in rects]).reshape(-1, 4)
        return (corners - [photo["x"], photo["y"]] * 2) / ([photo["width"], photo["height"]] * 2) * (size * 2)

    def drag(self, xyxy, size, frame="#stage"):
        self(frame).scroll_into_view_if_needed()
        photo = self(f"{frame} img").bounding_box()
        start, end = np.reshape(xyxy, (2, 2)) / size * [photo["width"], photo["height"]] + [photo["x"], photo["y"]]
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def download(self, name):
        with self.page.expect_download() as started:
            self.button(name).click()
        return Path(started.value.path())
