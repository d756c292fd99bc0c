"""One file of captions -> rows of a photo's name and its caption."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from bs4 import UnicodeDammit

from bind.data.pictures import SUFFIXES
from bind.errors import InputError
from bind.text import tidy

TABLES = frozenset({".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json"})
MAX_MEGABYTES = 40  # COCO's captions for 40,000 photos take 32
HEADER_LINES = 20  # a title or notes may stand above the header
NAME_COLUMNS = ("file_name", "filename", "image", "image_name", "image_path", "file", "photo", "picture", "path")
TEXT_COLUMNS = tuple(
    map(re.compile, (r"(text|caption)s?[_.]?\d*", "description|prompt|comment|sentence", "label|tags"))
)
_PHOTO_CELL = re.compile(rf"(.+(?:{'|'.join(map(re.escape, SUFFIXES))}))(?:#\d+)?", re.IGNORECASE)  # Flickr8k's a.jpg#0
# What other code pages look like when they are taken for Windows-1252.
_GARBLED = re.compile(r"[^\x00-\x7f]{4}|[a-z][À-ÖŠŽŸ]|[A-Z][ŠŽŸ][a-z]|\w[¹³¿][a-z]")


class NoCaptionsError(InputError):
    """The file is of some other kind, such as a README."""


class Row(NamedTuple):
    photo: str
    caption: str


def read_text(path: Path, name: str) -> str:
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise NoCaptionsError(f"{name} is larger than {MAX_MEGABYTES} MB, the limit for a file of captions.")
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if not str(decoded.original_encoding).startswith("utf") and _GARBLED.search(text):
        raise InputError(f"The letters of {name} cannot be read. Save it as UTF-8.")
    return text


def read_rows(path: Path, name: str) -> list[Row]:
    """A CSV, TSV, JSON Lines or COCO captions file. `name` is what messages call it."""
    parse = _json if PurePosixPath(name).suffix.lower() in (".json", ".jsonl", ".ndjson") else _table
    try:
        rows = [Row(tidy(photo), tidy(caption)) for photo, caption in parse(read_text(path, name), name)]
    except NoCaptionsError:
        raise
    except InputError as error:  # a broken file that names no photo need not stop the others
        content = path.read_bytes().lower().replace(b"\0", b"")
        raise error if any(suffix.encode() in content for suffix in SUFFIXES) else NoCaptionsError(error) from None
    if not (rows := [row for row in rows if all(row)]):
        raise NoCaptionsError(f"In {name}, no row has both a file name and a caption.")
    return rows


def _columns(headings: list[str]) -> tuple[int, list[int]] | None:
    """-> the place of the photo's name, and of each caption."""
    keys = [re.sub(r"[\s-]+", "_", tidy(heading).lower()) for heading in headings]
    names = [keys.index(key) for key in NAME_COLUMNS if key in keys]
    texts = [found for kind in TEXT_COLUMNS if (found := [i for i, key in enumerate(keys) if kind.fullmatch(key)])]
    return (names[0], texts[0]) if names and texts else None


def _width(cells: list[str]) -> int:
    """Without the empty cells that a spreadsheet adds at the end."""
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _layout(lines: list[str], name: str) -> tuple[int, str, int, list[int], int]:
    """-> the lines above the rows, the delimiter, the name's column, the captions' columns, and how many there are."""
    tried = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        for number, line in enumerate(lines[:HEADER_LINES])
        for delimiter in "\t;,|"
    ]
    for number, delimiter, cells in tried:
        if columns := _columns(cells):
            return number + 1, delimiter, *columns, _width(cells)
    for number, delimiter, cells in tried:  # no header: a photo, then its caption
        if _width(cells) >= 2 and _PHOTO_CELL.fullmatch(cells[0].strip()):
            return number, delimiter, 0, [1], 2
    raise NoCaptionsError(f"{name} needs a header row with the columns file_name and text (or image and caption).")


def _table(text: str, name: str) -> Iterator[tuple[str, str]]:
    lines = io.StringIO(text, newline="").readlines()
    try:
        above, delimiter, photo, captions, width = _layout(lines, name)
        rows, line = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True), above + 1
        for cells in rows:
            if any(map(str.strip, cells[width:])):
                raise InputError(f"Line {line} of {name} has too many cells. Put its caption in quotes.")
            swallowed = lines[line : above + rows.line_num]  # the further lines of a cell that spans several
            if any(_PHOTO_CELL.fullmatch(cell.strip(' "\r\n')) for own in swallowed for cell in own.split(delimiter)):
                raise InputError(f"Line {line} of {name} opens a quotation mark that it does not close.")
            cells += [""] * width
            found = _PHOTO_CELL.fullmatch(cells[photo].strip())
            if found or _columns(cells) is None:  # the header comes again where two files were joined
                yield from ((found[1] if found else cells[photo], cells[column]) for column in captions)
            line = above + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"Cannot read {name}: {error}. Is a quotation mark left open?") from None


def _json(text: str, name: str) -> Iterator[tuple[str, str]]:
    values, decoder, blank = [], json.JSONDecoder(), re.compile(r"[\s\ufeff]*")
    at = len(text) - len(text.lstrip())
    try:
        while at < len(text):  # one value, or one a line
            value, at = decoder.raw_decode(text, at)
            values += value if isinstance(value, list) else [value]
            at = gap.end() if (gap := blank.match(text, at)) else at
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno} of {name} is not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise NoCaptionsError(f"{name} holds JSON that is not captions.") from None
    for value in values:
        if isinstance(value, dict):
            yield from _coco(value, name) if "annotations" in value else _record(value)


def _record(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    cells = list(record.values())
    if columns := _columns(list(record)):
        photo, captions = columns
        for value in (cells[column] for column in captions):
            texts = value if isinstance(value, list) else [value]
            yield from ((str(cells[photo] or ""), str(text)) for text in texts if isinstance(text, str | int))
    else:  # {"a.jpg": "a caption"}
        for key, value in record.items():
            if _PHOTO_CELL.fullmatch(key):
                yield from _record({"file_name": key, "text": value})


def _coco(data: dict[str, Any], name: str) -> Iterator[tuple[str, str]]:
    try:
        photos: dict[str, str] = {}
        for image in data["images"]:
            if photos.setdefault(str(image["id"]), image["file_name"]) != image["file_name"]:
                raise InputError(f"In {name}, two photos have the id {image['id']}.")
        for entry in data["annotations"]:
            photo = photos.get(str(entry["image_id"]), f"the id {entry['image_id']}")
            yield from _record({"file_name": photo, "text": entry["caption"]})
    except (KeyError, TypeError):
        raise NoCaptionsError(
            f"{name} is not a COCO captions file: each image needs an id and a file_name, "
            "and each annotation an image_id and a caption."
        ) from None
