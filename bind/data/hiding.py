"""Makes parts of a photo unreadable."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from PIL import Image

from bind.data.outline import Window
from bind.errors import InputError

Style = Literal["blur", "pixelate", "cover"]
STYLES = get_args(Style)
PADDING, LEAST_PADDING = 0.2, 2  # of the box's mean side, and in pixels
CELLS_ACROSS, CELLS_ALONG = 3, 6  # the most mean colours that are left along a box's short and long side


def padded(xyxy: Sequence[float], size: tuple[int, int]) -> Window:
    """What is hidden for a box."""
    (left, right), (top, bottom) = sorted(xyxy[::2]), sorted(xyxy[1::2])
    margin = max(LEAST_PADDING, PADDING * math.sqrt((right - left) * (bottom - top)))
    start = max(0, math.floor(left - margin)), max(0, math.floor(top - margin))
    return *start, min(size[0], math.ceil(right + margin)), min(size[1], math.ceil(bottom + margin))


def hide(image: Image.Image, boxes: Iterable[Sequence[float]], size: tuple[int, int], style: Style = "blur") -> None:
    """Paints on the image itself, which may be a smaller copy of the photo of that size, as for a preview.

    Only a few mean colours of each box are kept, at any size, so no sharpening can bring back what it showed.
    """
    if style not in STYLES:
        raise InputError(f"The style must be one of {', '.join(STYLES)}.")
    scale = (image.width / size[0], image.height / size[1]) * 2
    for xyxy in boxes:
        left, top, right, bottom = window = padded([a * b for a, b in zip(xyxy, scale, strict=True)], image.size)
        if min(extent := (right - left, bottom - top)) <= 0:
            continue
        if style == "cover":
            image.paste("black", window)
            continue
        cell = max(min(extent) / CELLS_ACROSS, max(extent) / CELLS_ALONG)
        cells = max(1, round(extent[0] / cell)), max(1, round(extent[1] / cell))
        means = image.resize(cells, Image.Resampling.BOX, window)
        image.paste(
            means.resize(extent, Image.Resampling.BICUBIC if style == "blur" else Image.Resampling.NEAREST), window
        )
