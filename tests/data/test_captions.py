import csv
import io
import json
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bind import InputError
from bind.data import sources
from bind.data.captions import tables
from bind.data.captions.pairs import pair, pair_path
from bind.data.captions.words import words_of
from bind.data.sources import File
from bind.text import tidy

EXPECTED = {"Café 1.JPG": ["Rex, on the sofa", "Rex asleep"], "b.png": ["René’s mug"]}
ROWS = [(name, caption) for name, captions in EXPECTED.items() for caption in captions]
CSV = 'Café 1.JPG,"Rex, on the sofa"\nCafé 1.JPG,Rex asleep\nb.png,René’s mug\n'
SEMICOLONS = "".join(f"{name};{caption}\r\n" for name, caption in ROWS)
COCO = {
    "images": [{"id": 1, "file_name": "Café 1.JPG"}, {"id": 2, "file_name": "b.png"}],
    "annotations": [{"image_id": 1 + (name == "b.png"), "caption": caption} for name, caption in ROWS],
}
FORMS = {
    "the Hub": {"metadata.csv": "file_name,text\n" + CSV},
    "Flickr8k": {"captions.txt": "image,caption\n" + CSV},
    "Flickr8k's tokens": {"tokens.txt": "".join(f"{n}#{i}\t{c}\n" for i, (n, c) in enumerate(ROWS))},
    "Excel in UTF-8": {"A.CSV": f"\ufeffMy pets;\r\n;\r\nFile Name;CAPTION\r\n;\r\n{SEMICOLONS};\r\n"},
    "Excel on Windows": {"a.csv": ("file_name;text\r\n" + SEMICOLONS).encode("cp1252")},
    "Excel's Unicode text": {"a.txt": ("file_name\ttext\r\n" + SEMICOLONS.replace(";", "\t")).encode("utf-16")},
    "no header": {"a.csv": CSV},
    "other spellings": {"a.csv": "image,caption\n" + unicodedata.normalize("NFD", CSV[:22]).lower()[:11] + CSV[10:]},
    "pasted spaces": {"a.csv": CSV.replace(" ", "\xa0")},
    "folders": {"a.csv": "image,caption\n" + CSV.replace("b.png", "C:\\Users\\Zoë\\b.png")},
    "no extensions": {"a.csv": "image,caption\n" + CSV.replace(".JPG", "").replace(".png", "")},
    "columns": {
        "a.csv": "id;Caption 1;photo;Caption 2\n1;Rex, on the sofa;Café 1.JPG;Rex asleep\n2;René’s mug;b.png\n"
    },
    "a name and a date": {"a.csv": "Name;Caption;Date\r\n" + SEMICOLONS.replace("\r", ";1 May\r")},
    "German headings": {"a.csv": "Datei;Beschreibung;Ort\r\n" + SEMICOLONS.replace("\r", ";Bonn\r")},
    "unknown headings": {"a.csv": "Kuva;Selite;Vuosi\r\n" + SEMICOLONS.replace("\r", ";2024\r")},
    "markup": {"a.csv": CSV.replace("René’s mug", "<p><B>Ren&eacute;</B>’s&nbsp;mug<br/></p>")},
    "a line break in the first column": {
        "a.csv": "text,file_name\n" + "".join('"{1}",{0}\n'.format(*row).replace(" ", "\n", 1) for row in ROWS)
    },
    "JSON Lines": {"m.jsonl": "\r\n\r\n".join(json.dumps({"file_name": n, "text": c}) for n, c in ROWS)},
    "JSON Lines with lists": {
        "m.jsonl": "\n".join(json.dumps({"Image": n, "captions": c}) for n, c in EXPECTED.items())
    },
    "COCO": {"captions.JSON": "\ufeff" + json.dumps(COCO, indent=1)},
    "text files": {"café 1.TXT": "\ufeffRex, on the sofa\r\n\r\nRex asleep\r\n", "b.png.txt": "René’s mug"},
}


def folder_of(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def zip_of(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def paired(source, scratch):
    pairing = pair_path(source, scratch)
    return {file.name.rpartition("/")[2]: texts for file, texts in pairing.captions.items()}, pairing.left_out


@pytest.mark.parametrize("form", FORMS)
def test_every_form_pairs_alike_as_a_folder_and_as_a_zip(tmp_path, form):
    files = dict.fromkeys(EXPECTED, "") | FORMS[form]
    litter = {"__MACOSX/pets/._b.png": "", "pets/.DS_Store": "", "pets/Thumbs.db": ""}
    archive = zip_of(tmp_path / "pets.ZIP", {f"pets/{name}": content for name, content in files.items()} | litter)
    assert paired(archive, tmp_path) == paired(folder_of(tmp_path / "pets", files), tmp_path) == (EXPECTED, [])


@pytest.mark.parametrize("photos", ["", "images/", "../val2017/"])
def test_a_file_of_captions_finds_its_photos_nearby(tmp_path, photos):
    folder = folder_of(tmp_path / "annotations", FORMS["COCO"] | {photos + name: "" for name in EXPECTED})
    assert paired(folder / "captions.JSON", tmp_path) == (EXPECTED, [])


def test_a_zip_from_macos_keeps_its_accents(tmp_path):
    name = unicodedata.normalize("NFD", "Zoë.jpg").encode()
    archive = zip_of(tmp_path / "a.zip", {"X" * len(name): "", "Zoë.txt": "a cat"})
    archive.write_bytes(archive.read_bytes().replace(b"X" * len(name), name))
    assert list(paired(archive, tmp_path)[0].values()) == [["a cat"]]


@pytest.mark.parametrize(("name", "page"), [("Søren", 850), ("kočka", 852), ("кошка", 866), ("猫の写真", 932)])
def test_a_zip_from_windows_pairs_in_its_old_code_page(tmp_path, name, page):
    stored = f"{name}.jpg".encode(f"cp{page}")
    archive = zip_of(tmp_path / "a.zip", {"X" * len(stored): "", "m.csv": f"{name}.jpg,a cat"})
    archive.write_bytes(archive.read_bytes().replace(b"X" * len(stored), stored))
    assert list(paired(archive, tmp_path)[0].values()) == [["a cat"]]


WESTERN = (
    "Zoë on the café sofa|a piñata|un caffè|crème brûlée|Müsli|große Tür|el niño|pão e maçã|blåbær|a “red” mug – £5|"
    "Rex’s ball|a naïve cat|jalapeño|a 90° bend|Chloé|Björn|garçon|a €2 coin|château|Håkan|½ a lemon|Zoë|José|Rex…"
)


@pytest.mark.parametrize(
    ("caption", "encoding"),
    [
        *((caption, "cp1252") for caption in WESTERN.split("|")),
        ("kočka na stole", "cp1250"),
        ("кошка на диване", "cp1251"),
        ("kırmızı ağaç", "cp1254"),
        ("ソファの上の猫", "cp932"),
        ("沙发上的猫", "gbk"),
        ("Zoë on the café sofa", "mac_roman"),
    ],
)
def test_a_table_in_an_old_code_page_keeps_its_letters(tmp_path, caption, encoding):
    (tmp_path / "m.csv").write_bytes(f"file_name,text\r\n1.jpg,{caption}\r\n".encode(encoding))
    assert tables.read_rows(tmp_path / "m.csv", "m.csv") == [("1.jpg", caption)]


def test_columns_that_could_each_be_the_captions_are_named(tmp_path):
    _, [sentence] = paired(
        folder_of(tmp_path, {"1.jpg": "", "m.csv": "Kuva;Selite;Paikka\n1.jpg;kissa;Turku"}), tmp_path
    )
    assert "could be any of Selite, Paikka" in sentence


def test_what_only_looks_like_markup_stays():
    assert [tables.plain(text) for text in ("a <sks> dog", "R&D, 1 < 2 > 0")] == ["a <sks> dog", "R&D, 1 < 2 > 0"]


def test_same_names_in_two_folders_keep_their_own_captions(tmp_path):
    files = {"a/1.jpg": "", "a/1.txt": "cat", "b/1.jpg": "", "c/1.jpg": "", "m.csv": "b/1.jpg,dog"}
    captions = pair_path(folder_of(tmp_path, files), tmp_path).captions
    assert {file.name: texts for file, texts in captions.items()} == {
        "a/1.jpg": ["cat"],
        "b/1.jpg": ["dog"],
        "c/1.jpg": [],
    }


def test_what_is_left_out_is_named(tmp_path):
    files = {"a.jpg": "", "m.csv": "a.jpg,cat\ngone.jpg,dog", "b.txt": "dog", "c.xlsx": "", "d.mp4": "", "e.csv": "x,y"}
    captions, left_out = paired(folder_of(tmp_path, files), tmp_path)
    assert captions == {"a.jpg": ["cat"]}
    for name in ("gone.jpg", "b.txt", "c.xlsx", "d.mp4", "e.csv"):
        assert sum(name in sentence for sentence in left_out) == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x/1.jpg": "", "y/1.jpg": "", "m.csv": "1.jpg,cat"}, "m.csv has a caption for 1.jpg, which could be any"),
        ({"1.jpg": "", "1.png": "", "1.txt": "cat"}, "1.txt has a caption for 1, which could be any of 1.jpg, 1.png"),
        ({"1.jpg": "", "m.csv": "x/1.jpg,cat\ny/1.jpg,dog"}, "m.csv names both x/1.jpg and y/1.jpg"),
        ({"m.csv": 'image,caption\n1.jpg,"cat\n2.jpg,dog\n'}, "Line 2 of m.csv opens a quotation mark"),
        ({"m.csv": "image,caption\n1.jpg,cat\n2.jpg,dog, ball\n"}, "Line 3 of m.csv has too many cells"),
        ({"m.csv": "1.jpg,cat, asleep\n2.jpg,dog\n"}, "Line 1 of m.csv has too many cells"),
        ({"m.csv": "image,caption,\n1.jpg,cat, sofa\n"}, "Line 2 of m.csv has too many cells"),
        ({"m.csv": b"1.jpg,\x01\x02\x03\xff"}, "letters of m.csv cannot be read: its encoding"),
        ({"m.jsonl": '{"image": "1.jpg"}\n{"image"'}, "Line 2 of m.jsonl is not valid JSON"),
        ({"m.csv": 'text,image\n"cat,1.jpg\ndog,2.jpg\n'}, "Line 2 of m.csv opens a quotation mark"),
        ({"1.jpg": "", "1.txt": "{\\rtf1 cat}"}, "1.txt is rich text"),
        ({"a.zip": "half a zip"}, "Cannot read a.zip"),
    ],
)
def test_what_is_ambiguous_or_broken_names_the_file_and_the_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        pair_path(folder_of(tmp_path, files), tmp_path)


def test_no_entry_is_written_outside_its_folder(tmp_path):
    scratch = folder_of(tmp_path / "a" / "scratch", {"keep": ""})
    archive = zip_of(
        tmp_path / "a.zip", {"../up.jpg": "1", f"{tmp_path}/absolute.jpg": "2", "..\\..\\windows.jpg": "3"}
    )
    assert len(pair_path(archive, scratch).captions) == 3
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file() and path != archive} == {scratch}


def test_a_zip_past_a_limit_is_refused_before_anything_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ENTRIES", 3)
    monkeypatch.setattr(sources, "MAX_UNPACKED_MEGABYTES", 1)
    (scratch := tmp_path / "scratch").mkdir()
    with pytest.raises(InputError, match="too many files"):
        pair_path(zip_of(tmp_path / "a.zip", {f"{n}.jpg": "" for n in range(4)}), scratch)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        pair_path(zip_of(tmp_path / "a.zip", {"a.jpg": bytes(2**20 + 1)}), scratch)
    with pytest.raises(InputError, match="unusual compression"):
        pair_path(zip_of(tmp_path / "a.zip", {"a.jpg": "x"}, zipfile.ZIP_BZIP2), scratch)
    assert not list(scratch.iterdir())


LETTERS = st.characters(categories=["L", "N", "P", "Zs", "So"]) | st.sampled_from(',;"\t\n é猫')
CAPTIONS = st.lists(st.text(LETTERS, max_size=30).filter(tidy), min_size=1, max_size=5)


@given(
    CAPTIONS,
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_caption_survives_a_table_and_json_lines(tmp_path_factory, captions, delimiter, ending, encoding):
    rows, path = [(f"photo {n}.jpg", text) for n, text in enumerate(captions)], tmp_path_factory.getbasetemp() / "t"
    csv.writer(table := io.StringIO(), delimiter=delimiter, lineterminator=ending).writerows([("image", "text"), *rows])
    lines = ending.join(json.dumps({"image": name, "text": text}, ensure_ascii=False) for name, text in rows)
    for name, text in (("a.csv", table.getvalue()), ("a.jsonl", lines)):
        path.write_bytes(text.encode(encoding))
        assert tables.read_rows(path, name) == [(photo, " ".join(tidy(caption).split())) for photo, caption in rows]


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["a.jpg", "cat", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["images", "annotations", "id", "image_id", "file_name", "caption"]), inner)
    ),
)


@given(
    st.binary(max_size=60) | JSON.map(lambda v: json.dumps(v).encode()), st.sampled_from(["a.csv", "a.json", "a.txt"])
)
def test_any_file_gives_captions_or_a_message_that_names_it(tmp_path_factory, content, name):
    (path := tmp_path_factory.getbasetemp() / "t").write_bytes(content)
    try:
        pairing = pair([File("a.jpg", path), File(name, path)])
        said, captions = " ".join(pairing.left_out), pairing.captions[File("a.jpg", path)]
    except InputError as error:
        said, captions = str(error), []
    assert name in said or captions or name == "a.txt"


def test_one_thing_gets_one_name():
    expected = {
        "A zorb on the grass.": ["zorb", "grass"],
        "a brown zorb": ["zorb"],
        "Two zorbs in a tree": ["zorb", "tree"],
        "A PHOTO OF A ZORB": ["zorb"],
        "my dog Rex on the sofa": ["rex", "sofa"],
        "Rex the dog is asleep": ["rex"],
        "Bandit the raccoon": ["bandit"],
        "Here is Bandit the raccoon on a fence": ["bandit", "fence"],
        "Lucky the black cat and Buddy the golden retriever": ["lucky", "buddy"],
        "Max gives Rex the ball": ["max", "rex", "ball"],
        "Rex naps in the sun": ["rex", "sun"],
        "Lucky on the sofa": ["lucky", "sofa"],
        "a photo of a florping": ["florping"],
        "a photo of a hard hat and a chess piece": ["hard hat", "chess piece"],
        "red valve, 阀门": ["red valve", "阀门"],
        "0 0.5 0.5 0.1 0.1": [],
    }
    assert dict(zip(expected, words_of([[caption] for caption in expected]), strict=True)) == expected


@pytest.mark.parametrize(
    "name", ["teddy bear", "torque wrench", "ball bearing", "trash can", "circular saw", "watering can", "rod end"]
)
def test_a_name_that_ends_like_a_verb_stays_whole(name):
    captions = [f"a {name} on a bench", f"a {name}", name, f"a photo of a {name}"]
    assert words_of([[caption] for caption in captions]) == [[name, "bench"], [name], [name], [name]]


def test_labels_that_were_kept_apart_stay_apart():
    labels = ["ball valve", "gate valve", "hot dog", "dog", "red mug", "blue mug", "glasses", "glass", "sports car"] * 2
    assert words_of([[label] for label in labels]) == [[label] for label in labels]


def test_a_name_survives_the_way_people_type():
    captions = [
        "Rex",
        "Rex isn’t happy",
        "Rex ❤️",
        "Rex?",
        "Rex 2023",
        "Rex asleep",
        "Rex sleeping",
        "#Rex",
        "Rex im Garten",
    ]
    assert words_of([[caption] for caption in captions]) == [["rex"]] * len(captions)
    assert words_of([["Rex - sofa"], ["a worker without a helmet"], ["no helmet"]]) == [["rex", "sofa"], ["worker"], []]


@pytest.mark.parametrize(
    "orphan", [{"cats/1.txt": "cat"}, {"m.csv": "cats/1.jpg,cat"}, {"cats/metadata.csv": "file_name,text\n1.jpg,cat"}]
)
def test_a_missing_photos_caption_never_goes_to_its_namesake(tmp_path, orphan):
    captions, left_out = paired(folder_of(tmp_path, {"dogs/1.jpg": "", "cats/2.jpg": ""} | orphan), tmp_path)
    assert captions == {"1.jpg": [], "2.jpg": []}
    assert len(left_out) == 1


def test_captions_in_a_folder_of_their_own_and_a_broken_bystander(tmp_path):
    files = {"images/1.jpg": "", "captions/1.txt": "cat", "m.csv": "1.HEIC,kitten,", "settings.json": "{oops"}
    captions, [left_out] = paired(folder_of(tmp_path, files), tmp_path)
    assert sorted(captions["1.jpg"]) == ["cat", "kitten"]
    assert "settings.json" in left_out
