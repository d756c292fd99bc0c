"""Keeps names whole: each is swapped for one private-use character, which the grammar takes for a plain word."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from bind.errors import InputError
from bind.inference.language import lexicon
from bind.inference.language.lexicon import CJK

_FIRST, _LAST = 0xF0000, 0xFFFFD
HIDDEN = f"{chr(_FIRST)}-{chr(_LAST)}"  # for a character class
_STAND_IN = re.compile(f"[{HIDDEN}]")
_START, _END = rf"(?<![^\W{CJK}])", rf"(?![^\W{CJK}])"
_QUOTED = re.compile(
    rf"""{_START}(?:"([^"\n]{{1,400}})"|[“„]([^“”\n]{{1,400}})[”“]|['‘]([^'‘’\n]{{1,400}})['’]){_END}"""
    r"|«([^«»\n]{1,400})»|「([^「」\n]{1,400})」"
)
_BY_PATTERN = re.compile(
    r"\b(?:(?<!with )(?<!has )(?<!have )(?<!is )(?<!are )(?<!wearing )(?<!holding )(?:no|do not|keep|turn)"
    rf"(?: (?!and\b|with\b)[\w{HIDDEN}-]+){{1,3}} signs?\b"
    r"|black (?:and|&) white\b"
    r"|(?:st|mr|mrs|ms|dr|mt|jr|no|vol|approx)\.(?= ?\w)"
    r"|(?:[a-z]\.){2,}|(?!w/o)[a-z]/[a-z]\b|\d+(?:[./]\d+)+"
    r"|\w{1,40}\.(?:com|org|net)\b)"
    r"|(?<=\w )\((?!(?:with|without|no|not|on|in|except|wearing|holding|please)\b)[^,()\n]{1,40}\)",
    re.IGNORECASE,
)


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(filter(None, names), key=len, reverse=True)
    spaced = "|".join(re.escape(name) for name in longest_first) or "(?!)"
    return re.compile(f"{_START}(?:{spaced})(?:e?s)?{_END}", re.IGNORECASE)


@functools.cache
def _listed() -> re.Pattern[str]:
    lines = Path(__file__).with_name("names.txt").read_text(encoding="utf-8").splitlines()
    names = [name for line in lines if line[0] != "#" for name in line.split(", ")]
    splittable = re.compile("[ '\u3041-\u3096]|有.")  # hiragana spell Japanese particles too
    foreign = [word for row in lexicon.rows() for cell in row[1:] for word in cell if splittable.search(word)]
    return _any_of(names + foreign)


_given = functools.lru_cache(16)(_any_of)


class Names:
    """The names that were hidden in one text."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._quoted: set[str] = set()

    def hide(self, text: str, given: frozenset[str]) -> str:
        """Hides what is in quotes, the `given` names, and the names that are known to be whole."""
        text = _QUOTED.sub(
            lambda quoted: self._stand_in(quoted[quoted.lastindex or 0].strip()), _STAND_IN.sub("", text)
        )
        self._quoted = set(_STAND_IN.findall(text))
        for pattern in (_given(given), _listed(), _BY_PATTERN):
            text = pattern.sub(lambda name: self._stand_in(name[0]), text)
        return text

    def restore(self, text: str) -> str:
        return _STAND_IN.sub(lambda stand_in: self._names[ord(stand_in[0]) - _FIRST], text)

    def holds_one(self, text: str) -> bool:
        return bool(_STAND_IN.search(text))

    def quoted(self, text: str) -> bool:
        return not self._quoted.isdisjoint(text)

    def _stand_in(self, name: str) -> str:
        if len(self._names) > _LAST - _FIRST:
            raise InputError("That is too many things to look for.")
        self._names.append(self.restore(name))
        return chr(_FIRST + len(self._names) - 1)
