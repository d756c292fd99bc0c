"""What `detect` and `evaluate` write, and what they leave alone."""

import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from known import BOXES, photo
from PIL import Image

from bind import Detector, InputError
from bind.cli import batch
from bind.cli.main import main
from bind.data.sets import read_labelled

QUICK = "--find", "spoon", "--no-closer"


@pytest.fixture
def run(detector, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(Detector, "from_pretrained", lambda *args, **options: detector)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos/trip").mkdir(parents=True)
    shutil.copy(photo("cat"), "photos/cat.jpg")
    shutil.copy(photo("coffee"), "photos/trip/my coffee.jpg")
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*") if path.is_file()}


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["--zip", "photos/cat.jpg"], "is an input too"),
        (["--zip", "notes.zip"], "is not a zip that detect wrote"),
        (["--zip", "notes.zip/set.zip"], "is a file, not a folder"),
        (["--save", "notes.zip"], "is a file, not a folder"),
        (["--blur", "photos"], "is an input too"),
        (["--copy-matches", "photos"], "is an input too"),
        (["--blur", "album"], "is not a hidden photo"),
        (["--copy-others", "album"], "is not a copy"),
        (["--cutouts", "album"], "is not a cut-out"),
        (["--blur", "out", "--copy-matches", "out"], "would be both"),
    ],
)
def test_an_output_that_would_destroy_something_is_refused_before_the_model_loads(
    run, tmp_path, monkeypatch, outputs, message
):
    monkeypatch.delattr(Detector, "from_pretrained")
    zipfile.ZipFile("notes.zip", "w").close()
    (tmp_path / "album").mkdir()
    for name in ("cat.jpg", "cat.spoon-1.png"):
        (tmp_path / "album" / name).write_text("mine")
    before = files(tmp_path)
    code, _, err = run("detect", "photos", *QUICK, *outputs)
    assert (code, message in err, files(tmp_path)) == (1, True, before)


def test_evaluate_replaces_only_its_own_results(run, coco_folder, monkeypatch):
    monkeypatch.delattr(Detector, "from_pretrained")
    for target in (coco_folder / "annotations.json", "photos/cat.jpg"):
        assert "is not a file of COCO results" in run("evaluate", coco_folder, "--out", target)[2]


def test_sorting_and_a_second_run_that_leaves_the_first_ones_outputs_alone(run, tmp_path):
    (tmp_path / "photos/raw.cr3").write_text("raw")
    outputs = "--copy-matches", "photos/with", "--copy-others", "photos/without", "--save", "photos", "--zip", "set.zip"
    for _ in range(2):
        code, out, err = run("detect", tmp_path / "photos", *QUICK, "--json", *outputs)
        assert (code, len(json.loads(out)), "not pictures: raw.cr3" in err) == (0, 2, True)
    assert "written by an earlier run: cat.boxes.jpg" in err
    assert files(tmp_path / "photos/with") == {"trip/my coffee.jpg": photo("coffee").read_bytes()}
    assert files(tmp_path / "photos/without") == {"cat.jpg": photo("cat").read_bytes()}
    with zipfile.ZipFile("set.zip") as archive:
        counts = archive.read("counts.csv").decode().splitlines()[1:]
    assert counts == ["cat.jpg,cat.jpg,0", "trip/my coffee.jpg,my_coffee.jpg,1"]
    assert len(json.loads(run("detect", "photos/with", *QUICK, "--json")[1])) == 1


def test_ctrl_c_keeps_the_labels_so_far_and_the_earlier_zip(run, tmp_path, monkeypatch):
    def stopping(path, **options):
        if path.name != "cat.jpg":
            raise KeyboardInterrupt
        return load_picture(path, **options)

    run("detect", "photos/trip", *QUICK, "--zip", "set.zip")
    earlier, load_picture = (tmp_path / "set.zip").read_bytes(), batch.load_picture
    monkeypatch.setattr(batch, "load_picture", stopping)
    code, out, err = run("detect", "photos", "--find", "cat", "--no-closer", "--zip", "set.zip")
    assert (code, "cat.jpg" in out, (tmp_path / "set.zip").read_bytes()) == (130, True, earlier)
    assert "Stopped after 1 of 2 photos" in err
    assert "set.partial-1.zip" in err
    assert [sample.present for sample in read_labelled(tmp_path / "set.partial-1.zip").samples] == [{"cat"}]


def test_a_question_gets_its_reading_and_an_answer_in_words(run):
    asked = "detect", "photos/trip", "--find", "How many spoons are there?", "--no-closer"
    table, [entry] = run(*asked)[1].splitlines(), json.loads(run(*asked, "--json")[1])
    assert (table[0], table[-1].strip(), entry["sentence"]) == ("Looking for: spoons", "1 spoon.", "1 spoon.")
    assert (entry["reading"]["targets"][0]["meaning"], entry["detections"][0]["label"]) == ("spoon", "spoons")
    assert "cannot read text" in run("detect", "photos", "--find", "What does the sign say?")[2]


def test_a_name_that_the_terminal_cannot_show_does_not_end_the_run(run, monkeypatch):
    shutil.copy(photo("cat"), "猫.jpg")
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert run("detect", "猫.jpg", *QUICK)[0] == 0
    assert rb"\u732b.jpg: nothing found" in terminal.buffer.getvalue()


def test_an_example_alone_is_a_search(run):
    Image.open(photo("coffee")).crop(BOXES["coffee"]["cup"][0]).save("mine.png")
    code, out, _ = run("detect", "photos/trip", "--like", "My mug", "mine.png", "--no-closer", "--json")
    assert (code, json.loads(out)[0]["detections"][0]["label"]) == (0, "My mug")


def test_without_the_model_for_outlines_the_boxes_are_still_given(run, detector, monkeypatch):
    def missing(progress):
        raise InputError("Outlines are not available.")

    monkeypatch.setattr(detector.outliner, "load", missing)
    code, out, err = run("detect", "photos/trip", *QUICK, "--cutouts", "out")
    assert (code, "1 spoon." in out, "Outlines are not available." in err) == (1, True, True)


def test_further_pages_are_named(run):
    Image.open(photo("cat")).save("two.tif", save_all=True, append_images=[Image.open(photo("coffee"))])
    assert "Only the first page of two.tif" in run("detect", "two.tif", *QUICK)[2]


def test_outlines_reach_the_json_the_labels_and_the_cut_outs(run, tmp_path):
    outputs = "--masks", "--json", "--cutouts", "out", "--zip", "set.zip", "--labels", "yolo"
    code, out, _ = run("detect", "photos/trip", "--find", "cup", "--no-closer", *outputs)
    [cup] = json.loads(out)[0]["detections"]
    assert (code, cup["also"], len(cup["outline"][0]) > 20) == (0, [], True)
    with zipfile.ZipFile("set.zip") as archive:
        assert len(archive.read("labels/my_coffee.txt").split()) > 20
    with Image.open(tmp_path / "out/my coffee.cup-1.png") as cutout:
        assert cutout.size == pytest.approx((242, 288), abs=30)
        assert [cutout.getpixel(point)[3] for point in ((2, 2), (120, 120))] == [0, 255]


def test_blur_hides_the_face_under_the_photos_own_stem(run, tmp_path):
    assert run("detect", photo("astronaut"), "--find", "face", "--blur", "out", "--style", "cover")[0] == 0
    [(left, top, right, bottom)] = BOXES["astronaut"]["face"]
    pixels = np.asarray(Image.open(tmp_path / "out/astronaut.jpg"))
    assert pixels[top:bottom, left:right].mean() < 2
    assert pixels[300:].mean() > 50
