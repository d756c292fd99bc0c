import csv
import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import supervision as sv
import yaml
from hypothesis import given
from hypothesis import strategies as st
from known import photo
from PIL import Image

from bind.data import exports, tables
from bind.data.drawing import annotate, caption, share_boxes
from bind.data.finishing import crops
from bind.data.lettering import runs
from bind.data.names import unique_stems
from bind.data.sample import Box, Sample
from bind.data.sets import is_labelled, read_labelled

NAMES = ['=cmd|"/c calc"!a1', "../<b>猫</b>: & yes"]
BOXES = Box((10, 20, 110, 220), NAMES[0], 0.9), Box((150, 300, 390, 590), NAMES[1])
CAT = Sample("किताब.png", photo("cat"), (451, 300), checked=frozenset(NAMES[:1]))


@pytest.fixture
def labelled(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[1] = "N"  # GPS
    Image.open(photo("coffee")).save(tmp_path / "a.jpg", exif=exif)
    return Sample("+my photo.HEIC", tmp_path / "a.jpg", (400, 600), BOXES, checked=frozenset(NAMES))


def rows(table):
    return list(csv.reader(io.StringIO(table.decode("utf-8-sig"))))


def packed(samples, labels, folder):
    exports.write_data_set(samples, NAMES, labels, folder / "set.zip")
    with zipfile.ZipFile(folder / "set.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_text_stays_text_in_a_spreadsheet_and_a_drawn_box_has_no_confidence(labelled):
    _, first, second = rows(tables.boxes_table([labelled]))
    assert first == ["'+my photo.HEIC", f"'{NAMES[0]}", "0.9", "10.0", "20.0", "110.0", "220.0"]
    assert second[1:3] == [NAMES[1], ""]
    assert [caption(Box((0, 0, 1, 1), "cup", sure)) for sure in (None, 0.5)] == ["cup", "cup 50%"]


def test_the_tables_name_each_file_and_leave_empty_what_was_never_asked(labelled, tmp_path):
    files = packed([labelled, CAT], "coco", tmp_path)
    assert [row[1:] for row in rows(files["counts.csv"])[1:]] == [["my_photo.jpg", "1", "1"], ["किताब.jpg", "0", ""]]
    assert [row[-1] for row in rows(files["boxes.csv"])] == ["file_name", "my_photo.jpg", "my_photo.jpg"]
    assert {"images/my_photo.jpg", "images/किताब.jpg"} <= files.keys()


@given(st.lists(st.text() | st.sampled_from(["a.jpg", "A.png", "a-2.jpg", "../..", "CON.jpg"]), max_size=8))
def test_file_names_are_plain_and_distinct(names):
    stems = unique_stems(names)
    assert len({stem.casefold() for stem in stems}) == len(names)
    assert not any(set(stem) & set('/\\.:*?"<>|\0') or stem in ("", "CON") for stem in stems)


def test_the_annotated_picture_is_upright_full_size_and_without_gps(labelled):
    picture = Image.open(io.BytesIO(exports.annotated(labelled, NAMES, ["#0000ff", "#00ff00"])))
    assert (picture.size, dict(picture.getexif())) == ((400, 600), {})
    assert np.argmax(picture.getpixel((10, 120))) == 2
    assert np.argmax(picture.getpixel((390, 450))) == 1


def test_a_label_is_whole_wherever_its_box_lies():
    def ink(left, top):
        page = annotate(Image.new("RGB", (300, 200)), [Box((left, top, left + 8, top + 8), "a long name", 0.5)], [])
        return (np.asarray(page).min(2) > 150).sum()

    assert ink(290, 0) == ink(0, 190) == ink(100, 100) > 50


def test_each_script_of_a_label_gets_a_font_that_has_it():
    pieces = runs("cup \N{SCRIPT SMALL G} кот")  # the usual font lacks the middle one, and Matplotlib's others have it
    assert [piece.strip() for piece, _ in pieces] == ["cup", "\N{SCRIPT SMALL G}", "кот"]
    assert pieces[0][1] == pieces[2][1] != pieces[1][1]


def test_crops(labelled):
    sizes = {ending: Image.open(io.BytesIO(content)).size for ending, content in crops(labelled)}
    assert sizes == {".cmd_c_calc_a1-1.jpg": (100, 200), ".b_猫_b_yes-1.jpg": (240, 290)}


@pytest.mark.parametrize(
    ("labels", "reader", "places"),
    [
        ("coco", sv.DetectionDataset.from_coco, ["annotations.json"]),
        ("yolo", sv.DetectionDataset.from_yolo, ["labels", "data.yaml"]),
        ("voc", sv.DetectionDataset.from_pascal_voc, ["annotations"]),
    ],
)
def test_a_data_set_reads_back_the_same_here_and_in_supervision(labelled, tmp_path, labels, reader, places):
    files = packed([labelled, CAT], labels, tmp_path)
    texts = b"".join(content for name, content in files.items() if not name.startswith("images/")).lower()
    assert not any(claim in texts for claim in (b"creativecommons", b"roboflow", bytes(tmp_path).lower()))
    assert is_labelled(tmp_path / "set.zip")
    ours = read_labelled(tmp_path / "set.zip", scratch=tmp_path)
    assert (ours.names, ours.left_out) == (NAMES, ())
    for read, written in zip(ours.samples, [labelled, CAT], strict=True):
        assert (read.picture().size, read.checked) == (written.size, written.checked)
        assert [(box.xyxy, box.label) for box in read.boxes] == [(box.xyxy, box.label) for box in written.boxes]
    with zipfile.ZipFile(tmp_path / "set.zip") as archive:
        archive.extractall(tmp_path / "set")
    data = reader(*(str(tmp_path / "set" / place) for place in ["images", *places]))
    found = {image.shape[:2]: boxes for _, image, boxes in data}
    assert len(found[300, 451]) == 0
    np.testing.assert_allclose(found[600, 400].xyxy, [box.xyxy for box in BOXES], atol=1)
    assert [data.classes[i] for i in found[600, 400].class_id] == NAMES


@pytest.mark.parametrize(("photos", "expected"), [(1, (1, 1, 1)), (2, (1, 1, 2)), (10, (8, 2, 10))])
def test_a_yolo_set_has_a_seeded_split(tmp_path, photos, expected):
    samples = [replace(CAT, name=f"{number}.jpg") for number in range(photos)]
    files = packed(samples, "yolo", tmp_path)
    config = yaml.safe_load(files["data.yaml"])
    train, val = (set(files[config[part]].decode().split()) for part in ("train", "val"))
    assert (len(train), len(val), len(train | val)) == expected
    assert {name.removeprefix("./") for name in train | val} <= files.keys()
    assert len(read_labelled(tmp_path / "set.zip", scratch=tmp_path).samples) == photos  # though none has a box
    assert packed(samples[::-1], "yolo", tmp_path)["val.txt"] == files["val.txt"]


def test_a_photo_that_has_gone_does_not_cost_the_others_labels(labelled, tmp_path):
    files = packed([replace(CAT, path=tmp_path / "gone.jpg"), labelled], "coco", tmp_path)
    assert len(json.loads(files["annotations.json"])["annotations"]) == 2
    assert CAT.name in files["skipped.txt"].decode()


def test_a_failure_halfway_leaves_the_earlier_zip(labelled, tmp_path):
    def full_disk(done, total):
        raise OSError(28, "No space left on device")

    packed([labelled], "coco", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError, match="No space left on device: .*set.zip"):
        exports.write_data_set([CAT], NAMES, "coco", tmp_path / "set.zip", progress=full_disk)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_box_that_two_words_claim_is_drawn_once_with_the_better_first():
    car, red, far = (
        Box((0, 0, 99, 99), "car", 0.5),
        Box((1, 0, 99, 99), "red car", 0.8),
        Box((200, 0, 299, 99), "car", 0.7),
    )
    assert share_boxes([car, red, far]) == [[red, car], [far]]
