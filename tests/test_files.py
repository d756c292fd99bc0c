import pytest

from bind import InputError
from bind.files import check_output, write_atomically


def is_note(path):
    return path.read_text().startswith("note")


@pytest.fixture
def folder(tmp_path):
    for name, text in {"old": "note", "input": "note", "letter": "Dear", "empty": "", "locked": "note"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to(tmp_path / "input")
    (tmp_path / "locked").chmod(0o444)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("input", "is an input too"),
        ("link", "is an input too"),
        ("letter", "is not a note"),
        ("locked", "read-only"),
        (".", "is not a file"),
        ("letter/inner/new", "letter is a file, not a folder"),
    ],
)
def test_an_output_that_would_destroy_something_or_fail_is_refused(folder, name, message):
    with pytest.raises(InputError, match=message):
        check_output(folder / name, "a note", is_note, [None, folder / "input"])


def test_a_new_file_or_an_earlier_output_is_let_through_and_nothing_is_made(folder):
    before = set(folder.iterdir())
    for name in ("old", "empty", "inner/new"):
        check_output(folder / name, "a note", is_note, [folder / "input"])
    assert set(folder.iterdir()) == before


def test_writing_keeps_a_link_and_a_private_mode(folder):
    (folder / "input").chmod(0o600)
    write_atomically(folder / "link", b"new")
    assert ((folder / "input").read_text(), (folder / "input").stat().st_mode & 0o777) == ("new", 0o600)
