"""Whole journeys with changes of mind in them. Nothing of the visitor's may be lost on the way."""

import json
import shutil
import zipfile

import numpy as np
from known import BOXES, photo
from PIL import Image
from playwright.sync_api import expect
from visitor import Visitor

CAT = 451, 300
EYES = BOXES["cat"]["eye"]
STORED_KEYS = """async () => {
    const ended = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const database = await ended(indexedDB.open("bind"));
    const keys = await ended(database.transaction("files").objectStore("files").getAllKeys());
    database.close();
    return keys.length;
}"""


def warns_on_leaving(visitor):
    return not visitor.page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def test_corrections_outlive_another_word_a_sample_remove_all_back_and_reload(visitor):
    visitor.open(photo("cat"), photo("coffee"))
    visitor.find("eye")
    visitor.click(EYES[0], CAT)
    visitor.press("Delete")
    visitor.click(EYES[1], CAT)
    visitor.keys(*["Shift+ArrowRight"] * 12, "Escape")
    visitor.draw((10, 10, 60, 50), CAT, "eye")
    boxes = visitor.drawn("#stage .box", CAT)
    assert len(boxes) == 2

    visitor.find("cat eye")
    visitor.press("Call them “cat eye”")
    assert visitor.counts() == ["cat eye 2"]
    visitor.press("Looks right")
    visitor.press("Remove this photo")
    visitor.button("Example: rocket, tower").click()
    visitor.wait()
    visitor.press("Remove all")
    expect(visitor("#welcome")).to_be_visible()
    visitor.keys("Control+z", "Control+z", "Control+z", "Control+z", "Control+Shift+z")
    expect(visitor("#words")).to_have_value("cat eye")
    expect(visitor("#position")).to_have_text("2 of 2")
    visitor.tab("Teach")
    visitor.page.go_back()
    visitor.page.go_back()
    expect(visitor("#photo-name")).to_have_text("cat.jpg")

    assert not warns_on_leaving(visitor)
    visitor.calls.clear()
    visitor.reload()
    assert visitor.calls == ["page_about"]
    expect(visitor("#check")).to_have_text("Checked")
    expect(visitor("#maps canvas").first).to_be_visible()
    np.testing.assert_allclose(np.sort(visitor.drawn("#stage .box", CAT), 0), np.sort(boxes, 0), atol=1)
    with zipfile.ZipFile(visitor.save("coco")) as archive:
        labels = json.loads(archive.read("annotations.json"))
    [cat] = (image["id"] for image in labels["images"] if "cat" in image["file_name"])
    assert [category["name"] for category in labels["categories"]] == ["cat eye"]
    assert sum(box["image_id"] == cat for box in labels["annotations"]) == 2


def test_an_unreadable_and_a_vanished_file_block_no_other(visitor, tmp_path, counts_in):
    visitor.page.add_init_script("IDBFactory.prototype.open = () => { throw new DOMException('', 'SecurityError') }")
    visitor.reload()
    expect(visitor("#trouble")).to_contain_text("does not let the page keep your work")
    assert not warns_on_leaving(visitor)
    (tmp_path / "bröken.jpg").write_text("oops")
    (tmp_path / "notes.txt").write_text("text")
    gone = shutil.copy(photo("rocket"), tmp_path / "gone.jpg")
    visitor.page.evaluate("void (IntersectionObserver.prototype.observe = () => {})")  # so no thumbnail reads it yet
    visitor("#photo-files").set_input_files([tmp_path / "bröken.jpg", photo("cat"), gone, tmp_path / "notes.txt"])
    expect(visitor("#notice")).to_contain_text("not a photo: notes.txt")
    gone.unlink()
    visitor.find("nose")
    expect(visitor("#stage-message")).to_contain_text("Cannot read bröken.jpg")
    assert warns_on_leaving(visitor)
    with zipfile.ZipFile(visitor.save("yolo")) as archive:
        [count] = counts_in("cat", ["nose"])
        assert archive.read("counts.csv").decode("utf-8-sig").split()[1:] == [f"cat.jpg,cat.jpg,{count[-1]}"]
        skipped = archive.read("skipped.txt").decode()
    assert "Cannot read bröken.jpg" in skipped
    assert "gone.jpg: it has been moved or deleted" in skipped


def test_a_full_storage_is_said(visitor):
    visitor.page.evaluate(
        "void (IDBObjectStore.prototype.put = () => { throw new DOMException('', 'QuotaExceededError') })"
    )
    visitor.open(photo("cat"))
    expect(visitor("#trouble")).to_contain_text("storage is full")
    visitor.draw((10, 10, 60, 50), CAT, "fur")
    assert (visitor.counts(), warns_on_leaving(visitor)) == (["fur 1"], True)


def test_a_second_tab_takes_the_work_over_and_what_is_removed_or_forgotten_is_gone(visitor, url):
    visitor.open(photo("cat"), photo("coffee"))
    visitor.draw((10, 10, 60, 50), CAT, "fur")
    other = Visitor(visitor.page.context, url)
    assert other.counts() == ["fur 1"]
    other.press("Next photo")
    other.press("Remove this photo")
    visitor.page.bring_to_front()
    with visitor.page.expect_navigation():
        visitor.button("Use it here").click()
    visitor.wait()
    expect(visitor("#strip button")).to_have_count(1)
    assert visitor.page.evaluate(STORED_KEYS) == 1
    visitor.press("Forget it all")
    with visitor.page.expect_navigation():
        visitor("#choices").get_by_role("button", name="Forget it all").click()
    expect(visitor("#welcome")).to_be_visible()
    assert (visitor.page.evaluate(STORED_KEYS), other.errors) == (0, [])


def test_a_files_further_pages_are_named_as_left_out(visitor, tmp_path):
    Image.open(photo("cat")).save(tmp_path / "scan.tif", save_all=True, append_images=[Image.open(photo("coffee"))])
    visitor.open(tmp_path / "scan.tif")
    expect(visitor("#notice")).to_contain_text("Only the first page of scan.tif")
