import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from known import BOXES, overlap, photo
from PIL import Image

from bind import Detector, InputError
from bind.cli.main import main
from bind.data.sets import read_labelled
from bind.evaluation.run import choose_examples


@pytest.fixture
def run(detector, monkeypatch, capsys):
    monkeypatch.setattr(Detector, "from_pretrained", lambda *args, **options: detector)

    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


def test_detect_as_a_user_runs_it():
    command = [sys.executable, "-m", "bind", "detect", photo("coffee"), "--find", "cup, giraffe", "--json"]
    [result] = json.loads(
        subprocess.run(command, capture_output=True, check=True, cwd=Path(__file__).parents[2]).stdout
    )
    assert [box["label"] for box in result["detections"]] == ["cup"]
    assert overlap(result["detections"][0]["box"], BOXES["coffee"]["cup"]) > 0.7


def test_one_unreadable_photo_is_named_and_the_rest_go_on(run, tmp_path):
    for folder, name in (("a", "coffee"), ("b", "cat")):
        (tmp_path / folder).mkdir()
        shutil.copy(photo(name), tmp_path / folder / "same.jpg")
    (tmp_path / "a/broken.jpg").write_text("oops")
    outputs = "--save", tmp_path / "out", "--zip", tmp_path / "set.zip", "--labels", "yolo"
    code, out, err = run("detect", tmp_path / "a", tmp_path / "b", "--find", "spoon", *outputs)
    assert code == 1
    assert "Cannot read a/broken.jpg" in err
    assert "spoon" in out
    assert "nothing found" in out
    sizes = {path.name: Image.open(path).size for path in (tmp_path / "out").iterdir()}
    assert sizes == {"same.boxes.jpg": (600, 400), "same-2.boxes.jpg": (451, 300)}
    with zipfile.ZipFile(tmp_path / "set.zip") as archive:
        assert [line[-1] for line in archive.read("counts.csv").decode().splitlines()[1:]] == ["1", "0"]
        assert "broken.jpg" in archive.read("skipped.txt").decode()


def test_no_query_is_a_plain_message(run):
    code, _, err = run("detect", photo("cat"), "--find", " , ")
    assert (code, err.startswith("Say what to look for")) == (1, True)


def test_evaluate_writes_results_and_prints_ap(run, coco_folder, tmp_path):
    code, out, _ = run("evaluate", coco_folder, "--out", tmp_path / "results.json")
    assert code == 0
    assert json.loads(out)["AP50"] > 60
    assert json.loads((tmp_path / "results.json").read_text())[0].keys() == {"image_id", "category_id", "bbox", "score"}
    assert run("evaluate", coco_folder, "--out", coco_folder / "annotations.json")[0] == 1


def test_evaluate_by_example_never_uses_a_scored_photo(run, coco_folder, tmp_path):
    with pytest.raises(InputError, match="outside the scored photos"):
        choose_examples(read_labelled(coco_folder), read_labelled(coco_folder), 1, 0)
    other = shutil.copytree(coco_folder, tmp_path / "other")
    for path in (other / "images").iterdir():
        Image.open(path).convert("L").save(path)
    code, out, _ = run("evaluate", coco_folder, "--examples", other, "--out", tmp_path / "results.json")
    assert code == 0
    assert json.loads(out)["AP50"] > 50
