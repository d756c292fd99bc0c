import shutil
import threading
import time

import pytest
from known import TOYS, overlap, photo
from playwright.sync_api import expect

from bind.files import ASSETS
from bind.tuning import lesson

SIZE = (560, 420)


def open_teach(visitor):
    visitor("#tab-teach").click()
    return visitor


def words(visitor):
    return visitor("#pair-rows input").evaluate_all("all => all.map((each) => each.value)")


def test_from_the_example_set_to_boxes_for_this_visitor_only(visit, detector):
    visitor = open_teach(visit())
    visitor.press("Load an example set")
    expect(visitor("#paired")).to_have_text("12 of 12 photos have words to teach.")
    visitor.press("Teach these words")
    expect(visitor("#lesson-status")).to_contain_text("seconds left")
    expect(visitor("#loss polyline").first).to_be_attached()
    expect(visitor("#verdict")).to_contain_text("It helped", timeout=180_000)
    assert visitor("#matches h3").all_text_contents() == ["pip", "klank"]
    assert visitor("#comparisons figure:nth-child(1) .box").count() == 0
    assert visitor("#comparisons figure:nth-child(2) .box").count() >= 2

    visitor.press("Try them in Find")
    expect(visitor("#counts button")).to_have_text(["pip 1", "klank 1"])
    assert overlap(TOYS["pip"], visitor.drawn("#stage .box", SIZE)).max() > 0.6
    other = visit()
    other.open(photo("toys"))
    other.find("pip, klank")
    assert other.counts() == ["pip 0", "klank 0"]
    visitor.press("Switch off")
    assert visitor.counts() == ["pip 0", "klank 0"]

    saved = visitor.download("Download them")
    assert detector.with_tuning(saved).tuning.words == ("pip", "klank")
    other("#tuning-file").set_input_files(saved)
    expect(other("#counts button")).to_have_text(["pip 1", "klank 1"])


def test_stop_keeps_the_last_round_and_ends_the_servers_work(visitor, monkeypatch):
    looked, ended = [], threading.Event()
    run = lesson.Lesson.__iter__

    def endless(self):
        """Holds the real lesson after its first round, for as long as anybody listens."""
        try:
            for update in run(self):
                while update.outcome:
                    looked.append(update.outcome.photos)
                    yield update
                    time.sleep(0.1)
                yield update
        finally:
            ended.set()

    monkeypatch.setattr(lesson.Lesson, "__iter__", endless)
    open_teach(visitor).press("Load an example set")
    visitor.press("Teach these words")
    expect(visitor("#matches .box").first).to_be_visible()
    visitor.press("Stop")
    expect(visitor("#lesson-status")).to_have_text(f"Stopped. It keeps what it learned from {looked[0]} photos.")
    expect(visitor("#tuning")).to_contain_text("It knows your words")
    assert ended.wait(30)


@pytest.fixture
def folder(tmp_path):
    shutil.copy(photo("cat"), tmp_path / "Zoë's cat.JPG")
    shutil.copy(photo("coffee"), tmp_path / "cup.jpg")
    (tmp_path / "broken.jpg").write_text("no picture")
    (tmp_path / "list.csv").write_text("Image;Caption\nzoë's cat.jpg;Mimi on the sofa\ngone.jpg;<b>x</b>\n")
    return tmp_path


def test_the_table_shows_what_was_paired_and_keeps_what_was_typed(visitor, folder, uploads):
    open_teach(visitor)("#pair-files").set_input_files([folder / n for n in ("Zoë's cat.JPG", "cup.jpg", "broken.jpg")])
    visitor.wait()
    expect(visitor("#pair-rows .fault")).to_contain_text("Cannot read broken.jpg")
    visitor.page.get_by_label("Caption of cup.jpg").fill("my <i>mug</i> on a table")
    visitor.page.get_by_label("Words of cup.jpg").fill("<i>Tasse</i>")
    for path in uploads.glob("*/photo"):  # the server forgets everything
        path.unlink()
    visitor("#pair-files").set_input_files(folder / "list.csv")
    expect(visitor("#paired")).to_contain_text("2 of 3 photos")
    assert words(visitor) == ["mimi, sofa", "<i>Tasse</i>"]
    assert visitor.page.get_by_label("Caption of cup.jpg").input_value() == "my <i>mug</i> on a table"
    expect(visitor("#left-out")).to_have_text("list.csv names photos that are not here: gone.jpg.")
    visitor.press("Teach these words")
    expect(visitor("#error")).to_contain_text("at least 5 different photos")


def test_a_damaged_tuning_is_refused_by_name(visitor, tmp_path):
    (tmp_path / "rex.safetensors").write_bytes((ASSETS / "cat.jpg").read_bytes())
    visitor("#tuning-file").set_input_files(tmp_path / "rex.safetensors")
    expect(visitor("#error")).to_have_text("rex.safetensors is damaged, or is not a BIND tuning file.")
    expect(visitor("#tuning")).to_be_hidden()


def test_a_click_as_soon_as_the_page_shows_is_not_lost(visitor):
    visitor.page.add_init_script(
        """const fetchNow = window.fetch;
        window.fetch = async (url, ...rest) => {
          if (String(url).endsWith("page_about")) await new Promise((done) => setTimeout(done, 1500));
          return fetchNow(url, ...rest);
        };"""
    )
    visitor.page.reload()
    expect(open_teach(visitor).button("Load an example set")).to_be_visible()
