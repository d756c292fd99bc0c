"""A line of text in any mix of scripts, as a picture."""

import functools
import itertools
import math
import unicodedata

from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

LONGEST = 200  # letters


@functools.lru_cache(4096)
def _font_with(letter: str) -> str:
    """The usual font if it has the letter, or else the first installed one that does."""
    usual = str(font_manager.findfont("DejaVu Sans"))
    installed = (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    plain_first = sorted(installed, key=lambda font: (font.style != "normal", font.weight != 400, font.fname))
    paths = (usual, *(font.fname for font in plain_first))
    return next((path for path in paths if _has(path, letter)), usual)


def _has(path: str, letter: str) -> bool:
    try:
        return bool(font_manager.get_font(path).get_char_index(ord(letter)))
    except (OSError, RuntimeError):  # removed since Matplotlib listed it
        return False


def runs(text: str) -> list[tuple[str, str]]:
    """Pieces of text, each with its font. Marks and spaces stay with the letter before, to shape words whole."""
    fonts: list[str] = []
    for letter in text:
        follows = fonts and unicodedata.category(letter)[0] in "MCZ" and _has(fonts[-1], letter)
        fonts.append(fonts[-1] if follows else _font_with(letter))
    pieces = itertools.groupby(zip(text, fonts, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in piece), font) for font, piece in pieces]


def lettered(text: str, size: int, colour: str, room: tuple[int, int]) -> Image.Image:
    """White on the colour, made smaller if it would not fit in the room."""
    pieces = [(piece, ImageFont.truetype(path, size)) for piece, path in runs(" ".join(text.split())[:LONGEST])]
    widths, padding = [font.getlength(piece) for piece, font in pieces], size // 5
    if (length := sum(widths) + 2 * padding) > room[0] and size > (smaller := max(8, int(size * room[0] / length))):
        return lettered(text, smaller, colour, room)
    label = Image.new("RGB", (math.ceil(length), round(1.2 * size) + 2 * padding), colour)
    for (piece, font), start in zip(pieces, itertools.accumulate(widths, initial=padding), strict=False):
        ImageDraw.Draw(label).text((start, padding + 0.95 * size), piece, "white", font, anchor="ls")
    label.thumbnail(room)
    return label
