import dataclasses
import os
import shutil
import signal
import subprocess
import sys

import pytest
from known import TOY_BOXES, TOYS, overlap, photo

from bind.cli.main import main
from bind.data.sample import Box, Sample
from bind.tuning.lesson import Lesson
from bind.tuning.syllabus import Syllabus


@pytest.fixture(scope="module")
def taught(toys, tmp_path_factory):
    toys = shutil.copytree(toys, tmp_path_factory.mktemp("captioned") / "toys")
    (toys / "broken.jpg").write_text("no picture")
    with (toys / "metadata.csv").open("a") as table:
        table.write("broken.jpg,Pip\n1.jpg,a cup\n6.jpg,a cup\n11.jpg,a cup\n")
    assert main(["tune", str(toys / "metadata.csv"), "--out", str(toys / "toys.safetensors")]) == 0
    return toys / "toys.safetensors"


@pytest.mark.parametrize(("asked", "toy"), [("Pip", "pip"), ("KLANK", "klank"), ("my Pip", "pip"), ("pips", "pip")])
def test_a_taught_name_finds_its_own_toy_in_a_new_picture(detector, taught, scene, asked, toy):
    found = detector.with_tuning(taught).detect(scene, asked, closer=False)
    assert len(found) == 1
    assert overlap(found.xyxy, TOYS[toy]).item() > 0.4
    assert not len(detector.detect(scene, asked, closer=False))


def test_nothing_else_changes(detector, taught, scenes):
    tuned = detector.with_tuning(taught)
    assert tuned.tuning.words == ("pip", "klank")  # and not "cup", which it knew
    assert tuned.network is detector.network
    for other in scenes.values():
        assert not len(tuned.detect(other, "pip, klank", closer=False))
        assert tuned.detect(other, "cup, eye, face", 0, closer=False) == detector.detect(
            other, "cup, eye, face", 0, closer=False
        )


def test_taught_words_are_suggested_and_work_on_the_command_line(detector, taught, scene, capsys):
    assert "pip" in detector.with_tuning(taught).suggest(scene)
    assert main(["detect", str(photo("toys")), "--find", "Pip", "--tuning", str(taught), "--fast"]) == 0
    assert "1 × “Pip”" in capsys.readouterr().out


def test_one_word_in_every_caption_needs_no_other_photos(detector, toys, encoded, scene, scenes):
    photos = [Sample(f"{n}.jpg", toys / f"{n}.jpg", captions=(("wug",),)) for n in (1, 5, 7, 9, 12)]
    *_, last = Lesson(detector, Syllabus.of(photos), encoded(photos))
    assert last.losses[-1][-1] < last.losses[-1][0] / 2
    assert last.outcome.verdict.helped is None
    assert "On 1 photo kept out of training, it found 0 of 1 things before, and 1 after" in last.outcome.verdict.text
    assert last.outcome.comparisons[0].photo not in [match.photo for match in last.outcome.matches]
    tuned = detector.with_tuning(last.outcome.tuning)
    assert overlap(tuned.detect(scene, "wug", closer=False).xyxy[0], TOYS["pip"]).item() > 0.5
    assert not any(len(tuned.detect(other, "wug", closer=False)) for other in scenes.values())


def test_a_name_in_few_photos_is_taught_and_a_foreign_everyday_word_is_left_alone(detector, toys, encoded):
    names = ("klank", "bella", "blicket", "wug")
    photos = [Sample(f"{n}.jpg", toys / f"{n}.jpg", captions=((*names, "voiture", "stuhl"),)) for n in (2, 4, 6)]
    *_, last = Lesson(detector, Syllabus(list(photos[0].words), photos), encoded(photos))
    assert last.outcome.tuning.words == names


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


@pytest.mark.parametrize(("first", "second"), [("pip", "klank"), ("klank", "pip")])
def test_a_pinned_box_says_which_of_two_inseparable_words_is_which(detector, toys, encoded, scene, first, second):
    photos = [Sample(f"{n}.jpg", toys / f"{n}.jpg", captions=(("wug", "dax"),)) for n in (3, 10, 11)]
    photos[0] = dataclasses.replace(photos[0], boxes=(Box(TOY_BOXES[3][first], "wug"),))
    *_, last = Lesson(detector, Syllabus(["wug", "dax"], photos), encoded(photos))
    tuned = detector.with_tuning(last.outcome.tuning)
    for word, toy in (("wug", first), ("dax", second)):
        assert overlap(tuned.detect(scene, word, closer=False).xyxy[0], TOYS[toy]).item() > 0.4
    assert not any("mix up" in note for note in last.outcome.notes)


def test_a_lesson_that_is_stopped_or_worse_leaves_the_earlier_word(detector, taught, toys, encoded):
    tuned = detector.with_tuning(taught)
    photos = [Sample(f"{n}.jpg", toys / f"{n}.jpg", captions=(("pip",),)) for n in (2, 4, 6, 8, 3, 10)]  # mostly Klank
    outcomes = {update.outcome for update in Lesson(tuned, Syllabus.of(photos), encoded(photos))} - {None}
    assert len(outcomes) == 2
    for outcome in outcomes:
        assert outcome.tuning.words == ("pip", "klank")
        assert not outcome.tuning.clashes(tuned.tuning)
        assert outcome.verdict.helped is False
