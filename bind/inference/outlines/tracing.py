"""SAM's coarse map of an object -> smooth polygons in the photo's pixels."""

from collections.abc import Sequence

import contourpy
import cv2
import numpy as np
from numpy.typing import NDArray

from bind.data.outline import Outline
from bind.inference.outlines.sam import Logits

UPSAMPLING = 4
SLACK = 0.08  # of the box's size, by which its object may stick out
MOST_ADDED, MOST_REMOVED = 2, 0.6  # by one click, as shares of the object
SPECK = 0.008  # of the largest part's area: a smaller part or hole is noise
TOLERANCE = 0.4  # of an upsampled cell, by which a simplified ring may stray


def within(logits: Logits, box: NDArray[np.floating]) -> Logits:
    """Without what lies well outside the box, which is in the map's unit square."""
    cells = len(logits)
    slack = SLACK * (box[2:] - box[:2]) + 1 / cells
    left, top = np.floor((box[:2] - slack) * cells).clip(0).astype(int)
    right, bottom = np.ceil((box[2:] + slack) * cells).astype(int)
    kept = -np.abs(logits)
    kept[top:bottom, left:right] = logits[top:bottom, left:right]
    return kept


def clicked(logits: Logits, meanings: Sequence[Logits], adds: bool) -> Logits:
    """Adds or removes the likeliest meaning that is a part, and not the whole object or its surroundings.

    SAM could take the click together with the box, but then redraws what was right and may ignore the click.
    """
    inside = logits > 0
    changes = [int(((meaning > 0) & (inside != adds)).sum()) for meaning in meanings]
    most = (MOST_ADDED if adds else MOST_REMOVED) * inside.sum()
    part = meanings[next((n for n, change in enumerate(changes) if 0 < change <= most), int(np.argmin(changes)))]
    grown = (part + cv2.dilate(part, np.ones((3, 3)))) / 2  # by half a cell, so that no seam or sliver is left
    return np.maximum(logits, grown) if adds else np.minimum(logits, -grown)


def trace(logits: Logits, window: NDArray[np.floating]) -> Outline:
    """`window` is where the map lies in the photo's pixels."""
    cells, (left, top, width, height) = len(logits), cv2.boundingRect((logits > 0).astype(np.uint8))
    start = max(0, left - 2), max(0, top - 2)
    near = logits[start[1] : top + height + 2, start[0] : left + width + 2]
    fine = cv2.resize(near, None, fx=UPSAMPLING, fy=UPSAMPLING, interpolation=cv2.INTER_CUBIC)
    # A frame that mirrors the rim's values below zero closes every ring exactly on the rim.
    framed = -np.abs(np.pad(fine, 1, "edge"))
    framed[1:-1, 1:-1] = fine
    rings = [np.asarray(line, np.float32) for line in contourpy.contour_generator(z=framed).lines(0)]
    areas = [cv2.contourArea(ring) for ring in rings]
    least = SPECK * max(areas, default=0)
    kept = (
        cv2.approxPolyDP(ring, TOLERANCE, True)[:, 0] for ring, area in zip(rings, areas, strict=True) if area > least
    )
    unit = (((ring - 0.5) / UPSAMPLING + start) / cells for ring in kept)
    return Outline.of(ring * (window[2:] - window[:2]) + window[:2] for ring in unit)
