import shutil

import pytest

from bind import InputError
from bind.data.sample import Box, Sample
from bind.tuning.syllabus import MOST_BOXED, Syllabus


def files(folder, captions):
    for number in range(len(captions)):
        (folder / str(number)).write_text(str(number))
    return [Sample(str(n), folder / str(n), captions=(tuple(caption.split()),)) for n, caption in enumerate(captions)]


def boxed(photo, *words):
    return Sample(photo.name, photo.path, boxes=tuple(Box((0, 0, 5, 5), w) for w in words), checked=frozenset(words))


@pytest.mark.parametrize("seed", range(5))
def test_photos_are_kept_back_only_where_their_words_can_spare_them(tmp_path, seed):
    photos = files(tmp_path, ["rex"] * 8 + ["rex bella"] * 2 + ["once"])
    shutil.copy(photos[0].path, tmp_path / "copy")
    syllabus = Syllabus.of([*photos, Sample("copy", tmp_path / "copy", captions=(("Rex",),))], seed)
    assert syllabus.words == ["rex", "bella"]
    assert (len(syllabus.training), len(syllabus.kept_back)) == (9, 2)
    assert sum("bella" in photo.words for photo in syllabus.training) == 2
    assert "once" in syllabus.notes[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["a"] * 4 + [""], "at least 5"), (["a"] * 501, "limit is 500"), ("abcde", "No word is in 2")],
)
def test_a_lesson_that_cannot_work_is_refused_at_once(tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        Syllabus.of(files(tmp_path, words))


def test_checked_photos_without_any_box_are_refused(tmp_path):
    photo = files(tmp_path, [""])[0]
    with pytest.raises(InputError, match="no box to learn from"):
        Syllabus.of([Sample(photo.name, photo.path, checked=frozenset({"rex"}))])


def test_a_word_with_boxes_is_taught_from_them_and_the_others_from_captions(tmp_path):
    *captioned, last = files(tmp_path, ["rex bella"] * 6)
    syllabus = Syllabus.of([*captioned, boxed(last, "My Rex")])
    assert (syllabus.boxed_words, syllabus.captioned_words) == (["rex"], ["bella"])
    assert syllabus.boxed[0].checked == syllabus.boxed[0].present == {"rex"}
    too_few = Syllabus.of([*captioned[:2], boxed(last, "rex")])
    assert too_few.words == ["rex"]
    assert "captions were left out" in too_few.notes[0]


def test_a_large_set_is_cut_down_without_losing_its_rare_words(tmp_path):
    photos = [boxed(photo, "rare" if n < 3 else "common") for n, photo in enumerate(files(tmp_path, [""] * 600))]
    syllabus = Syllabus.of(photos)
    assert len(syllabus.boxed) == MOST_BOXED
    assert sum("rare" in photo.present for photo in syllabus.boxed) == 3
    assert "100 of the 600" in syllabus.notes[0]
