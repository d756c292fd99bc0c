"""What the readers of every format share: the set's files by name, and the samples and faults found so far."""

import math
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from bind.data.decoding import read_text
from bind.data.pictures import SUFFIXES, upright_size
from bind.data.sample import Box, Category, Sample
from bind.data.sources import File, spellings
from bind.errors import InputError
from bind.text import listed, normal_form, tidy

SUBSETS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


def key(name: str) -> str:
    """The same for a path as Windows, macOS and Linux spell it."""
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip().replace("\\", "/")).casefold())


def _subsets(path: str) -> set[str]:
    return {SUBSETS[folder] for folder in path.split("/")[:-1] if folder in SUBSETS}


def class_name(label: str) -> str:
    """The name as a query: label files write `traffic_light`."""
    return normal_form(tidy(label.replace("_", " ")))


def listed_classes(file: File) -> list[str]:
    """A file with a class on each line. A blank line within it keeps its place, since classes go by number."""
    return [class_name(line) for line in read_text(file.path, file.name).rstrip().splitlines()]


class Reading:
    def __init__(self, files: Sequence[File], strict_boxes: bool, root: Path | None = None) -> None:
        """Labels can name a photo outside `files` only if `root`, the folder that holds them on disk, is given."""
        self.files, self.strict_boxes, self.root = files, strict_boxes, root
        self.photos = [file for file in files if file.suffix in SUFFIXES]
        self.samples: list[Sample] = []
        self.faults: list[str] = []
        self._by_last_part: dict[str, list[tuple[str, File]]] = defaultdict(list)
        for photo in self.photos:
            for spelling in map(key, spellings(photo.name)):
                last = posixpath.basename(spelling)
                for form in (last, posixpath.splitext(last)[0]):
                    self._by_last_part[form].append((spelling, photo))

    def photo(self, name: str, folders: Sequence[str]) -> File | None:
        """The photo that labels name, with or without its extension: in the first of the folders, or else anywhere.

        Tools write paths of the machine that they ran on, so only as much of the name's end counts as agrees.
        """
        name = name.strip().replace("\\", "/")
        if self.root and name.startswith(("/", "../")) and (self.root / name).is_file():
            return File(posixpath.basename(name), self.root / name)
        parts = key(name).split("/")
        meant = _subsets(f"{folders[0]}/{key(name)}")
        namesakes = [  # a photo that is missing from train is never taken from test
            (path, photo)
            for path, photo in self._by_last_part.get(parts[-1], [])
            if not meant or _subsets(path) <= meant
        ]
        if len({photo for _, photo in namesakes}) < 2:
            return namesakes[0][1] if namesakes else None
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        places = [key(posixpath.join(folder, ending)) for ending in endings if ending for folder in folders]
        for place in [*places, None]:
            found = [photo for path, photo in namesakes if place in (path, posixpath.splitext(path)[0], None)]
            if len(found := list(dict.fromkeys(found))) > 1:
                exact = [photo for photo in found if photo.name.endswith(posixpath.basename(name))]
                if len(exact) != 1:
                    raise InputError(f"{name} could be any of {listed([photo.name for photo in found])}")
                return exact[0]
            if found:
                return found[0]
        return None

    def size(self, photo: File) -> tuple[int, int]:
        return upright_size(photo.path, photo.name)

    def usable(self, box: Box, size: tuple[int, int]) -> bool:
        left, top, right, bottom = box.xyxy
        lies_in = max(left, 0) < min(right, size[0]) and max(top, 0) < min(bottom, size[1])
        return all(map(math.isfinite, box.xyxy)) and (lies_in or not self.strict_boxes)


def numbered(names: Iterable[str], first: int) -> list[Category]:
    """Classes whose names differ only in case or spacing are one."""
    places: dict[str, int] = {}
    for place, name in enumerate(names, first):
        places.setdefault(name, place)
    return [Category(place, name) for name, place in places.items() if name]
