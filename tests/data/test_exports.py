import csv
import io
import zipfile

import numpy as np
import pytest
import supervision as sv
from hypothesis import given
from hypothesis import strategies as st
from known import photo
from PIL import Image

from bind.data import exports
from bind.data.drawing import share_boxes
from bind.inference.answer import from_rows

NAMES = ['=cmd|"/c calc"!A1', "../<b>猫</b>: & yes"]
ROWS = [((10, 20, 110, 220), 0.9, 0, NAMES[0]), ((150, 300, 390, 590), 0.6, 1, NAMES[1])]


@pytest.fixture
def labelled(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[1] = "N"  # GPS
    Image.open(photo("coffee")).save(tmp_path / "a.jpg", exif=exif)
    return exports.Labelled(tmp_path / "a.jpg", "+my photo.HEIC", (400, 600), from_rows(ROWS))


def test_text_stays_text_in_a_spreadsheet(labelled):
    _, first, second = csv.reader(io.StringIO(exports.boxes_table([labelled]).decode("utf-8-sig")))
    assert first == ["'+my photo.HEIC", f"'{NAMES[0]}", "0.9", "10.0", "20.0", "110.0", "220.0"]
    assert second[1] == NAMES[1]


@given(st.lists(st.text() | st.sampled_from(["a.jpg", "A.png", "a-2.jpg", "../..", "CON.jpg"]), max_size=8))
def test_file_names_are_plain_and_distinct(names):
    stems = exports.unique_stems(names)
    assert len({stem.casefold() for stem in stems}) == len(names)
    assert not any(set(stem) & set('/\\.:*?"<>|\0') or stem in ("", "CON") for stem in stems)


def test_the_annotated_picture_is_upright_full_size_and_without_gps(labelled):
    picture = Image.open(io.BytesIO(labelled.annotated(["#0000ff", "#00ff00"])))
    assert (picture.size, dict(picture.getexif())) == ((400, 600), {})
    assert np.argmax(picture.getpixel((10, 120))) == 2
    assert np.argmax(picture.getpixel((390, 450))) == 1


def test_crops(labelled, tmp_path):
    exports.write_crops(labelled, tmp_path / "crops.zip")
    with zipfile.ZipFile(tmp_path / "crops.zip") as archive:
        sizes = {name: Image.open(archive.open(name)).size for name in archive.namelist()}
    assert sizes == {"cmd_c_calc_A1-1.jpg": (100, 200), "b_猫_b_yes-1.jpg": (240, 290)}


@pytest.mark.parametrize(
    ("labels", "reader", "places"),
    [
        ("coco", sv.DetectionDataset.from_coco, ["annotations.json"]),
        ("yolo", sv.DetectionDataset.from_yolo, ["labels", "data.yaml"]),
        ("voc", sv.DetectionDataset.from_pascal_voc, ["annotations"]),
    ],
)
def test_a_data_set_reads_back_the_same(labelled, tmp_path, labels, reader, places):
    empty = exports.Labelled(photo("cat"), "cat.jpg", (451, 300), from_rows([]))
    exports.write_data_set([labelled, empty], NAMES, labels, tmp_path / "set.zip")
    with zipfile.ZipFile(tmp_path / "set.zip") as archive:
        archive.extractall(tmp_path / "set")
    data = reader(*(str(tmp_path / "set" / place) for place in ["images", *places]))
    found = {image.shape[:2]: boxes for _, image, boxes in data}
    assert len(found[300, 451]) == 0
    np.testing.assert_allclose(found[600, 400].xyxy, labelled.found.xyxy, atol=1)
    assert [data.classes[i] for i in found[600, 400].class_id] == NAMES


def test_a_box_that_two_words_claim_is_drawn_once_with_the_better_first():
    rows = [((0, 0, 99, 99), 0.5, 0, "car"), ((1, 0, 99, 99), 0.8, 1, "red car"), ((200, 0, 299, 99), 0.7, 0, "car")]
    assert share_boxes(from_rows(rows)) == [[1, 0], [2]]
