"""One file of captions -> rows of a photo's name and its caption."""

import csv
import html
import io
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from bind.data.decoding import read_text
from bind.data.pictures import SUFFIXES
from bind.errors import InputError
from bind.text import listed, tidy

MAX_MEGABYTES = 40  # COCO's captions for 40,000 photos take 32
HEADER_LINES = 20  # a title or notes may stand above the header
NAME_COLUMNS = ("file_name", "filename", "image", "image_name", "image_path", "file", "photo", "picture", "path")
TEXT_COLUMNS = (  # best first
    re.compile(r"(text|caption)s?[_.]?\d*"),
    re.compile(
        "description|prompt|comment|sentence|beschreibung|bildunterschrift|légende|descripción|descrição|"
        "descrizione|didascalia|beschrijving|omschrijving|beskrivning|beskrivelse|opis|popis|описание|说明|説明"
    ),
    re.compile("label|tags"),
)
_PHOTO_CELL = re.compile(rf"(.+(?:{'|'.join(map(re.escape, SUFFIXES))}))(?:#\d+)?", re.IGNORECASE)  # Flickr8k's a.jpg#0
# Only HTML's own tags: a made-up word in angle brackets, such as <sks>, is what some people teach.
_INLINE_TAG = re.compile(r"</?(a|b|i|u|s|em|strong|span|font|mark|sub|sup|small|code)(\s[^<>]*)?>", re.IGNORECASE)
_BLOCK_TAG = re.compile(r"</?(p|br|div|li|ul|ol|h\d|td|tr|table|img|html|body)(\s[^<>]*)?/?>", re.IGNORECASE)
_EMPHASIS = re.compile(r"\*\*|\x1b\[[\d;]*m")  # Markdown's, and a terminal's
_ENTITY = re.compile(r"&#?\w{1,32};")


class NoCaptionsError(InputError):
    """The file is of some other kind, such as a README."""


class Row(NamedTuple):
    photo: str
    caption: str


def read_captions(path: Path, name: str) -> str:
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise NoCaptionsError(f"{name} is larger than {MAX_MEGABYTES} MB, the limit for a file of captions.")
    return read_text(path, name)


def plain(caption: str) -> str:
    """Without the markup that comes along from a web page or a catalogue."""
    text = _BLOCK_TAG.sub(" ", _INLINE_TAG.sub("", _EMPHASIS.sub("", caption)))
    return " ".join(tidy(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)).split())


def read_rows(path: Path, name: str) -> list[Row]:
    """A CSV, TSV, JSON Lines or COCO captions file. `name` is what messages call it."""
    parse = _json if PurePosixPath(name).suffix.lower() in (".json", ".jsonl", ".ndjson") else _table
    try:
        rows = [Row(tidy(photo), plain(caption)) for photo, caption in parse(read_captions(path, name), name)]
    except NoCaptionsError:
        raise
    except InputError as error:  # a broken file that names no photo need not stop the others
        content = path.read_bytes().lower().replace(b"\0", b"")
        raise error if any(suffix.encode() in content for suffix in SUFFIXES) else NoCaptionsError(error) from None
    if not (rows := [row for row in rows if all(row)]):
        raise NoCaptionsError(f"In {name}, no row has both a file name and a caption.")
    return rows


def _keys(headings: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", tidy(heading).lower()) for heading in headings]


def _caption_columns(headings: list[str]) -> list[int]:
    keys = _keys(headings)
    return next(filter(None, ([i for i, key in enumerate(keys) if kind.fullmatch(key)] for kind in TEXT_COLUMNS)), [])


def _columns(headings: list[str]) -> tuple[int, list[int]] | None:
    """-> the place of the photo's name, and of each caption."""
    keys, texts = _keys(headings), _caption_columns(headings)
    names = [keys.index(key) for key in NAME_COLUMNS if key in keys]
    return (names[0], texts) if names and texts else None


def _width(cells: list[str]) -> int:
    """Without the empty cells that a spreadsheet adds at the end."""
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _first_rows(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Those that are not blank, each with the number of lines up to its end."""
    rows = csv.reader(itertools.islice(lines, 2 * HEADER_LINES), delimiter=delimiter, skipinitialspace=True)
    return [(rows.line_num, cells) for cells in rows if _width(cells)][:HEADER_LINES]


def _layout(lines: list[str], name: str) -> tuple[int, str, int, list[int], int]:
    """-> the lines above the rows, the delimiter, the name's column, the captions' columns, and how many there are."""
    tried = {delimiter: _first_rows(lines, delimiter) for delimiter in "\t;,|"}
    for delimiter, rows in tried.items():
        for end, cells in rows:
            if columns := _columns(cells):
                return end, delimiter, *columns, _width(cells)
    for delimiter, rows in tried.items():  # the column of photos is known by its values
        for (end, above), (_, cells) in itertools.pairwise([(0, []), *rows]):
            photos = [column for column, cell in enumerate(cells) if _PHOTO_CELL.fullmatch(cell.strip())]
            if not photos or max(_width(cells), _width(above)) < 2:
                continue
            if _width(above) >= max(2, _width(cells)) or (_caption_columns(above) and _width(above) >= 2):
                captions = _caption_columns(above) or _only_text(
                    above, [r for n, r in rows if n > end], photos[0], name
                )
                return end, delimiter, photos[0], captions, _width(above)
            if photos[0] < 2:  # no header: a photo and its caption
                return end, delimiter, photos[0], [1 - photos[0]], 2
    raise NoCaptionsError(f"{name} needs a header row with the columns file_name and text (or image and caption).")


def _only_text(headings: list[str], rows: list[list[str]], photo: int, name: str) -> list[int]:
    """Under headings that say nothing, the captions are the one other column that holds words."""
    worded = [
        column
        for column in range(_width(headings))
        if column != photo and any(letter.isalpha() for cells in rows for letter in "".join(cells[column : column + 1]))
    ]
    if len(worded) > 1:
        choices = listed([tidy(headings[column]) for column in worded])
        raise NoCaptionsError(f"In {name}, the captions could be any of {choices}. Head their column “caption”.")
    return worded


def _table(text: str, name: str) -> Iterator[tuple[str, str]]:
    lines = io.StringIO(text, newline="").readlines()
    try:
        above, delimiter, photo, captions, width = _layout(lines, name)
        rows, line = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True), above + 1
        for cells in rows:
            if any(map(str.strip, cells[width:])):
                raise InputError(f"Line {line} of {name} has too many cells. Put its caption in quotes.")
            swallowed = (part for cell in cells for part in cell.splitlines()[1:])
            if any(_PHOTO_CELL.fullmatch(cell.strip(' "')) for part in swallowed for cell in part.split(delimiter)):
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
