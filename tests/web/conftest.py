import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from visitor import Visitor

from bind.web.engine import Engine
from bind.web.server import launch
from bind.web.uploads import Uploads

FLAGS = ["--disable-background-networking", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def uploads(tmp_path_factory):
    return tmp_path_factory.mktemp("uploads")


@pytest.fixture(scope="session")
def engine(detector, uploads):
    return Engine(Uploads(uploads), lambda: detector)


@pytest.fixture(scope="session")
def app(engine):
    app = launch(engine, quiet=True)
    yield app
    app.close()


@pytest.fixture(scope="session")
def url(app):
    return app.local_url


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if firefox := os.environ.get("BIND_FIREFOX"):  # an ordinary Firefox, driven by WebDriver BiDi
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture(scope="session")
def counts_in(detector, scenes):
    """What the page's chips must say of an example photo: the library's answer, whatever the weights."""

    def counts_in(name, words):
        found = list(detector.detect(scenes[name], words).data["class_name"])
        return [f"{word} {found.count(word)}" for word in words]

    return counts_in


@pytest.fixture
def visit(browser, url):
    visitors = []

    def visit(**options):
        visitors.append(Visitor(browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options), url))
        return visitors[-1]

    yield visit
    for visitor in visitors:
        visitor.page.context.close()
        assert visitor.errors == []


@pytest.fixture
def visitor(visit):
    return visit()
