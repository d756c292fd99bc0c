import pytest
import torch

from bind.data.sample import Sample
from bind.inference.answer import from_rows
from bind.tuning.boxes.checks import Evidence, Predicted, average_precision, falls_short
from bind.tuning.boxes.photos import Labels
from bind.tuning.captions.course import check_of
from bind.tuning.course import Comparison
from bind.tuning.verdict import Check, Count, judge

FAINT, THING = (from_rows([([10, 10, 50, 50], confidence, 0, "rex")]) for confidence in (0.14, 0.86))
SCENE, NONE = from_rows([([0, 0, 100, 100], 0.9, 0, "rex")]), from_rows([])


@pytest.mark.parametrize(
    ("photos", "helped", "start"),
    [
        ([("rex", FAINT, THING)] * 3, True, "It helped"),
        ([("rex", SCENE, THING)] * 3, True, "It helped"),
        ([("rex", FAINT, THING)], None, "It cannot tell whether that helped, from so few photos"),
        ([("rex", NONE, SCENE)] * 3, None, "It cannot tell"),
        ([("rex", THING, THING)] * 3, None, "It cannot tell"),
        ([("rex", NONE, THING)] * 3 + [("rex", THING, NONE)] * 2, None, "It cannot tell"),
        ([("rex", THING, NONE)] * 3, False, "It made things worse"),
        ([("cat", NONE, THING)] * 3, False, "It made things worse"),
    ],
)
def test_the_verdict_says_no_more_than_the_photos_show(tmp_path, photos, helped, start):
    checks = []
    for number, (word, before, after) in enumerate(photos):
        (path := tmp_path / str(number)).write_text(str(number))
        checks.append(
            check_of("rex", Comparison(Sample("", path, captions=((word,),)), (100, 100), before, after), 0.4)
        )
    verdict = judge(checks, changed=True, captioned=True)
    assert verdict.text.startswith(start)
    assert verdict.helped is helped


@pytest.mark.parametrize(("checked", "expected"), [(True, (1 + 2 / 4) / 2), (False, 1)])
def test_a_second_box_on_a_thing_and_a_stray_one_are_wrong_only_in_a_checked_photo(checked, expected):
    first, second, stray = [0, 0, 0.2, 0.2], [0.5, 0.5, 0.7, 0.7], [0.8, 0, 1, 0.2]
    found = Predicted(torch.tensor([first, first, stray, second]), torch.tensor([0.9, 0.8, 0.7, 0.6]))
    labels = Labels(torch.tensor([first, second]), torch.zeros(0, 4), torch.zeros(0, 4), checked)
    assert average_precision([found], [labels]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("photos", "change", "gain", "taught_before", "left"),
    [
        (3, -0.1, 0, True, True),
        (3, -0.1, 0, False, False),  # its checked versions saw only two photos
        (3, -0.6, 0, False, True),
        (20, 0, 0, False, True),
        (20, 0.1, 0, False, False),
        (20, 0, 1, True, False),
        (4, 0, -1, False, True),
    ],
)
def test_a_boxed_word_is_left_as_it_is_where_the_photos_speak_against_it(
    tmp_path, photos, change, gain, taught_before, left
):
    checks = []
    for number in range(photos):
        (path := tmp_path / str(number)).write_text(str(number))
        checks.append(Check(Sample("", path), 1, Count(0, 0), Count(0, 0), gain))
    word = Evidence(checks, change)
    assert falls_short(word, [word], taught_before) is left
