"""Reads a Hub-style image folder: photos, and a table of their captions."""

from collections import defaultdict
from pathlib import Path

from bind.data.captions.tables import read_rows
from bind.data.coco import report
from bind.files import named_file

CAPTIONS_FILE = "metadata.csv"


def read_captions(folder: Path) -> dict[Path, list[str]]:
    table = folder / CAPTIONS_FILE
    captions: dict[Path, list[str]] = defaultdict(list)
    for name, caption in read_rows(table, str(table)):
        captions[named_file([folder], name)].append(caption)
    report(table, [f"the photo {path.name} is missing" for path in captions if not path.is_file()])
    return captions
