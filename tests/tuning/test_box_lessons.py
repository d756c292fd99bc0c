import dataclasses
import json
import shutil

import numpy as np
import pytest
import torch
from known import BOXES, STORED, TOY_BOXES, TOYS, overlap, photo

from bind.checkpoint.tuning import Tuning
from bind.cli.main import main
from bind.data.sample import Box, Sample
from bind.tuning.boxes.heads import fit_heads
from bind.tuning.boxes.logistic import fit_logistic
from bind.tuning.lesson import Lesson
from bind.tuning.syllabus import Syllabus


def boxed(toys, numbers, names=None, reshape=tuple):
    """`names` says what each toy is called. Any other toy goes without a box."""
    names = names or {"pip": "pip", "klank": "klank"}
    return [
        Sample(
            f"{n}.jpg",
            toys / f"{n}.jpg",
            boxes=tuple(Box(reshape(xyxy), names[toy]) for toy, xyxy in TOY_BOXES[n].items() if toy in names),
            checked=frozenset(names.values()),
        )
        for n in numbers
    ]


@pytest.fixture(scope="module")
def teach(encoded):
    def teach(detector, photos, deleted=None):
        *_, last = Lesson(detector, Syllabus.of(photos, deleted=deleted), encoded(photos))
        return last.outcome

    return teach


@pytest.fixture(scope="module")
def outcome(detector, toys, teach):
    return teach(detector, boxed(toys, (1, 2, 3, 4, 5, 6, 8, 9)))


def test_boxes_teach_new_words_and_each_photo_checks_them(detector, outcome, scene):
    assert outcome.verdict.helped
    assert "On 8 photos kept out of training, it found 0 of 9 things before" in outcome.verdict.text
    found = detector.with_tuning(outcome.tuning).detect(scene, "pip")
    assert overlap(found.xyxy, TOYS["pip"]).item() > 0.7


def test_other_words_and_other_photos_do_not_change(detector, outcome, scene, scenes):
    tuned = detector.with_tuning(outcome.tuning)
    for other in scenes.values():
        assert not len(tuned.detect(other, "pip, klank", closer=False))
        assert tuned.detect(other, "cup, eye", 0, closer=False) == detector.detect(other, "cup, eye", 0, closer=False)
    alone = next(detector.with_tuning(outcome.tuning.only(["pip"])).explain(scene, "pip", closer=False))
    *_, in_company = tuned.explain(scene, "klank, cup, pip", closer=False)
    np.testing.assert_allclose(alone.xyxy, in_company.xyxy, atol=0.05)
    np.testing.assert_allclose(alone.confidence, in_company.confidence, atol=1e-3)


def test_one_photo_teaches_and_the_verdict_says_that_it_cannot_tell(detector, toys, teach, scene):
    outcome = teach(detector, boxed(toys, [3]))
    assert outcome.verdict.helped is None
    found = detector.with_tuning(outcome.tuning).detect(scene, "pip", closer=False)
    assert overlap(found.xyxy, TOYS["pip"]).item() > 0.5


def test_boxes_teach_how_large_a_box_is(detector, toys, teach, scene):
    def roomy(xyxy):
        left, top, right, bottom = xyxy
        return left - (right - left) / 4, top, right + (right - left) / 4, bottom

    outcome = teach(detector, boxed(toys, (1, 3, 5, 7, 9), {"pip": "pip"}, roomy))
    best = detector.with_tuning(outcome.tuning).detect(scene, "pip").xyxy[0]
    assert overlap(best, roomy(TOYS["pip"])).item() > max(0.75, overlap(best, TOYS["pip"]).item())


def test_a_deleted_box_goes_away_in_a_photo_that_was_not_checked(detector, teach, scenes):
    coffee = Sample("coffee", photo("coffee"))
    assert len(detector.detect(scenes["coffee"], "spoon", closer=False))
    outcome = teach(detector, [coffee], {coffee: [Box(BOXES["coffee"]["spoon"][0], "Spoon")]})
    assert not len(detector.with_tuning(outcome.tuning).detect(scenes["coffee"], "spoon", closer=False))


def test_a_few_more_photos_go_on_from_the_earlier_word(detector, outcome, toys, teach, scene):
    tuned = detector.with_tuning(outcome.tuning)
    later = teach(tuned, boxed(toys, [7], {"pip": "pip"}))
    assert later.tuning.clashes(outcome.tuning) == ["pip"]
    assert later.tuning.find("pip").photos > outcome.tuning.find("pip").photos
    found = detector.with_tuning(later.tuning).detect(scene, "pip", closer=False)
    assert overlap(found.xyxy, TOYS["pip"]).item() > 0.7


def test_a_lesson_that_learns_badly_never_replaces_a_better_word(detector, outcome, toys, teach, monkeypatch):
    def spoiled(*arguments):
        return [head._replace(reshape=head.reshape + 0.5) for head in fit_heads(*arguments)]

    monkeypatch.setattr("bind.tuning.boxes.course.fit_heads", spoiled)
    later = teach(detector.with_tuning(outcome.tuning), boxed(toys, (7, 12), {"pip": "pip"}))
    assert (later.taught, later.verdict.helped) == ((), False)
    assert later.tuning.entries == outcome.tuning.entries
    assert "did not do better with them: pip" in later.notes[-1]


def test_photos_that_cannot_be_used_block_nothing(detector, toys, encoded, tmp_path):
    good = boxed(toys, [1], {"pip": "pip"})
    (tmp_path / "broken.jpg").write_text("no picture")
    bad = [dataclasses.replace(good[0], name=name, path=tmp_path / name) for name in ("broken.jpg", "gone.jpg")]
    outside = dataclasses.replace(boxed(toys, [2])[0], boxes=(Box((900, 900, 950, 950), "wug"),))
    *_, last = Lesson(detector, Syllabus.of([*good, *bad, outside]), encoded([*good, outside]))
    assert last.outcome.taught == ("pip",)
    assert all(name in " ".join(last.outcome.notes) for name in ("broken.jpg", "gone.jpg", "wug"))


def test_tune_takes_a_labelled_set_and_words_add_up(toys, tmp_path, capsys):
    shutil.copy(toys / "1.jpg", tmp_path)
    left, top, right, bottom = TOY_BOXES[1]["pip"]
    labels = {
        "images": [{"id": 1, "file_name": "1.jpg", "width": 560, "height": 420}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [left, top, right - left, bottom - top]}],
        "categories": [{"id": 1, "name": "Wug"}],
    }
    (tmp_path / "annotations.json").write_text(json.dumps(labels))
    out = shutil.copy(STORED / "0.3.0.tuning.safetensors", tmp_path / "mine.safetensors")
    earlier = Tuning.load(out)
    assert main(["tune", str(tmp_path), "--out", str(out), "--tuning", str(STORED / "0.2.0.tuning.safetensors")]) == 1
    assert "were each taught pip" in capsys.readouterr().err
    assert main(["tune", str(tmp_path), "--out", str(out)]) == 0
    assert Tuning.load(out).words == (*earlier.words, "wug")
    assert not Tuning.load(out).clashes(earlier)


def test_the_solver_reaches_the_minimum_from_logits_that_are_sure_and_wrong():
    random = torch.Generator().manual_seed(0)
    features, (target, weight) = torch.randn(80, 6, generator=random), torch.rand(2, 80, 3, generator=random)
    offset = torch.full((80, 3), -9.0)
    *_, (solution, _) = fit_logistic(features, offset, target, weight, 60)
    solution.requires_grad_()
    logits = offset + features @ solution
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, target, weight, reduction="sum")
    assert torch.autograd.grad(loss + solution.square().sum() / 2, solution)[0].abs().max() < 1e-2
