"""Users' text as names of files."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable

LONGEST = 50  # letters, each of up to 4 bytes, where a file system allows 255
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # Windows cannot make such files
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


def unique_stems(names: Iterable[str]) -> list[str]:
    """Plain and distinct stems for photos' names."""
    return distinct(file_stem(posixpath.splitext(posixpath.basename(name.replace("\\", "/")))[0]) for name in names)
