import pytest

from bind import InputError
from bind.data.sets import read_captioned


@pytest.mark.parametrize(
    "table",
    [
        'file_name,text\ncafé.jpg,"a cup, red"\n',
        "My photos\r\n\r\nCaption;File Name\r\na cup, red;cafe\u0301.jpg\r\n;\r\n",
        "sep=\t\nfile_name\ttext\n café.jpg \ta cup, red\t\n",
    ],
)
def test_caption_tables_as_people_save_them(tmp_path, table):
    (tmp_path / "café.jpg").touch()
    (tmp_path / "metadata.csv").write_bytes(table.encode("utf-8-sig"))
    assert [(s.path, s.captions) for s in read_captioned(tmp_path)] == [(tmp_path / "café.jpg", (("cup", "red"),))]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"file_name,text\na.jpg,a cup, red\n", "Line 2 .* too many cells"),
        (b"file_name,text\n", "no row has both"),
        (b"file_name,text\ngone.jpg,cup\n", "gone.jpg is missing"),
        (b"a,b\n1,cup\n", "needs a header row"),
    ],
)
def test_a_bad_caption_table_names_the_cause(tmp_path, table, message):
    (tmp_path / "metadata.csv").write_bytes(table)
    with pytest.raises(InputError, match=message):
        read_captioned(tmp_path)
