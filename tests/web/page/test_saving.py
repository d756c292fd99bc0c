"""A download holds what is shown."""

import io
import itertools
import json
import zipfile

import numpy as np
import pytest
from known import BOXES, photo
from PIL import Image
from playwright.sync_api import expect

from bind.data.outline import Outline

COFFEE, CAT, ASTRONAUT = (600, 400), (451, 300), (512, 512)


def test_corrections_reach_every_download_and_names_stay_text(visitor):
    label = "=<img src=x onerror=alert(1)>猫"
    visitor.open(photo("cat"))
    visitor.find("eye, nose")
    visitor.click(BOXES["cat"]["nose"][0], CAT)
    visitor("#box-name").fill(label)
    visitor.draw((10, 10, 110, 70), CAT, "fur")
    visitor("#counts button").first.click()
    expect(visitor("#switches")).to_have_text("Hidden: eye")
    expect(visitor("#stage img")).to_have_count(1)

    boxes = {box["label"]: box for box in json.loads(visitor.save("json").read_text())["detections"]}
    assert boxes.keys() == {label, "fur"}
    assert (boxes["fur"]["box"], boxes["fur"]["confidence"]) == (pytest.approx([10, 10, 110, 70], abs=1), None)
    assert f",'{label}," in visitor.save("csv").read_text(encoding="utf-8-sig")
    assert Image.open(visitor.save("picture")).size == CAT
    assert len(zipfile.ZipFile(visitor.save("crops")).namelist()) == 2
    assert "page_outline" not in visitor.calls


def test_photos_that_were_not_searched_are_waited_for_or_named_and_sorting_keeps_the_originals(visitor):
    searches = itertools.count()

    def fail_after_the_first(route):
        route.fulfill(status=503) if next(searches) else route.continue_()

    visitor.open(photo("coffee"), photo("cat"))
    visitor.find("nose")
    visitor.page.route("**/call/page_search", fail_after_the_first)
    visitor.find("spoon")
    expect(visitor("#strip .pending")).to_have_count(1)
    visitor.page.unroute("**/call/page_search")
    visitor("#save-as").select_option("counts")
    visitor("#save").click()
    table = visitor.download(visitor.button("Save the other 1 now")).read_text(encoding="utf-8-sig")
    assert table.split() == ["photo,spoon", f"coffee.jpg,{visitor.counts()[0][-1]}"]
    expect(visitor("#notice")).to_contain_text("cat.jpg was not searched")
    visitor("#save").click()
    assert visitor.download(visitor.button("Search them first")).read_text().split()[-1] == "cat.jpg,0"

    assert visitor.save("originals").read_bytes() == photo("coffee").read_bytes()
    visitor("#filter").select_option(label="Without spoon (1)")
    assert visitor.download(visitor("#save")).read_bytes() == photo("cat").read_bytes()


def test_hiding_is_seen_before_it_is_saved_and_takes_a_drawn_box(visitor):
    def is_black(image, xyxy):
        return np.asarray(image.resize(ASTRONAUT).convert("L").crop(xyxy)).max() < 30

    face, badge = (190, 90, 260, 170), (130, 330, 210, 410)
    visitor.open(photo("astronaut"))
    visitor("#save-as").select_option("cover")
    visitor.press("Hide faces and number plates")
    visitor.draw(badge, ASTRONAUT, "badge")
    visitor.page.mouse.move(0, 0)
    seen, saved = (
        Image.open(io.BytesIO(visitor("#stage img").screenshot())),
        Image.open(visitor.download(visitor("#save"))),
    )
    assert is_black(saved, face)
    assert is_black(saved, badge)
    assert is_black(seen, (150, 350, 190, 390))
    assert not is_black(saved, (380, 20, 480, 200))


def test_an_outline_follows_its_box_and_a_click_and_is_cut_out(visitor):
    def area_of(saved):
        [box] = json.loads(saved.read_text())["detections"]
        return Outline.of(box["outline"]).area

    visitor.open(photo("coffee"))
    visitor.draw((75, 17, 480, 390), COFFEE, "crockery")
    visitor("#outlines").check()
    visitor.wait()
    whole = visitor.drawn("#stage .frame path", COFFEE)
    visitor.click((100, 100, 120, 120), COFFEE)
    visitor.drag((75, 17, 170, 17), COFFEE)
    visitor.drag((480, 390, 412, 305), COFFEE)
    visitor.wait()
    cup = visitor.drawn("#stage .frame path", COFFEE)
    assert np.abs(cup - BOXES["coffee"]["cup"]).max() < 15 < np.abs(whole - cup).max()
    before = area_of(visitor.save("json"))
    visitor.click((280, 130, 300, 150), COFFEE)  # the coffee in it
    assert area_of(visitor.save("json")) < 0.95 * before
    alpha = np.asarray(Image.open(visitor.save("foreground")))[..., 3]
    assert (alpha.shape[::-1], alpha[140, 290], alpha[30, 290], alpha[380, 20]) == (COFFEE, 0, 255, 0)
