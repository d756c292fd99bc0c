"""Results as tables for a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from bind.data.decoding import read_text
from bind.data.labels.reading import class_name
from bind.data.sample import Sample
from bind.data.sources import File

COUNTS_FILE, BOXES_FILE = "counts.csv", "boxes.csv"
FILE_COLUMN = "file_name"  # in the zip's images/
_RUNS = re.compile(r"\s*[=+\-@]|[\t\r]")


def _table(rows: Iterable[Sequence[object]]) -> bytes:
    """CSV with the mark by which Excel knows UTF-8. Text that a spreadsheet would run gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows([f"'{c}" if isinstance(c, str) and _RUNS.match(c) else c for c in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def boxes_table(samples: Sequence[Sample], file_names: Sequence[str] = ()) -> bytes:
    """A row a box. One that a person drew has no confidence."""
    header = ("photo", "label", "confidence", "left", "top", "right", "bottom", *[FILE_COLUMN] * bool(file_names))
    rows = [
        (sample.name, entry["label"], entry["confidence"], *entry["box"], *file_names[place : place + 1])
        for place, sample in enumerate(samples)
        for entry in (box.as_json() for box in sample.boxes)
    ]
    return _table([header, *rows])


def counts_table(samples: Sequence[Sample], classes: Sequence[str], file_names: Sequence[str] = ()) -> bytes:
    """A row a photo. A class that was neither looked for nor boxed there gets an empty cell, not 0."""
    rows: list[Sequence[object]] = [("photo", *[FILE_COLUMN] * bool(file_names), *classes)]
    for place, sample in enumerate(samples):
        counts = Counter(box.label for box in sample.boxes)
        cells = (counts.get(name, 0 if name in sample.checked else None) for name in classes)
        rows.append((sample.name, *file_names[place : place + 1], *cells))
    return _table(rows)


def never_asked(counts: File) -> dict[str, set[str]]:
    """The classes with an empty cell, by the photo's name in `images/`. Any other table gives none."""
    header, *rows = list(csv.reader(io.StringIO(read_text(counts.path, counts.name), newline=""))) or [[]]
    if header[:2] != ["photo", FILE_COLUMN]:
        return {}
    classes = [class_name(name[1:] if _RUNS.match(name[1:]) and name[0] == "'" else name) for name in header[2:]]
    return {
        row[1]: {name for name, cell in zip(classes, row[2:], strict=False) if not cell} for row in rows if len(row) > 1
    }
