"""Folders, zips and loose files -> a flat list of files, each with the name that its owner knows."""

import contextlib
import itertools
import mmap
import os
import posixpath
import re
import shutil
import stat
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bind.data.pictures import SUFFIXES
from bind.errors import InputError

TABLES = frozenset({".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json"})
TEXTS = TABLES | {".xml", ".yaml", ".yml", ".names", ".labels"}  # captions and labels
ZIP_CODE_PAGES = (850, 852, 857, 737, 775, 862, 866, 720, 874, 932, 936, 949, 950)  # Windows' own, by region
MAX_ENTRIES, MAX_UNPACKED_MEGABYTES = 20_000, 2000  # of all the zips together
_LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)


class File(NamedTuple):
    name: str  # with its folders, between forward slashes
    path: Path

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()


def files_in(folder: Path, depth: int | None = None, unreadable: list[str] | None = None) -> Iterator[File]:
    """Without hidden files, and each folder once, however many links lead to it.

    Folders that cannot be opened are added to `unreadable`.
    """
    seen, refusals = set[str](), list[OSError]()
    for place, folders, names in os.walk(folder, onerror=refusals.append, followlinks=True):
        if (real := os.path.realpath(place)) in seen:
            folders.clear()
            continue
        seen.add(real)
        here = Path(place)
        inner = here.relative_to(folder).parts
        folders[:] = sorted(name for name in folders if name[0] != "." and len(inner) != depth)
        files = (File("/".join((*inner, name)), here / name) for name in sorted(names))
        yield from (file for file in files if not _LITTER.search(file.name))
    if unreadable is not None:
        unreadable += [str(refusal.filename) for refusal in refusals]


def unpacked(files: Iterable[File], scratch: Path, suffixes: frozenset[str] | None = None) -> list[File]:
    """Puts each zip's entries in its place, and drops what operating systems leave in folders.

    Only entries with one of the suffixes are written out: by default pictures, captions and labels.
    """
    flat, entries, size = [], 0, 0
    for file in (file for file in files if not _LITTER.search(file.name)):
        if file.suffix != ".zip":
            flat.append(file)
            continue
        if (entries := entries + _count_entries(file.path)) > MAX_ENTRIES:
            raise InputError(f"{file.name} holds too many files. The limit is {MAX_ENTRIES:,}.")
        try:
            with zipfile.ZipFile(file.path) as archive:
                if (size := size + sum(entry.file_size for entry in archive.infolist())) > MAX_UNPACKED_MEGABYTES << 20:
                    raise InputError(f"{file.name} unpacks to more than {MAX_UNPACKED_MEGABYTES:,} MB, the limit.")
                flat += _extract(archive, file.name, scratch, suffixes or SUFFIXES | TEXTS)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
            raise InputError(f"Cannot read {file.name}: it is damaged, cut short, or not a zip.") from error
    return flat


def _count_entries(path: Path) -> int:
    """By their signatures, since `zipfile` would read millions of them into memory before it could say."""
    if not path.stat().st_size:
        return 0
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return sum(1 for _ in itertools.islice(re.finditer(b"PK\x01\x02", content), MAX_ENTRIES + 1))


def _extract(archive: zipfile.ZipFile, name: str, scratch: Path, suffixes: frozenset[str]) -> Iterator[File]:
    """An entry's name is never used as a path, so none can be written outside `scratch`."""
    for entry in archive.infolist():
        file = File(f"{name}/{_entry_name(entry)}", scratch / uuid.uuid4().hex)
        if file.name.endswith("/") or _LITTER.search(file.name) or stat.S_ISLNK(entry.external_attr >> 16):
            continue
        if entry.flag_bits & 1:
            raise InputError(f"{name} has a password. Make a zip without one.")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without bound
            raise InputError(f"{name} uses an unusual compression. Make an ordinary zip.")
        if file.suffix in suffixes:
            with archive.open(entry) as source, file.path.open("wb") as target:
                shutil.copyfileobj(source, target)
        yield file


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without setting the flag that says so, and Windows in its old code page."""
    name = entry.filename.replace("\\", "/")
    try:
        return name if entry.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def spellings(name: str) -> list[str]:
    """The name, then what it may have been before Windows zipped it, since such a zip does not say its code page.

    The captions or labels that name the file settle which is right.
    """
    found, last = [name], name.rpartition(".zip/")[2]
    for page in () if last.isascii() else ZIP_CODE_PAGES:
        with contextlib.suppress(UnicodeError):
            found.append(name.removesuffix(last) + last.encode("cp437").decode(f"cp{page}"))
    return list(dict.fromkeys(found))
