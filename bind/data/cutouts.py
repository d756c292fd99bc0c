"""Lifts outlined things out of a photo, with edges that follow its own pixels."""

import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bind.data.outline import Outline, Window

DOUBT, MOST_DOUBT = 1 / 90, 40  # how far an outline may be from the true edge: of its length, and in pixels
TILE = 768  # pixels a side that are matted at a time
CLEAR_CONTRAST = 40  # between the colours on the two sides of an edge, in levels of 255
STEEPNESS, PULL = 3, 0.8  # how sharply colour decides, and how much the outline has to say against it


def cut_out(image: Image.Image, outline: Outline) -> Image.Image:
    """The thing in a full-size image as RGBA, with a clear margin. Clear pixels keep nothing of the background."""
    left, top, right, bottom = _surroundings(outline, image.size)[0]
    cutout = Image.new("RGBA", (right - left, bottom - top))
    for tile, x, y in _tiles(image, outline):
        cutout.paste(tile, (x - left, y - top))
    return cutout


def without_background(image: Image.Image, outlines: Sequence[Outline]) -> Image.Image:
    whole = Image.new("RGBA", image.size)
    for outline in outlines:
        for tile, x, y in _tiles(image, outline):
            whole.alpha_composite(tile, (x, y))
    return whole


def _surroundings(outline: Outline, size: tuple[int, int]) -> tuple[Window, int]:
    """-> where the thing may lie, and by how many pixels its edge is in doubt."""
    left, top, right, bottom = outline.window(size)
    doubt = int(np.clip(round(DOUBT * max(right - left, bottom - top)), 1, MOST_DOUBT))
    return outline.window(size, 2 * doubt + 1), doubt


def _tiles(image: Image.Image, outline: Outline) -> Iterator[tuple[Image.Image, int, int]]:
    """RGBA pieces of the thing, each with its corner in the image."""
    window, doubt = _surroundings(outline, image.size)
    coverage, (left, top), reach = outline.coverage(window), window[:2], 4 * doubt + 2
    for y, x in itertools.product(*(range(0, length, TILE) for length in coverage.shape)):
        x0, y0 = max(0, x - reach), max(0, y - reach)
        if (covered := coverage[y0 : y + TILE + reach, x0 : x + TILE + reach]).any():
            colours = image.crop((left + x0, top + y0, left + x0 + covered.shape[1], top + y0 + covered.shape[0]))
            matted = _matted(np.asarray(colours), covered, doubt)
            yield Image.fromarray(matted[y - y0 :, x - x0 :][:TILE, :TILE]), left + x, top + y


def _matted(pixels: NDArray[np.uint8], coverage: NDArray[np.uint8], doubt: int) -> NDArray[np.uint8]:
    """Near the outline, a pixel goes to the side whose nearby colour it is closer to, if those colours differ."""
    if coverage.min() == 255:
        return np.dstack([pixels, coverage])
    prior = coverage.astype(np.float32) / 255

    def mean(values: cv2.typing.MatLike, radius: int) -> NDArray[np.floating]:
        return np.asarray(cv2.boxFilter(values, cv2.CV_32F, (2 * radius + 1,) * 2), np.float32)

    nearness = mean(prior, doubt)
    inside, outside = nearness > 0.999, nearness < 0.001
    band = np.nonzero(cv2.dilate((~(inside | outside)).view(np.uint8), np.ones((5, 5))))  # all else stays as it is

    def colour_of(sure: NDArray[np.bool_]) -> tuple[NDArray[np.floating], NDArray[np.bool_]]:
        share = mean(sure.view(np.uint8), 3 * doubt)[band]
        total = mean(cv2.bitwise_and(pixels, pixels, mask=sure.view(np.uint8)), 3 * doubt)[band]
        return total / share.clip(1e-3)[:, None], share > 0.02

    (front, has_front), (back, has_back), colours = colour_of(inside), colour_of(outside), pixels[band]
    contrast = ((front - back) ** 2).sum(-1)
    mixture = (((colours - back) * (front - back)).sum(-1) / contrast.clip(1)).clip(0, 1)
    trusted = (contrast > CLEAR_CONTRAST**2) & has_front & has_back
    by_colour = (0.5 + STEEPNESS * (mixture - 0.5 + PULL * (nearness[band] - 0.5))).clip(0, 1)
    prior[band] = np.where(trusted & ~(inside | outside)[band], by_colour, prior[band])
    alpha = cv2.medianBlur(prior, 3)
    # A pixel on the edge holds some of the background's colour, which would show as a fringe.
    spill = (1 - mixture) * (trusted & (cv2.erode(alpha, np.ones((3, 3)))[band] < 1))
    rgba = np.dstack([pixels, (alpha * 255).round().astype(np.uint8)])
    rgba[..., :3][band] = (colours + spill[:, None] * (front - back)).round().clip(0, 255)
    return np.asarray(cv2.bitwise_and(rgba, rgba, mask=np.ascontiguousarray(rgba[..., 3])), np.uint8)
