"""Everyday nouns and colours in seven other languages, looked up in any of their forms."""

import functools
import re
import unicodedata
from pathlib import Path

from bind.text import normal_form

LANGUAGES = ("de", "fr", "es", "pt", "ru", "zh", "ja")
CJK = "\u3005\u3040-\u30ff\u3400-\u9fff"
_HIRAGANA = {code + 0x60: code for code in range(0x3041, 0x3097)}
# An ending, and what stands for it in the dictionary form.
_ENDINGS = {
    "de": dict.fromkeys(["n", "e", "s", "en", "er", "es", "em", "se", "ern"], ""),
    "fr": {"s": "", "x": "", "e": "", "es": "", "aux": "al"},
    "es": {"s": "", "es": "", "ces": "z"},
    "pt": {"s": "", "es": "", "ns": "m", "oes": "ao", "aes": "ao", "is": "l"},
}
_RUSSIAN_ENDING = re.compile(
    "(?<=..)(ами|ями|ого|ому|ыми|ов|ев|еи|ам|ям|ах|ях|ом|ем|ои|ыи|ии|ая|яя|ое|ые|ие|ых|их|ую|[аяыиуюеоь])$"
)
_FLEETING_VOWEL = re.compile("(?<=..)[оеь](?=[кцнл]$)")  # ложка, ложек


@functools.cache
def rows() -> list[list[list[str]]]:
    """For each meaning, its words in English and then in each of `LANGUAGES`."""
    lines = Path(__file__).with_name("lexicon.txt").read_text(encoding="utf-8").splitlines()
    return [[cell.split(", ") for cell in normal_form(line).split(" | ")] for line in lines if line[0] != "#"]


@functools.cache
def english() -> dict[str, str]:
    """Each English noun, and the one that stands for it."""
    return {word: row[0][0] for row in rows() for word in row[0]}


def fold(text: str) -> str:
    """Without the accents that people leave out, and in one kind of kana."""
    letters = unicodedata.normalize("NFD", text.casefold().replace("œ", "oe").replace("’", "'"))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters)).translate(_HIRAGANA).replace("-", " ")


def _russian_stem(phrase: str) -> str:
    return " ".join(_FLEETING_VOWEL.sub("", _RUSSIAN_ENDING.sub("", word)) for word in phrase.split())


@functools.cache
def _index(language: str) -> dict[str, str]:
    column = 1 + LANGUAGES.index(language)
    index = {fold(word): row[0][0] for row in reversed(rows()) for word in row[column]}
    if language == "ru":
        return {_russian_stem(word): meaning for word, meaning in index.items()} | index
    if language == "de":
        spelled_out = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
        return {fold(word.translate(spelled_out)): row[0][0] for row in rows() for word in row[column]} | index
    return index


def look_up(phrase: str, languages: tuple[str, ...] = LANGUAGES) -> str | None:
    """The English for a noun or a colour. A dictionary form in any of the languages goes before an inflected one."""
    phrase = fold(phrase)
    forms = [(language, phrase) for language in languages]
    forms += [(language, form) for language in languages for form in _dictionary_forms(phrase, language)]
    return next((_index(language)[form] for language, form in forms if form in _index(language)), None)


def _dictionary_forms(phrase: str, language: str) -> list[str]:
    if language == "ru":
        return [_russian_stem(phrase)]
    first, space, rest = phrase.partition(" ")
    return [
        first.removesuffix(ending) + plain + space + tail
        for ending, plain in _ENDINGS.get(language, {}).items()
        if first.endswith(ending) and len(first + plain) > len(ending) + 2
        for tail in (rest, rest.removesuffix("s"))
    ]
