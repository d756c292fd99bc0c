"""Chooses the part of a picture from which a box is outlined."""

import math

import numpy as np
from numpy.typing import NDArray

from bind.inference.tiles import WHOLE, Window

SMALL = 1 / 12  # of a window's side: a smaller box gets too few cells of SAM's map
OVERLAP = 0.25  # of a window; more than a box can take of it, so one always holds the box whole
LEAST_PIXELS = 400  # along a window, since enlarging shows nothing new


def window_for(unit_xyxy: NDArray[np.floating], size: tuple[int, int]) -> Window:
    """Windows halve at each level and lie on a fixed grid, so neighbours share one and no box depends on another."""
    extent, side = ((unit_xyxy[2:] - unit_xyxy[:2]) * size).max(), float(max(size))
    while extent < SMALL * side and side / 2 >= LEAST_PIXELS:
        side /= 2
    if side == max(size):
        return WHOLE
    centre = (unit_xyxy[:2] + unit_xyxy[2:]) / 2
    (left, right), (top, bottom) = (_span(float(at), side / length) for at, length in zip(centre, size, strict=True))
    return left, top, right, bottom


def _span(centre: float, share: float) -> tuple[float, float]:
    if share >= 1:
        return 0, 1
    starts = np.linspace(0, 1 - share, 1 + math.ceil((1 - share) / (share * (1 - OVERLAP))))
    start = float(starts[np.abs(starts + share / 2 - centre).argmin()])
    return start, min(1, start + share)
