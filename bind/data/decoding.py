"""A user's text file -> its text."""

from pathlib import Path

import chardet

from bind.errors import InputError

# What editors and spreadsheets on Windows and macOS write. The rarer ones would only add wrong answers.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5hkscs", "mac-roman", "cp850"),
)
WESTERN, HEAD_START = "Windows-1252", 1.4  # a file with one or two accents fits several about equally well


def read_text(path: Path, name: str) -> str:
    content = path.read_bytes()
    fits = chardet.detect_all(content, ignore_threshold=True, include_encodings=ENCODINGS, max_bytes=len(content) + 1)
    encoding = max(fits, key=lambda fit: fit["confidence"] * (HEAD_START if fit["encoding"] == WESTERN else 1))[
        "encoding"
    ]
    try:
        return content.decode(encoding or "utf-8")
    except UnicodeError:
        raise InputError(f"The letters of {name} cannot be read: its encoding is unknown. Save it as UTF-8.") from None
