"""Teaching from captions and from corrections, and the words that add up."""

import shutil
import threading
import time
import zipfile

import pytest
from known import STORED, TOYS, overlap, photo
from PIL import Image, ImageOps
from playwright.sync_api import expect

from bind.files import ASSETS
from bind.tuning import lesson

SIZE = 560, 420


def words(visitor):
    return visitor("#pair-rows input").evaluate_all("all => all.map((each) => each.value)")


def finds(visitor, word):
    return overlap(TOYS[word], visitor.drawn("#stage .box", SIZE)).max(initial=0) > 0.4


def test_from_the_example_set_to_boxes_for_this_visitor_only(visit, detector):
    visitor = visit()
    visitor.tab("Teach")
    visitor.press("Load an example set")
    expect(visitor("#paired")).to_have_text("12 of 12 photos have words to teach.")
    visitor.button("Teach these words").click()
    expect(visitor("#tasks")).to_contain_text("seconds left")
    visitor.sees("#tasks button")
    expect(visitor("#verdict")).to_be_visible(timeout=180_000)
    expect(visitor("#loss polyline").first).to_be_attached()
    assert sorted(visitor("#matches h3").all_text_contents()) == ["klank", "pip"]
    assert visitor("#comparisons figure:nth-child(2) .box").count() >= 2

    visitor.press("Try them in Find")
    assert finds(visitor, "pip")
    other = visit()
    other.open(photo("toys"))
    other.find("pip, klank")
    assert not finds(other, "pip")
    visitor.press("Switch off pip")
    assert (finds(visitor, "pip"), finds(visitor, "klank")) == (False, True)

    visitor.reload()
    visitor.tab("Teach")
    saved = visitor.download(visitor.button("Download them"))
    assert sorted(detector.with_tuning(saved).tuning.words) == ["klank", "pip"]
    other("#tuning-files").set_input_files(saved)
    other.wait()
    assert finds(other, "pip")
    other("#tuning-files").set_input_files(STORED / "0.3.0.tuning.safetensors")
    expect(other("#choice-question")).to_contain_text("“pip”")
    other.press("Keep the earlier")
    other.tab("Teach")
    assert other.download(other.button("Download them")).read_bytes() == saved.read_bytes()


@pytest.fixture
def toy_photos(tmp_path):
    """The toys' photo, mirrored and cut in several ways -> each one's path and size, and where Pip is."""
    photos = []
    for number, (left, top) in enumerate([(0, 0), (90, 0), (0, 120), (60, 60)]):
        image = Image.open(photo("toys")).crop((left, top, *SIZE))
        x1, y1, x2, y2 = (value - start for value, start in zip(TOYS["pip"], (left, top) * 2, strict=True))
        if number % 2:
            image, x1, x2 = ImageOps.mirror(image), image.width - x2, image.width - x1
        image.save(path := tmp_path / f"{number}.jpg", quality=95)
        photos.append((path, image.size, (x1, y1, x2, y2)))
    return photos


def test_corrections_teach_the_other_photos_and_the_word_joins_the_earlier_ones(visitor, toy_photos):
    visitor("#tuning-files").set_input_files(STORED / "0.3.0.tuning.safetensors")
    visitor.wait()
    visitor.open(*(path for path, _, _ in toy_photos))
    visitor.find('"zorp"')
    for _, size, xyxy in toy_photos[:-1]:
        while visitor("#stage .box").count():
            visitor("#stage").focus()
            visitor.keys("b", "Delete")
        visitor.draw(xyxy, size, "zorp")
        visitor.press("Looks right")
    _, size, xyxy = toy_photos[-1]
    assert overlap(xyxy, visitor.drawn("#stage .box", size)).max(initial=0) < 0.5
    visitor.calls.clear()
    visitor.press("Learn from my corrections")
    assert overlap(xyxy, visitor.drawn("#stage .box", size)).max(initial=0) > 0.6
    assert visitor.calls.count("page_search") == 1
    visitor.sees("#notice")
    visitor.press("See more")
    assert {"pip", "zorp"} <= set(visitor("#taught bdi").all_text_contents())


def test_stop_keeps_the_last_round_and_a_swap_pins_the_matches(visitor, monkeypatch, toy_photos):
    syllabi, ended, run = [], threading.Event(), lesson.Lesson.__iter__

    def endless(self):
        """Holds the real lesson after its first round, for as long as anybody listens."""
        syllabi.append(self.syllabus)
        try:
            for update in run(self):
                if update.doing.startswith("Learning"):
                    learning = update.doing
                while update.outcome:  # a round is too short for its words to be seen for sure, so they stay
                    yield update._replace(doing=learning)
                    time.sleep(0.1)
                yield update
        finally:
            ended.set()

    monkeypatch.setattr(lesson.Lesson, "__iter__", endless)
    visitor.tab("Teach")
    visitor("#pair-files").set_input_files([photo("toys"), *(path for path, _, _ in toy_photos)])
    visitor.wait()
    for field in visitor("#pair-rows input").all():
        field.fill("pip, klank")
    visitor.button("Teach these words").click()
    expect(visitor("#matches .box").first).to_be_visible()
    visitor.press("Stop")
    expect(visitor("#verdict")).to_contain_text("Stopped. It keeps what it learned from")
    expect(visitor("#taught li")).to_have_count(2)
    assert ended.wait(30)

    match = visitor("#matches figure").filter(has=visitor.button("No, this is klank")).first
    shown = match.locator(".box").evaluate("({ style }) => [style.left, style.top].map(parseFloat)")
    match.get_by_role("button").click()
    expect(visitor("#tasks")).to_contain_text("Learning")
    [pinned] = (sample for sample in syllabi[1].training if sample.boxes)
    [box] = (box for box in pinned.boxes if box.label == "klank")
    size = next(size for path, size, _ in [*toy_photos, (photo("toys"), SIZE, None)] if path.name == pinned.name)
    assert [100 * value / length for value, length in zip(box.xyxy, size, strict=False)] == pytest.approx(
        shown, abs=0.1
    )


def test_the_table_keeps_what_was_typed_through_a_corrected_zip_and_a_reload(visitor, tmp_path, uploads):
    def pack(caption):
        with zipfile.ZipFile(tmp_path / "pets.zip", "w") as archive:
            archive.write(photo("cat"), "Zoë's cat.JPG")
            archive.write(photo("coffee"), "cup.jpg")
            archive.writestr("broken.jpg", "no picture")
            archive.writestr("list.csv", f"Image;Caption\nzoë's cat.jpg;{caption}\ngone.jpg;<b>x</b>\n")
        visitor("#pair-files").set_input_files(tmp_path / "pets.zip")
        visitor.wait()

    visitor.tab("Teach")
    pack("Mmii on the table")
    expect(visitor("#pair-rows .fault")).to_contain_text("broken.jpg")
    visitor.page.get_by_label("Caption of").last.fill("my <i>mug</i> on a table")
    visitor.page.get_by_label("Words of").last.fill("<i>Tasse</i>")
    visitor.wait()
    for folder in filter(lambda path: path.is_dir(), uploads.iterdir()):  # the server forgets everything
        shutil.rmtree(folder)
    pack("Mimi on the sofa")
    visitor.press("Remove all")
    visitor("#notice").get_by_role("button", name="Undo").click()
    visitor.reload()
    expect(visitor("#paired")).to_contain_text("2 of 3 photos")
    assert words(visitor) == ["mimi, sofa", "<i>Tasse</i>"]
    expect(visitor("#pair-rows img[src]")).to_have_count(2)
    expect(visitor("#left-out")).to_contain_text("names photos that are not here: gone.jpg.")
    visitor.press("Teach these words")
    expect(visitor("#notice")).to_contain_text("at least 5 different photos")
    visitor.sees("#notice")


def test_a_damaged_tuning_is_refused_by_name(visitor, tmp_path):
    (tmp_path / "rex.safetensors").write_bytes((ASSETS / "cat.jpg").read_bytes())
    visitor("#tuning-files").set_input_files(tmp_path / "rex.safetensors")
    expect(visitor("#notice")).to_have_text("rex.safetensors is damaged, or is not a BIND tuning file.")
    visitor.tab("Teach")
    expect(visitor("#taught li")).to_have_count(0)
