"""Users' text as names of files."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable

LONGEST = 50  # letters, each of up to 4 bytes, where a file system allows 255
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # Windows cannot make such files
_FORBIDDEN = re.compile(r'[\x00-\x1f<>:"/\\|?*]')  # in a name on Windows
LONGEST_KEPT = 200  # bytes
_JOINERS = "\u200c\u200d"  # part of the spelling in Persian and Indic scripts


def file_stem(text: str) -> str:
    """Letters with their marks, digits and dashes only, so that it can name a file on any system and no folder."""
    kept = (
        letter if unicodedata.category(letter)[0] in "LMN" or letter in f"_-{_JOINERS}" else " "
        for letter in unicodedata.normalize("NFC", text)
    )
    stem = "_".join("".join(kept).split()).strip("_-")[:LONGEST] or "unnamed"
    return f"{stem}_" if _RESERVED.fullmatch(stem) else stem


def distinct(stems: Iterable[str]) -> list[str]:
    """Numbers the repeats, also those that differ only in letter case."""
    taken: dict[str, str] = {}
    repeats: dict[str, int] = {}
    for base in stems:
        stem = base
        while stem.casefold() in taken:
            repeats[base] = repeats.get(base, 1) + 1
            stem = f"{base}-{repeats[base]}"
        taken[stem.casefold()] = stem
    return list(taken.values())


def portable(text: str) -> str:
    return _FORBIDDEN.sub("_", text)


def kept_stems(names: Iterable[str]) -> list[str]:
    """Photos' names with their folders and without their extensions, changed only where unsafe or equal."""

    def safe(part: str) -> str:
        part = portable(part).encode(errors="replace")[:LONGEST_KEPT].decode(errors="ignore").strip(". ")
        return f"{part}_" if _RESERVED.fullmatch(part) else part

    paths = (posixpath.splitext(name.replace("\\", "/"))[0].split("/") for name in names)
    return distinct("/".join(filter(None, map(safe, parts))) or "unnamed" for parts in paths)


def unique_stems(names: Iterable[str]) -> list[str]:
    """Plain and distinct stems for photos' names."""
    return distinct(file_stem(posixpath.splitext(posixpath.basename(name.replace("\\", "/")))[0]) for name in names)
