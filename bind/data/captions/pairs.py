"""Pairs photos with their captions, and says what it left out."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bind.data.captions.tables import NoCaptionsError, plain, read_captions, read_rows
from bind.data.pictures import SUFFIXES
from bind.data.sources import TABLES, File, files_in, spellings, unpacked
from bind.errors import InputError
from bind.text import listed

SPREADSHEETS = frozenset({".xlsx", ".xls", ".ods", ".numbers"})


@dataclass(frozen=True)
class Pairing:
    captions: dict[File, list[str]]  # every photo, with no captions if none was found
    left_out: list[str]  # a sentence for each thing that was not used


def pair_path(source: Path, scratch: Path, photos: Path | None = None) -> Pairing:
    """A folder, a zip, or a file of captions whose photos lie near it or in the folder `photos`."""
    for path in (source, photos):
        if path and not path.exists():
            raise InputError(f"There is no {path}.")
    file = File(source.name, source)
    files = list(files_in(source)) if source.is_dir() else [file]
    if source.is_file() and file.suffix != ".zip" and not photos:
        if file.suffix in TABLES:  # a name may lead anywhere; otherwise photos lie at most two folders down
            names = dict.fromkeys(row.photo.replace("\\", "/") for row in read_rows(source, source.name))
            named = [File(name, source.parent / name) for name in names if name.startswith(("/", "../"))]
            files += [photo for photo in named if photo.path.is_file()]
        photos = source.resolve().parent.parent if source.resolve().parent.name == "annotations" else source.parent
        files += [photo for photo in files_in(photos, depth=3) if photo.suffix in SUFFIXES]
    elif photos:
        files += [photo for photo in files_in(photos) if photo.suffix in SUFFIXES]
    return pair(unpacked(dict.fromkeys(files), scratch))


def pair(files: Sequence[File]) -> Pairing:
    """Raises `InputError` where a caption could belong to more than one photo, or a file of captions is broken."""
    photos = _Photos([file for file in files if file.suffix in SUFFIXES])
    captions: dict[File, list[str]] = {photo: [] for photo in photos.all}
    left_out, others, orphans = [], [], []
    for file in files:
        if file.suffix == ".txt" and (photo := photos.named(posixpath.basename(file.name)[:-4], file)):
            captions[photo] += _lines(file)
        elif file.suffix in TABLES:
            try:
                left_out += _add_table(file, photos, captions)
            except NoCaptionsError as error:
                orphans.append(file.name) if file.suffix == ".txt" else left_out.append(str(error))
        elif file.suffix in SPREADSHEETS:
            left_out.append(f"{file.name} is a spreadsheet. Save it as CSV, and add that.")
        elif file.suffix not in SUFFIXES:
            others.append(file.name)
    if orphans:
        left_out.append(f"No photo has the same name as {listed(orphans)}.")
    if others:
        left_out.append(f"Neither photos nor captions: {listed(others)}.")
    return Pairing(
        {photo: list(dict.fromkeys(texts)) for photo, texts in captions.items()},
        left_out,
    )


def _lines(file: File) -> list[str]:
    text = read_captions(file.path, file.name)
    if text.startswith("{\\rtf"):
        raise InputError(f"{file.name} is rich text. Save it as plain text.")
    return [line for line in map(plain, text.splitlines()) if line]


def _add_table(table: File, photos: "_Photos", captions: dict[File, list[str]]) -> list[str]:
    found: dict[str, File | None] = {}
    claimed: dict[File, str] = {}
    for name, caption in read_rows(table.path, table.name):
        if name not in found:
            photo = found[name] = photos.named(name, table)
            # A browser sends no folders, so "cats/1.jpg" and "dogs/1.jpg" may both seem to mean one "1.jpg".
            if photo and _shared(other := claimed.setdefault(photo, name), name) < min(map(_depth, (other, name))):
                raise InputError(
                    f"{table.name} names both {other} and {name}, and either could be {photo.name}. "
                    "Add the folders in a zip, or give the photos different names."
                )
        if photo := found[name]:
            captions[photo].append(caption)
    missing = [name for name, photo in found.items() if not photo]
    return [f"{table.name} names photos that are not here: {listed(missing)}."] if missing else []


def _parts(name: str) -> list[str]:
    """NFKC also makes plain the narrow space in the name of a macOS screenshot."""
    return posixpath.normpath(unicodedata.normalize("NFKC", name).replace("\\", "/")).split("/")


def _split(name: str) -> tuple[tuple[str, ...], str]:
    *folder, last = _parts(name.casefold())
    return tuple(folder), last


def _depth(name: str) -> int:
    return len(_parts(name))


def _shared(a: str, b: str) -> int:
    """How many of the last parts of two names agree; the very last is taken to."""
    return 1 + len(posixpath.commonprefix([_parts(name.casefold())[-2::-1] for name in (a, b)]))


class _Photos:
    """Finds a photo by a name that may differ in case, Unicode form and folders, or lack its extension."""

    def __init__(self, photos: list[File]) -> None:
        self.all, self.folders = photos, set[tuple[str, ...]]()
        self.by_name: dict[tuple[object, str], list[File]] = defaultdict(list)  # by a place, and the name's last part
        for photo, name in ((file, spelling) for file in photos for spelling in spellings(file.name)):
            folder, last = _split(name)
            self.folders.update(folder[:depth] for depth in range(len(folder) + 1))
            stem, suffix = posixpath.splitext(last)
            for spelling in (last, stem, *[f"{stem}.heic", f"{stem}.jpeg"] * (suffix == ".jpg")):  # phones convert
                for place in (folder, folder[-1] if folder else "", None):
                    self.by_name[place, spelling].append(photo)

    def named(self, name: str, asker: File) -> File | None:
        """A photo that is missing from its own folder is never taken for its namesake in another."""
        inner, last = _split(name)
        if (None, last) not in self.by_name:
            return None
        home = _split(asker.name)[0]
        found = self.by_name[_split(posixpath.join(*home, name))[0], last]
        if not found and inner:  # the folders were moved, or a browser left them out
            found = self.by_name[inner[-1], last] or self.by_name[home, last] or self.by_name[(), last]
        elif not found:  # in a folder below, or anywhere if the captions have a folder to themselves
            anywhere = home not in self.folders
            found = [
                photo for photo in self.by_name[None, last] if anywhere or _split(photo.name)[0][: len(home)] == home
            ]

        def fit(photo: File) -> tuple[int, int, bool, bool]:
            folder, spelt = _split(photo.name)
            near = len(posixpath.commonprefix([folder, home]))
            return _shared(photo.name, name), near, spelt == last, _parts(photo.name)[-1].startswith(_parts(name)[-1])

        fits = {photo: fit(photo) for photo in found}
        most = max(fits.values(), default=None)
        if len(best := [photo for photo in fits if fits[photo] == most]) > 1:
            choices = listed([photo.name for photo in best])
            raise InputError(
                f"{asker.name} has a caption for {name}, which could be any of {choices}. "
                "Give the photos different names."
            )
        return best[0] if best else None
