"""What a visitor does on the page."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np
from playwright.sync_api import expect

# A search, a preview or an outline that is running, or a photo that waits for its search.
BUSY = "#status progress, .waiting, #stage-message:text('Opening'), #batch:has-text('to search')"


class Visitor:
    def __init__(self, context, url, frame=None):
        """`frame` selects the iframe that holds the page, if one does."""
        self.page, self.errors, self.calls, self._running = context.new_page(), [], [], set()
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.page.on("request", self._started)
        for ending in ("requestfinished", "requestfailed"):
            self.page.on(ending, lambda request: self._running.discard(request))
        self.page.goto(url)
        self.root = self.page.frame_locator(frame) if frame else self.page
        self.wait()

    def _started(self, request):
        if "/call/page_" in request.url or request.url.endswith("/upload"):
            self._running.add(request)
        if request.method == "POST":
            self.calls.append(request.url.rpartition("/")[2])

    def __call__(self, selector):
        return self.root.locator(selector)

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def wait(self):
        """Until the page has been idle for a moment."""
        self("#undo").wait_for()
        idle = 0
        for _ in range(5000):
            self.page.wait_for_timeout(60)
            idle = 0 if self._running or self("#tasks *").or_(self(BUSY).filter(visible=True)).count() else idle + 1
            if idle == 3:
                return
        raise TimeoutError("The page stayed busy.")

    def press(self, name):
        self.button(name).first.click()
        self.wait()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.wait()

    def tab(self, name):
        self.root.get_by_role("tab", name=name, exact=True).click()

    def open(self, *paths):
        self("#photo-files").set_input_files(paths)
        self.wait()

    def find(self, words):
        self("#words").fill(words)
        self("#words").press("Enter")
        self.wait()

    def reload(self):
        self.page.reload()
        self._running.clear()
        self.wait()

    def counts(self):
        return self("#counts button").all_text_contents()

    def drawn(self, selector, size, frame="#stage"):
        """Where the browser drew the elements, in the photo's pixels."""
        photo = self(f"{frame} img").bounding_box()
        rects = self(selector).evaluate_all("all => all.map((each) => each.getBoundingClientRect().toJSON())")
        corners = np.array([[r["left"], r["top"], r["right"], r["bottom"]] for r in rects]).reshape(-1, 4)
        return (corners - [photo["x"], photo["y"]] * 2) / ([photo["width"], photo["height"]] * 2) * (size * 2)

    def on_screen(self, points, size, frame="#stage"):
        photo = self(f"{frame} img").bounding_box()
        return np.reshape(points, (-1, 2)) / size * [photo["width"], photo["height"]] + [photo["x"], photo["y"]]

    def click(self, xyxy, size):
        """On the middle of a box."""
        self.page.mouse.click(*self.on_screen(xyxy, size).mean(0))

    def drag(self, xyxy, size, frame="#stage"):
        start, end = self.on_screen(xyxy, size, frame)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def draw(self, xyxy, size, name):
        self.drag(xyxy, size)
        self("#box-name").fill(name)
        self.press("Add as a box")

    def download(self, control):
        if self.page.context.browser.browser_type.name == "firefox":  # whose driver does not report a blob's download
            with self.page.expect_request(lambda request: "/file=" in request.url) as fetched:
                control.click()
            return Path(unquote(fetched.value.url.partition("/file=")[2]))
        with self.page.expect_download() as started:
            control.click()
        return Path(started.value.path())

    def save(self, kind):
        self("#save-as").select_option(kind)
        self.wait()
        return self.download(self("#save"))

    def sees(self, selector):
        """That it is wholly in the window, without scrolling."""
        expect(self(selector)).to_be_in_viewport(ratio=0.99)
