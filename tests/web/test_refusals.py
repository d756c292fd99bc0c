import errno
from typing import Annotated

import pydantic
import pytest

from bind.errors import InputError
from bind.web.refusals import DISK_FULL, in_plain_words


class Photo(pydantic.BaseModel):
    name: Annotated[str, pydantic.Field(max_length=5)] = ""
    boxes: list[int] = pydantic.Field([], max_length=2)


class Request(pydantic.BaseModel):
    photos: list[Photo] = pydantic.Field(min_length=1, max_length=1000)


@pytest.mark.parametrize(
    ("photos", "sentence"),
    [
        ([{}] * 1200, "That is 1,200 photos, and the page takes 1,000 at a time."),
        ([{"boxes": [1, 2, 3]}], "That is 3 boxes, and the page takes 2 at a time."),
        ([{"name": "too long"}], "A name has 8 characters, and the page takes 5."),
        ([], "There are no photos yet."),
        ([{"boxes": ["x"]}], "The server cannot use what was sent as “boxes”. Please reload the page and try again."),
    ],
)
def test_a_limit_is_refused_in_our_words(photos, sentence):
    with pytest.raises(pydantic.ValidationError) as refusal:
        Request(photos=photos)
    assert in_plain_words(refusal.value) == sentence


def test_a_full_disk_is_named_whatever_it_was_taken_for():
    error = InputError("Cannot read /tmp/private/a.zip: the file is damaged.")
    assert in_plain_words(error) == str(error)
    error.__cause__ = OSError(errno.ENOSPC, "No space left on device")
    assert in_plain_words(error) == DISK_FULL
