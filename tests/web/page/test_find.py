import base64
import json
import shutil
import zipfile

import numpy as np
import pytest
from known import BOXES, cups, overlap, photo
from PIL import Image
from playwright.sync_api import expect

COFFEE, CAT = (600, 400), (451, 300)
CUP = BOXES["coffee"]["cup"][0]


def test_upload_type_and_see_boxes_beside_the_mask(visitor):
    visitor.open(photo("coffee"))
    visitor.find("cup，Spoon; cup")
    assert visitor.counts() == ["cup 1", "Spoon 1"]
    assert overlap(CUP, visitor.drawn("#stage .box", COFFEE)).max() > 0.7
    expect(visitor("#why-stage canvas")).to_be_visible()
    assert visitor("#why-stage").bounding_box()["x"] > visitor("#stage").bounding_box()["x"]


def test_an_example_shows_its_result_in_one_click(visitor):
    visitor("#samples button").nth(2).click()
    expect(visitor("#counts")).to_contain_text("eye 2")


def test_paste_and_camera(visitor):
    paste = """(data) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "image.png"));
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }"""
    visitor("#words").fill("nose")
    visitor.page.evaluate(paste, base64.b64encode(photo("cat").read_bytes()).decode())
    expect(visitor("#counts")).to_have_text("nose 1")
    visitor.press("Camera")
    visitor.press("Take the photo")
    expect(visitor("#counts")).to_have_text("nose 0")


@pytest.mark.parametrize(("size", "orientation"), [((900, 400), 1), ((400, 900), 1), ((600, 400), 6)])
def test_all_that_is_drawn_sits_on_the_models_own_values(visitor, detector, tmp_path, size, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    sheet, _ = cups(size, [(20, 30), (size[0] - 280, size[1] - 270)], 260)
    sheet.rotate(90 * (orientation == 6), expand=True).save(tmp_path / "photo.jpg", exif=exif)
    [finding] = detector.explain(tmp_path / "photo.jpg", "cup")
    visitor.open(tmp_path / "photo.jpg")
    visitor.find("cup")

    def same(selector, expected, frame="#why-stage", tolerance=4):
        drawn = visitor.drawn(selector, size, frame)
        assert len(drawn) == len(expected) > 0
        assert np.abs(drawn[:, None] - np.asarray(expected)).max(-1).min(0).max() < tolerance

    same("#stage .box", finding.xyxy[finding.confidence >= detector.threshold], "#stage", 1)
    same("#why-stage canvas", [(0, 0, *size)], tolerance=1)
    [trace] = finding.traces
    grid = len(trace.similarity)
    corners = np.stack([trace.patch % grid, trace.patch // grid], 1)
    same("#why-stage .anchor", np.hstack([corners, corners + 1]) / grid * (size * 2))
    expect(visitor("#effort")).to_contain_text(f"It tried {len(corners)} starting")
    for layer in (0, 3, 6):
        visitor("#layer").fill(str(layer))
        same("#why-stage .became", trace.steps[layer].numpy() * (size * 2))
    read = "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"
    tinted = np.reshape(visitor("#why-stage canvas").evaluate(read), (grid, grid, 4))[..., :3].any(-1)
    assert (tinted == (trace.positional_filter > 0).numpy()).all()
    visitor.press("How well each spot matches")
    expect(visitor("#legend-similarity")).to_be_visible()
    brightness = np.reshape(visitor("#why-stage canvas").evaluate(read), (-1, 4))[:, :3].sum(1)
    assert np.corrcoef(brightness, trace.similarity.sigmoid().flatten())[0, 1] > 0.95


def test_the_slider_calls_nothing_and_new_words_encode_nothing(visitor, monkeypatch):
    visitor.open(photo("cat"))
    visitor.find("eye")
    monkeypatch.setattr("bind.inference.encoding.SceneEncoder.embed", None)
    visitor.find("eye, nose")
    assert visitor.counts() == ["eye 2", "nose 1"]
    visitor.calls.clear()
    visitor("#find .sure").fill("0.98")
    assert visitor.counts() == ["eye 0", "nose 0"]
    assert visitor.calls == []

    expect(visitor("#misses")).to_contain_text("Found no “eye” or “nose”. The nearest miss is")
    expect(visitor("#stage .box")).to_have_count(0)
    visitor.press("Show it")
    expect(visitor("#stage .near")).to_contain_text("not sure")


def test_hovering_hiding_and_sharing_a_box(visitor):
    visitor.open(photo("coffee"))
    visitor.find("coffee cup, cup, spoon")
    assert visitor.counts() == ["coffee cup 1", "cup 1", "spoon 1"]
    expect(visitor("#stage .box")).to_have_count(2)
    shared = visitor("#stage .box").filter(has_text="coffee cup")
    first, second = (int(text.split()[-1][:-1]) for text in shared.locator("span").all_text_contents())
    assert first >= second
    shared.hover(position={"x": 20, "y": 60})
    expect(visitor("#results .lit")).to_have_count(2)
    visitor("#results li").filter(has=visitor.button("Delete: spoon")).hover()
    expect(visitor("#stage .lit")).to_contain_text("spoon")
    visitor.press("spoon 1")
    expect(visitor("#stage .box")).to_have_count(1)


def test_more_like_this_then_not_this(visitor):
    visitor.open(photo("cat"))
    visitor.drag(BOXES["cat"]["eye"][0], CAT)
    visitor("#draft-name").fill("peeper")
    visitor.press("Find more like this")
    visitor.find("nose")
    assert visitor.counts() == ["nose 1", "peeper 2"]
    visitor.button("Not this: peeper").last.click()
    expect(visitor("#counts")).to_contain_text("peeper 1")
    visitor.press("Remove the example: not peeper")
    assert visitor.counts() == ["nose 1", "peeper 2"]


def test_uploaded_examples_under_one_name_are_pooled(visitor, tmp_path):
    sheet, boxes = cups((800, 600), [(40, 60), (450, 280)], 280)
    sheet.save(tmp_path / "sheet.png")
    Image.open(photo("coffee")).crop(CUP).save(tmp_path / "tight.heic")
    visitor.open(tmp_path / "sheet.png")
    visitor("#example-files").set_input_files([photo("coffee"), tmp_path / "tight.heic"])
    visitor("#example-name").fill("mine")
    visitor.drag(CUP, COFFEE, "#example-stage")
    visitor.press("Use this example")
    expect(visitor("#example-name")).to_have_value("mine")
    visitor.press("Use this example")
    expect(visitor("#examples li")).to_have_count(2)
    expect(visitor("#counts")).to_have_text("mine 2")
    assert (overlap(boxes, visitor.drawn("#stage .box", (800, 600))).max(1) > 0.5).all()


def test_what_is_here_and_what_a_spot_looks_like(visitor):
    visitor.open(photo("coffee"))
    visitor.press("What is here?")
    visitor.press("spoon")
    assert visitor.counts() == ["spoon 1"]
    frame = visitor("#why-stage").bounding_box()
    visitor("#why-stage").click(position={"x": frame["width"] * 0.6, "y": frame["height"] * 0.72})
    expect(visitor("#spot")).to_contain_text("This spot looks like: ")
    assert "spoon" in visitor("#spot").text_content().split("Your search")[0]


def test_look_closer_shows_progress_and_boxes_each_thing_once(visitor, tmp_path):
    sheet, boxes = cups((1600, 1200), [(x, y) for x in (100, 750, 1400) for y in (100, 560, 1000)], 90)
    sheet.save(tmp_path / "sheet.png")
    visitor.open(tmp_path / "sheet.png")
    visitor("#words").fill("cup")
    visitor.button("Look closer").click()
    expect(visitor("#status")).to_contain_text(" of 7")
    visitor.wait()
    assert (overlap(boxes, visitor.drawn("#stage .box", (1600, 1200))) > 0.4).sum(1).tolist() == [1] * 9
    expect(visitor("#why-window option")).to_have_count(7)
    expect(visitor("#stage .tags").first).to_be_hidden()  # labels would cover such small things
    width = visitor("#stage").bounding_box()["width"]
    visitor.press("Enlarge")
    assert visitor("#stage").bounding_box()["width"] > 1.5 * width


def test_edits_reach_the_counts_and_every_download(visitor):
    label = "=<img src=x onerror=alert(1)>猫"
    visitor.open(photo("cat"))
    visitor.find("eye, nose")
    visitor.press("Delete: eye")
    name = visitor("#results li").filter(has=visitor.button("Delete: nose")).get_by_label("Name")
    name.fill(label)
    name.press("Enter")
    visitor.drag((10, 10, 60, 50), CAT)
    visitor("#draft-name").fill("fur")
    visitor.press("Add as a box")
    visitor.press("Resize: fur")
    visitor.drag((60, 50, 110, 70), CAT)
    visitor.find("eye, nose, giraffe")  # asking again loses no edit
    assert sorted(visitor.counts()) == sorted(["eye 1", "nose 0", "giraffe 0", f"{label} 1", "fur 1"])
    expect(visitor("#stage img")).to_have_count(1)

    boxes = {box["label"]: box["box"] for box in json.loads(visitor.download("JSON").read_text())["detections"]}
    assert boxes.keys() == {"eye", label, "fur"}
    assert boxes["fur"] == pytest.approx([10, 10, 110, 70], abs=1)
    assert f",'{label}," in visitor.download("CSV").read_text(encoding="utf-8-sig")
    assert Image.open(visitor.download("Picture")).size == CAT
    assert len(zipfile.ZipFile(visitor.download("Crops")).namelist()) == 3
    for _ in range(4):
        visitor.press("Undo my last change")
    assert visitor.counts() == ["eye 2", "nose 1", "giraffe 0"]


def test_many_photos_to_a_zip(visitor, tmp_path):
    (tmp_path / "bröken one.jpg").write_text("oops")
    visitor.page.get_by_role("tab", name="Many photos").click()
    visitor("#many-files").set_input_files([photo("coffee"), tmp_path / "bröken one.jpg", photo("cat")])
    visitor.find("spoon, eye")
    expect(visitor("#table")).to_contain_text("Cannot read bröken one.jpg")
    visitor.press("coffee.jpg")
    visitor.press("Next photo")
    visitor.press("Delete: eye")
    visitor.page.get_by_role("tab", name="Many photos").click()
    with zipfile.ZipFile(visitor.download("Download the zip")) as archive:
        counts = archive.read("counts.csv").decode("utf-8-sig").split()
        assert counts == ["photo,spoon,eye", "coffee.jpg,1,0", "cat.jpg,0,1"]
        assert len(json.loads(archive.read("annotations.json"))["annotations"]) == 2
        assert "bröken one.jpg" in archive.read("skipped.txt").decode()


def test_bad_input_gets_a_sentence_and_loses_nothing(visitor, tmp_path):
    visitor.open(photo("cat"))
    visitor.find("")
    expect(visitor("#error")).to_contain_text("Say what to look for")
    visitor.find("nose")
    visitor.find("word " * 80)
    expect(visitor("#error")).to_contain_text("too long")
    (tmp_path / "notes.jpg").write_text("text")
    visitor.open(tmp_path / "notes.jpg")
    expect(visitor("#error")).to_contain_text("Cannot read notes.jpg")
    assert visitor.counts() == ["nose 1"]


def test_a_photo_that_the_server_dropped_is_sent_again(visitor, uploads):
    visitor.open(photo("cat"))
    for folder in uploads.iterdir():
        shutil.rmtree(folder)
    visitor.find("nose")
    assert visitor.counts() == ["nose 1"]


def test_by_keyboard_alone(visitor):
    keyboard = visitor.page.keyboard

    def tab_to(target):
        for _ in range(60):
            keyboard.press("Tab")
            if target.evaluate("(element) => element.matches(':focus')"):
                return
        pytest.fail("Tab never reached it")

    tab_to(visitor("#samples button").first)
    keyboard.press("Enter")
    expect(visitor("#counts")).to_contain_text("cup 1")
    tab_to(visitor.button("Draw a box"))
    for key in ["Enter", *["ArrowLeft"] * 5, *["Shift+ArrowDown"] * 10]:
        keyboard.press(key)
    np.testing.assert_allclose(visitor.drawn(".draft", COFFEE), [[180, 140, 360, 300]], atol=1)
    tab_to(visitor.button("Add as a box"))
    keyboard.press("Enter")
    expect(visitor("#counts")).to_contain_text("cup 2")
    tab_to(visitor("#why-stage"))
    keyboard.press("Enter")
    expect(visitor("#spot")).to_contain_text("This spot looks like")


def test_on_a_phone_with_touch(visit):
    visitor = visit(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True, color_scheme="dark")
    visitor("#samples button").first.tap()
    expect(visitor("#counts")).to_contain_text("cup 1")
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 390
    visitor.button("Draw a box").tap()
    frame, touch = visitor("#stage").bounding_box(), visitor.page.context.new_cdp_session(visitor.page)
    for kind, shares in (("touchStart", [0.1]), ("touchMove", [0.2]), ("touchMove", [0.3]), ("touchEnd", [])):
        points = [{"x": frame["x"] + s * frame["width"], "y": frame["y"] + s * frame["height"]} for s in shares]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    visitor.wait()
    np.testing.assert_allclose(visitor.drawn(".draft", COFFEE), [[60, 40, 180, 120]], atol=3)
