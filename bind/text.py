"""Names as people type them, and the forms in which they are compared."""

import re
import unicodedata
from collections.abc import Sequence

SHOWN = 5  # names in a message
SEPARATORS = "[,;\n\r\v\f\x85\u2028\u2029，；、､﹐﹑﹔،؛]"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")  # they come along when text is pasted


def tidy(text: str) -> str:
    return _UNPRINTABLE.sub(" ", _INVISIBLE.sub("", text)).strip()


def normal_form(phrase: str) -> str:
    """What the text tower reads. Phrases that share it are one query."""
    return " ".join(unicodedata.normalize("NFKC", phrase).lower().split())


def bare(phrase: str) -> str:
    """The normal form without "a", "the" or "my" before it: what a taught word is known by."""
    return re.sub("^(an?|the|my|our) ", "", normal_form(phrase))


def split_phrases(text: str) -> list[str]:
    """Splits at commas, semicolons and new lines, trims, and merges duplicates."""
    phrases: dict[str, str] = {}
    for phrase in filter(None, map(tidy, re.split(SEPARATORS, text))):
        phrases.setdefault(normal_form(phrase), phrase)
    return list(phrases.values())


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:SHOWN]) + (f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else "")
