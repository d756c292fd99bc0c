import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import safetensors.torch
import torch
from known import STORED, TOYS, overlap, photo

from bind import InputError
from bind.checkpoint.tuning import KEY, Tuning
from bind.cli.main import main
from bind.data.sample import Sample
from bind.files import ASSETS
from bind.inference.answer import from_rows
from bind.tuning.lesson import Lesson
from bind.tuning.syllabus import Syllabus
from bind.tuning.verdict import Comparison, judge


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    with zipfile.ZipFile(ASSETS / "toys.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def taught(toys):
    (toys / "broken.jpg").write_text("no picture")
    with (toys / "metadata.csv").open("a") as table:
        table.write("broken.jpg,Pip\n1.jpg,a cup\n6.jpg,a cup\n11.jpg,a cup\n")
    assert main(["tune", str(toys / "metadata.csv"), "--out", str(toys / "toys.safetensors")]) == 0
    return toys / "toys.safetensors"


@pytest.fixture(scope="module")
def scene(detector):
    return detector.encode(photo("toys"))


@pytest.mark.parametrize(("asked", "toy"), [("Pip", "pip"), ("KLANK", "klank"), ("my Pip", "pip"), ("pips", "pip")])
def test_a_taught_name_finds_its_own_toy_in_a_new_picture(detector, taught, scene, asked, toy):
    found = detector.with_tuning(taught).detect(scene, asked)
    assert len(found) == 1
    assert overlap(found.xyxy, TOYS[toy]).item() > 0.4
    assert not len(detector.detect(scene, asked))


def test_nothing_else_changes(detector, taught, scenes):
    tuned = detector.with_tuning(taught)
    assert tuned.tuning.words == ("pip", "klank")  # and not "cup", which it knew
    assert tuned.network is detector.network
    for own in scenes.values():
        assert not len(tuned.detect(own, "pip, klank"))
        assert tuned.detect(own, "cup, eye, face", 0) == detector.detect(own, "cup, eye, face", 0)


def test_taught_words_are_suggested_and_work_on_the_command_line(detector, taught, scene, capsys):
    assert "pip" in detector.with_tuning(taught).suggest(scene)
    assert main(["detect", str(photo("toys")), "--find", "Pip", "--tuning", str(taught), "--fast"]) == 0
    assert capsys.readouterr().out.rstrip().endswith("Pip")


def test_one_word_in_every_caption_needs_no_other_photos(detector, toys, scene, scenes):
    photos = [Sample(f"{n}.jpg", toys / f"{n}.jpg", captions=(("wug",),)) for n in (1, 5, 7, 9, 12)]
    *_, last = Lesson(detector, Syllabus.of(photos))
    assert last.losses[-1][-1] < last.losses[-1][0] / 2
    assert last.outcome.verdict.helped
    assert last.outcome.comparisons[0].photo not in [match.photo for match in last.outcome.matches]
    tuned = detector.with_tuning(last.outcome.tuning)
    assert overlap(tuned.detect(scene, "wug").xyxy[0], TOYS["pip"]).item() > 0.5
    assert not any(len(tuned.detect(own, "wug")) for own in scenes.values())


def test_a_name_in_few_photos_is_taught_and_a_foreign_everyday_word_is_left_alone(detector, toys):
    names = ("klank", "bella", "blicket", "wug")
    photos = [Sample(f"{n}.jpg", toys / f"{n}.jpg", captions=((*names, "voiture", "stuhl"),)) for n in (2, 4, 6)]
    *_, last = Lesson(detector, Syllabus(list(photos[0].words), photos, [], []))
    assert last.outcome.tuning.words == names


def test_a_file_for_other_weights_a_newer_one_and_a_damaged_one_are_refused_by_name(detector, taught, tmp_path):
    path, content = tmp_path / "rex.safetensors", taught.read_bytes()
    dataclasses.replace(Tuning.load(taught, ""), checkpoint="0" * 16).save(path)
    with pytest.raises(InputError, match="rex.safetensors belongs to another checkpoint"):
        detector.with_tuning(path)
    safetensors.torch.save_file({"x": torch.zeros(1)}, path, {KEY: '{"format_version": 2}'})
    with pytest.raises(InputError, match="rex.safetensors was made by a newer BIND"):
        detector.with_tuning(path)
    flipped = content[:-100] + bytes([content[-100] ^ 1]) + content[-99:]
    other_kind = safetensors.torch.save({"x": torch.zeros(1)})
    for damaged in (b"", content[:-1], flipped, content.replace(b"klank", b"klonk"), other_kind):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="rex.safetensors is damaged"):
            detector.with_tuning(path)


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_a_file_from_each_release_opens(detector, scene, release):
    found = detector.with_tuning(STORED / f"{release}.tuning.safetensors").detect(scene, "pip")
    assert overlap(found.xyxy, TOYS["pip"]).item() > 0.6


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_while_writing_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "old").write_bytes(b"old")
    code = (
        "import os, pathlib, sys; from bind.files import write_atomically; "
        "os.fsync = lambda _: os.kill(os.getpid(), 9); write_atomically(pathlib.Path(sys.argv[1]), b'new')"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"


def test_tune_overwrites_neither_its_captions_nor_a_checkpoint(toys, capsys):
    for name in ("metadata.csv", "model.safetensors"):
        assert main(["tune", str(toys), "--out", str(toys / name)]) == 1
        assert "not overwritten" in capsys.readouterr().err


def files(folder, words):
    for number in range(len(words)):
        (folder / str(number)).write_text(str(number))
    return [
        Sample(str(number), folder / str(number), captions=(tuple(own.split()),)) for number, own in enumerate(words)
    ]


@pytest.mark.parametrize("seed", range(5))
def test_photos_are_kept_back_only_where_their_words_can_spare_them(tmp_path, seed):
    photos = files(tmp_path, ["rex"] * 8 + ["rex bella"] * 2 + ["once"])
    shutil.copy(photos[0].path, tmp_path / "copy")
    syllabus = Syllabus.of([*photos, Sample("copy", tmp_path / "copy", captions=(("Rex",),))], seed)
    assert syllabus.words == ["rex", "bella"]
    assert (len(syllabus.training), len(syllabus.kept_back)) == (9, 2)
    assert sum("bella" in own.words for own in syllabus.training) == 2
    assert "once" in syllabus.notes[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["a"] * 4 + [""], "at least 5"), (["a"] * 501, "limit is 500"), ("abcde", "No word is in 2")],
)
def test_a_lesson_that_cannot_work_is_refused_at_once(tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        Syllabus.of(files(tmp_path, words))


THING, SCENE = (from_rows([(box, 0.9, 0, "rex")]) for box in ([10, 10, 50, 50], [0, 0, 100, 100]))
NONE = from_rows([])


@pytest.mark.parametrize(
    ("words", "before", "after", "start"),
    [
        (("rex",), NONE, THING, "It helped"),
        (("rex",), SCENE, THING, "It helped"),
        (("rex",), NONE, SCENE, "It did not help"),
        (("rex",), THING, THING, "It did not help"),
        (("rex",), THING, NONE, "It made things worse"),
        (("cat",), NONE, THING, "It made things worse"),
    ],
)
def test_the_verdict_follows_the_photos_that_were_kept_back(words, before, after, start):
    verdict = judge([Comparison(Sample("", Path(), captions=(words,)), (100, 100), before, after)], ["rex"])
    assert verdict.text.startswith(start)
    assert verdict.helped == (start == "It helped")
