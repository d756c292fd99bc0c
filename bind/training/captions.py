"""Reads a Hub-style image folder: photos, and a table of their captions."""

import csv
from collections import defaultdict
from pathlib import Path

from bind.errors import InputError
from bind.files import named_file
from bind.queries import tidy
from bind.training.coco import report

CAPTIONS_FILE = "metadata.csv"
HEADER_LINES = 20  # a title or notes may stand above the header


def read_captions(folder: Path) -> dict[Path, list[str]]:
    table = folder / CAPTIONS_FILE
    captions: dict[Path, list[str]] = defaultdict(list)
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        above, delimiter, columns = _header(table, lines)
        name, text = columns.index("file_name"), columns.index("text" if "text" in columns else "caption")
        rows = csv.reader(lines[above:], delimiter=delimiter)
        for row in rows:
            if any(map(str.strip, row[len(columns) :])):
                raise InputError(f"Line {above + rows.line_num} of {table} has too many cells. Put its text in quotes.")
            cells = [tidy(cell) for cell in row] + [""] * len(columns)
            if cells[name] and cells[text]:
                captions[named_file([folder], cells[name])].append(cells[text])
    except UnicodeDecodeError:
        raise InputError(f"{table} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"Cannot read {table}: {error}.") from None
    missing = [f"the photo {path.name} is missing" for path in captions if not path.is_file()]
    report(table, missing if captions else ["no row has both a file name and a caption"])
    return captions


def _header(table: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """-> the header's line number, the delimiter and the columns."""
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        for delimiter in ",;\t":
            columns = [cell.strip().lower().replace(" ", "_") for cell in next(csv.reader([line], delimiter=delimiter))]
            if "file_name" in columns and {"text", "caption"} & set(columns):
                return number, delimiter, columns
    raise InputError(f"{table} needs a header row with the columns file_name and text.")
