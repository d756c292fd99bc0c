"""The photos among the files and folders that a user names."""

from collections.abc import Sequence
from pathlib import Path

from bind.data import ledger
from bind.data.pictures import SUFFIXES
from bind.data.sources import File, files_in
from bind.errors import InputError
from bind.text import listed


def photos_in(given: Sequence[Path]) -> tuple[list[File], list[str]]:
    """-> each photo once, and sentences about what was left out.

    A photo is named by its path within the given folder, so that no output tells where that folder is.
    """
    photos: dict[Path, File] = {}
    others, outputs, unreadable = list[str](), list[str](), list[str]()
    for place in given:
        if not place.is_dir():
            photos.setdefault(place.resolve(), File(place.name, place))
            continue
        files = list(files_in(place, unreadable=unreadable))
        pictures = [file for file in files if file.suffix in SUFFIXES]
        # A folder of nothing but outputs was named in order to search them.
        searched = dict.fromkeys([file for file in pictures if not ledger.kind_of(file.path)] or pictures)
        others += [file.name for file in files if file.suffix not in SUFFIXES]
        outputs += [file.name for file in pictures if file not in searched]
        if not searched:
            raise InputError(f"The folder {place} holds no JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP pictures.")
        prefix = f"{place.resolve().name}/" * (len(given) > 1)
        for file in searched:
            photos.setdefault(file.path.resolve(), File(prefix + file.name, file.path))
    causes = {"not pictures": others, "written by an earlier run": outputs, "folders that cannot be opened": unreadable}
    return list(photos.values()), [
        f"Left out, as {cause}: {listed(names)}." for cause, names in causes.items() if names
    ]
