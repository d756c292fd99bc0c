"""Asking, by words and by examples, and seeing why."""

import base64
import re
import shutil
import threading

import numpy as np
import pytest
from known import BOXES, cups, overlap, photo
from PIL import Image
from playwright.sync_api import expect

from bind import Detector, Example
from bind.inference.language.resolution import resolve

COFFEE, CAT = (600, 400), (451, 300)
CUP, EYES = BOXES["coffee"]["cup"][0], BOXES["cat"]["eye"]
READ_PIXELS = "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"


def test_the_page_shows_the_librarys_answer_beside_the_mask(visitor, detector, scenes, counts_in):
    visitor.open(photo("coffee"))
    visitor.find("coffee cup，cup. Spoon; cup")
    *_, result = resolve(detector, scenes["coffee"], "coffee cup, cup, Spoon")
    found = result.detections(detector.threshold)
    assert visitor.counts() == counts_in("coffee", ["coffee cup", "cup", "Spoon"])
    np.testing.assert_allclose(visitor.drawn("#stage .box", COFFEE), found.xyxy, atol=1)
    expect(visitor("#sentence")).to_have_text(result.sentence(detector.threshold))
    assert visitor("#why-stage").bounding_box()["x"] > visitor("#stage").bounding_box()["x"]

    row = overlap(CUP, found.xyxy).argmax()
    [other] = found.data["also"][row]
    visitor.click((200, 30, 220, 60), COFFEE)
    expect(visitor("#box-name")).to_have_value(found.data["class_name"][row])
    visitor("#box-facts").get_by_role("button", name=other, exact=True).click()
    expect(visitor("#box-name")).to_have_value(other)


def test_paste_and_camera_search_for_what_was_typed_before(visitor, counts_in):
    paste = """(data) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "image.png"));
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }"""
    visitor("#words").fill("nose")
    visitor.page.evaluate(paste, base64.b64encode(photo("cat").read_bytes()).decode())
    expect(visitor("#counts button")).to_have_text(counts_in("cat", ["nose"]))
    visitor.press("Camera")
    visitor.press("Take the photo")
    expect(visitor("#photo-name")).to_have_text("camera.jpg")
    expect(visitor("#counts")).to_have_text("nose 0")


@pytest.mark.parametrize(("size", "orientation", "closer"), [((900, 400), 1, None), ((600, 800), 6, True)])
def test_all_that_is_drawn_sits_on_the_models_own_values(visitor, detector, tmp_path, size, orientation, closer):
    exif = Image.Exif()
    exif[0x0112] = orientation
    sheet, _ = cups(size, [(20, 30), (size[0] - 280, size[1] - 270)], 260)
    sheet.rotate(90 * (orientation == 6), expand=True).save(tmp_path / "photo.jpg", exif=exif)
    *_, result = resolve(detector, tmp_path / "photo.jpg", "cup", closer=closer)
    [finding], rows = result.findings, result.shown(detector.threshold)
    visitor.open(tmp_path / "photo.jpg")
    visitor.find("cup")
    if closer:
        visitor.press("Look closer")
    visitor.press("Enlarge")

    def same(selector, expected):
        drawn, expected = visitor.drawn(selector, size, "#why-stage"), np.reshape(expected, (-1, 4)) * (size * 2)
        assert len(drawn) == len(expected)
        assert np.abs(drawn[:, None] - expected).max(-1, initial=0).min(0, initial=9).max(initial=0) < 5

    def in_photo(xyxy, window):
        origin, end = np.reshape(finding.windows[window], (2, 2))
        return np.reshape(xyxy, (2, 2)) * (end - origin) + origin

    def anchor_of(window, anchor):
        grid = len(finding.traces[window].similarity)
        row, column = divmod(int(finding.traces[window].patch[anchor]), grid)
        return in_photo(np.array([column, row, column + 1, row + 1]) / grid, window)

    assert rows
    assert not closer or len(finding.windows) > 1
    origins = [finding.origin[row.row] for row in rows]
    same("#maps canvas", finding.windows)
    same("#why-stage .zoom", finding.windows[1:])
    same("#why-stage .crop", list({*finding.crops, *result.crops}))
    same("#why-stage .anchor", [anchor_of(*origin) for origin in origins])
    same("#why-stage .became", np.array([row.xyxy for row in rows]) / (size * 2))
    for layer in (0, 3):
        visitor("#layer").fill(str(layer))
        same("#why-stage .became", [in_photo(finding.traces[w].steps[layer, a].numpy(), w) for w, a in origins])
    whole, trace = visitor("#maps canvas").first, finding.traces[0]
    tinted = np.reshape(whole.evaluate(READ_PIXELS), (*trace.similarity.shape, 4))[..., 3] > 0
    assert (tinted == (trace.positional_filter > 0).numpy()).all()
    visitor("#why-mode").select_option("similarity")
    brightness = np.reshape(whole.evaluate(READ_PIXELS), (-1, 4))[:, :3].sum(1)
    assert np.corrcoef(brightness, trace.similarity.sigmoid().flatten())[0, 1] > 0.95
    visitor.button("Watch the boxes settle").click()
    expect(visitor("#layer + output")).to_contain_text("step")
    expect(visitor("#layer + output")).to_have_text("final boxes")


def test_first_boxes_show_while_it_looks_closer_and_a_new_word_ends_that(visitor, counts_in, monkeypatch):
    answers, dropped = Detector.answers, threading.Event()

    def endless_for_eyes(self, scene, queries, **options):
        if list(queries) != ["eye"]:
            yield from answers(self, scene, queries, **options)
            return
        first = next(answers(self, scene, queries, **options))
        try:
            while not dropped.wait(0.05):
                yield type(first)(first.findings, first.objects, False, 0.5)
        finally:
            dropped.set()

    visitor.open(photo("cat"))
    expected = counts_in("cat", ["nose"])
    monkeypatch.setattr(Detector, "answers", endless_for_eyes)
    visitor("#words").fill("eye")
    visitor("#words").press("Enter")
    expect(visitor("#stage .box").first).to_be_visible()
    expect(visitor("#status")).to_contain_text("Looking closer")
    visitor.find("nose")
    assert dropped.wait(30)
    assert visitor.counts() == expected


def test_the_slider_calls_nothing_and_a_miss_can_be_shown(visitor):
    visitor("#samples button").nth(2).click()
    visitor.wait()
    visitor.calls.clear()
    visitor("#sure").fill("0.98")
    expect(visitor("#sentence")).to_have_text("No cats, eyes or noses found.")
    expect(visitor("#stage .box")).to_have_count(0)
    visitor.press("Show it")
    expect(visitor("#stage .labels")).to_contain_text("not sure")
    assert visitor.calls == []


def test_a_sentence_is_shown_as_chips_that_can_be_changed(visitor):
    visitor.button("the eye on the left").click()
    visitor.wait()
    assert overlap(EYES, visitor.drawn("#stage .box", CAT)).argmax(0).tolist() == [0]
    visitor.page.get_by_label("The place").select_option(label="rightmost")
    visitor.wait()
    assert overlap(EYES, visitor.drawn("#stage .box", CAT)).argmax(0).tolist() == [1]
    expect(visitor("#words")).to_have_value("rightmost eye")

    visitor.find("Is there a cat with a nose?")
    assert overlap(BOXES["cat"]["nose"], visitor.drawn("#stage .second", CAT)).max() > 0.5
    visitor.page.get_by_label("The relation").select_option(label="without")
    expect(visitor("#sentence")).to_contain_text("None is without a nose.")
    visitor.page.get_by_label("The second thing").fill("hat")
    visitor.keys("Enter")
    expect(visitor("#sentence")).to_contain_text("1 has no hat.")

    visitor.find("dgo")
    visitor.press("dog?")
    expect(visitor("#words")).to_have_value("dog")


def test_more_like_this_then_not_this_then_undo(visitor):
    visitor.open(photo("cat"))
    visitor.drag(EYES[0], CAT)
    expect(visitor("#box-name")).to_have_value("my thing")
    visitor.page.keyboard.type("peeper")
    visitor.keys("Enter")
    [before] = visitor.counts()
    assert overlap(EYES, visitor.drawn("#stage .box", CAT)).max(1).min() > 0.5
    visitor.click(EYES[1], CAT)
    visitor.press("Not this")
    gone = int(before.split()[-1]) - int(visitor.counts()[0].split()[-1])
    expect(visitor("#notice")).to_contain_text("No other is like it" if gone == 1 else f"and {gone - 1} like it")
    expect(visitor("#examples")).to_contain_text("not this peeper")
    visitor.calls.clear()
    visitor("#notice").get_by_role("button", name="Undo").click()
    visitor.wait()
    assert (visitor.counts(), "page_search" in visitor.calls) == ([before], False)

    visitor.button("Example: cup, spoon, saucer").click()
    expect(visitor("#examples li")).to_have_count(0)


def test_examples_under_one_name_are_pooled_and_show_the_box_that_was_taken(visitor, detector, tmp_path):
    sheet, boxes = cups((800, 600), [(40, 60), (450, 280)], 280)
    sheet.save(tmp_path / "sheet.png")
    Image.open(photo("coffee")).crop(CUP).save(tmp_path / "tight.heic")
    visitor.open(tmp_path / "sheet.png")
    visitor.find("cups")
    visitor("#example-files").set_input_files([photo("coffee"), tmp_path / "tight.heic"])
    expect(visitor("#example-name")).to_be_focused()
    visitor("#example-name").fill("cup")
    visitor.press("Use this example")
    expect(visitor("#example-name")).to_have_value("cup")
    visitor.press("Use this example")
    expect(visitor("#examples li")).to_have_count(2)
    expect(visitor("#counts")).to_have_text(re.compile(r"^cups \d$"))
    assert (overlap(boxes, visitor.drawn("#stage .box", (800, 600))).max(1) > 0.5).all()

    [finding] = detector.explain(tmp_path / "sheet.png", ["cup", Example("cup", photo("coffee"))])
    visitor.button("cup").first.click()
    expect(visitor("#example-stage .box")).to_be_visible()
    np.testing.assert_allclose(visitor.drawn("#example-stage .box", COFFEE, "#example-stage"), finding.subjects, atol=2)


def test_what_is_here_and_what_a_spot_looks_like(visitor, detector, scenes):
    visitor.open(photo("coffee"))
    words = detector.suggest(scenes["coffee"])
    expect(visitor("#suggestions button")).to_have_text([*words, "Find them all"])
    visitor.press(words[0])
    expect(visitor("#words")).to_have_value(words[0])
    frame = visitor("#why-stage").bounding_box()
    visitor("#why-stage").click(position={"x": frame["width"] * 0.6, "y": frame["height"] * 0.71})
    [(best, _), *_] = detector.words_at(scenes["coffee"], 0.6, 0.71)
    expect(visitor("#spot")).to_contain_text(f"This spot looks like: {best}")


def test_a_refusal_or_a_failure_gets_a_sentence_and_keeps_the_last_boxes(visitor):
    visitor.open(photo("cat"))
    visitor.find("")
    expect(visitor("#notice")).to_contain_text("Say what to look for")
    visitor.find("nose")
    counts = visitor.counts()
    visitor.find("what does the sign say?")
    expect(visitor("#notice.error")).to_contain_text("read")
    assert visitor.counts() == counts

    visitor.page.route("**/call/page_search", lambda route: route.fulfill(status=507))
    visitor.find("eye")
    expect(visitor("#notice")).to_contain_text("disk is full")
    visitor.sees("#notice")
    expect(visitor("#sentence")).to_have_text("These boxes are from the last search.")
    assert overlap(BOXES["cat"]["nose"], visitor.drawn("#stage .stale", CAT)).max() > 0.5
    visitor.page.unroute("**/call/page_search")
    visitor.press("Try again")
    expect(visitor("#sentence")).to_contain_text("eye")


def test_a_photo_that_the_server_dropped_is_sent_again(visitor, uploads, counts_in):
    visitor.open(photo("cat"))
    for folder in filter(lambda path: path.is_dir(), uploads.iterdir()):
        shutil.rmtree(folder)
    visitor.find("nose")
    assert visitor.counts() == counts_in("cat", ["nose"])
