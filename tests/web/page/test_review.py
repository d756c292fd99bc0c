"""Correcting boxes by mouse, keyboard and touch, on screens of each size."""

import numpy as np
import pytest
from known import BOXES, photo
from playwright.sync_api import expect

COFFEE, CAT = (600, 400), (451, 300)
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}


def test_a_small_box_moves_by_its_middle_and_a_covered_handle_works(visitor):
    visitor.open(photo("coffee"))
    visitor.draw((100, 100, 108, 108), COFFEE, "crumb")
    visitor.drag((104, 104, 144, 124), COFFEE)
    np.testing.assert_allclose(visitor.drawn("#stage .box", COFFEE), [[140, 120, 148, 128]], atol=1)
    visitor.keys("Escape")
    visitor.draw((20, 20, 144, 124), COFFEE, "wood")
    visitor.click((30, 30, 40, 40), COFFEE)
    visitor.drag((144, 124, 300, 200), COFFEE)  # its corner lies under the crumb
    np.testing.assert_allclose(visitor.drawn("#stage .box", COFFEE), [[140, 120, 148, 128], [20, 20, 300, 200]], atol=1)


def test_a_click_straight_after_renaming_is_not_lost(visitor):
    visitor.open(photo("coffee"))
    visitor.draw((20, 20, 120, 120), COFFEE, "one")
    visitor.draw((300, 20, 400, 120), COFFEE, "two")
    visitor.click((20, 20, 120, 120), COFFEE)
    visitor("#box-name").fill("first")
    visitor.click((300, 20, 400, 120), COFFEE)
    expect(visitor("#box-name")).to_have_value("two")
    visitor("#box-name").fill("a second name that makes its chip much wider")
    visitor.button("first 1").click(delay=50)
    expect(visitor("#stage .labels span")).to_have_text(["a second name that makes its chip much wider"])


def test_zoom_and_pan_keep_the_boxes_on_the_photo(visitor):
    visitor.open(photo("coffee"))
    [point] = visitor.on_screen((150, 100), COFFEE)
    width = visitor("#stage img").bounding_box()["width"]
    visitor.page.mouse.move(*point)
    for _ in range(4):
        visitor.page.mouse.wheel(0, -200)
    visitor.wait()
    assert visitor("#stage img").bounding_box()["width"] > 2 * width
    np.testing.assert_allclose(visitor.on_screen((150, 100), COFFEE), [point], atol=25)
    visitor.draw((140, 90, 160, 110), COFFEE, "rim")
    left = visitor("#stage img").bounding_box()["x"]
    visitor.page.keyboard.down("Space")
    visitor.drag((170, 100, 150, 100), COFFEE)
    visitor.page.keyboard.up("Space")
    assert visitor("#stage img").bounding_box()["x"] < left - 40
    visitor.keys("0")
    np.testing.assert_allclose(visitor.drawn("#stage .box", COFFEE), [[140, 90, 160, 110]], atol=1)


def test_a_batch_by_keyboard_alone(visitor, detector, scenes):
    def tab_to(target):
        for _ in range(60):
            visitor.page.keyboard.press("Tab")
            if target.evaluate("(element) => element.matches(':focus')"):
                return
        pytest.fail("Tab never reached it")

    visitor.open(photo("cat"), photo("coffee"))
    visitor.find("eye, nose, cup")
    found = detector.detect(scenes["cat"], "eye, nose, cup")
    tab_to(visitor("#stage"))
    visitor.keys("b")
    np.testing.assert_allclose(visitor.drawn("#stage .active", CAT), found.xyxy[-1:], atol=1)
    visitor.keys("Delete", "b", "r", "x", "Enter", "b", "3")
    expect(visitor("#stage .box")).to_have_count(len(found) - 1)
    assert {"x 1", "cup 1"} <= set(visitor.counts())
    visitor.keys("c")
    expect(visitor("#position")).to_have_text("2 of 2")
    expect(visitor("#strip .checked")).to_have_count(1)

    visitor.keys("d", *["ArrowLeft"] * 10, *["Shift+ArrowDown"] * 10)
    np.testing.assert_allclose(visitor.drawn(".draft", COFFEE), [[180, 140, 360, 290]], atol=1)
    visitor.keys("2")
    assert "nose 1" in visitor.counts()
    visitor.keys("Control+z", "Control+z")
    expect(visitor("#photo-name")).to_have_text("cat.jpg")
    expect(visitor("#strip .checked")).to_have_count(0)
    tab_to(visitor("#why-stage"))
    visitor.keys("Enter")
    expect(visitor("#spot")).to_contain_text("This spot looks like")


@pytest.mark.parametrize("options", [{}, PHONE], ids=["laptop", "phone"])
def test_the_photo_the_counts_and_the_slider_are_in_view_together(visit, options):
    visitor = visit(**options)
    visitor.open(photo("astronaut"), photo("cat"))
    visitor.find("find the face and the helmet and the flag")
    visitor.click(BOXES["astronaut"]["face"][0], (512, 512))
    for part in ("#words", "#stage img", "#box-name", "#sentence", "#counts", "#sure"):
        visitor.sees(part)
    assert visitor.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_finger_draws_and_two_zoom(visit):
    visitor = visit(**PHONE)
    visitor.open(photo("coffee"))
    touch = visitor.page.context.new_cdp_session(visitor.page)

    def gesture(*steps):
        points = [[{"x": x, "y": y} for x, y in visitor.on_screen(step, COFFEE)] for step in steps]
        for kind, fingers in zip(["touchStart", "touchMove", "touchMove", "touchEnd"], [*points, []], strict=True):
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        visitor.wait()

    gesture((60, 40), (120, 80), (180, 120))
    np.testing.assert_allclose(visitor.drawn(".draft", COFFEE), [[60, 40, 180, 120]], atol=3)
    visitor.button("Add").tap()
    visitor.wait()
    width = visitor("#stage img").bounding_box()["width"]
    gesture((250, 200, 350, 200), (220, 200, 380, 200), (200, 200, 400, 200))
    assert visitor("#stage img").bounding_box()["width"] == pytest.approx(2 * width, rel=0.05)
    assert visitor.counts() == ["my thing 1"]
