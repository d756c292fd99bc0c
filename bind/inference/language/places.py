"""Position and size: which of a thing's boxes is meant, at every threshold."""

import heapq

import numpy as np
from numpy.typing import NDArray

from bind.inference.language.reading import Place, Side

Array = NDArray[np.floating]
NEVER = np.inf  # as the threshold above which a box is shown


def spans(place: Place | None, xyxy: Array, confidence: Array, size: tuple[int, int], sure: float) -> Array:
    """(n, 2) the thresholds between which each box is the one meant: above the first, and up to the second.

    The leftmost is the leftmost of the boxes that pass, so a faint box further left takes over as the threshold falls.
    `sure` is the default threshold, whose boxes say where the middle is and what counts as big.
    """
    above, up_to = np.full(len(xyxy), -1.0), confidence.astype(float)
    if not place or not len(xyxy):
        return np.column_stack([above, up_to])
    trusted = confidence >= min(sure, confidence.max())
    order = _order(place.side, xyxy, size, trusted)
    if place.count is None:
        above[~_on_that_side(place.side, xyxy, size, order, trusted)] = NEVER
        return np.column_stack([above, up_to])
    before, last = place.rank - 1, place.rank - 1 + place.count
    ahead: list[float] = []  # the highest confidences among the boxes that come earlier
    for box in np.argsort(order, kind="stable"):
        if len(ahead) < before:
            above[box] = NEVER
        elif before:
            up_to[box] = min(up_to[box], ahead[before - 1])
        if len(ahead) == last:
            above[box] = ahead[-1]
        ahead = heapq.nlargest(last, [*ahead, float(confidence[box])])
    return np.column_stack([above, up_to])


def _centres(xyxy: Array, size: tuple[int, int]) -> Array:
    """(n, 2) in the unit square."""
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2 / size


def _order(side: Side, xyxy: Array, size: tuple[int, int], trusted: NDArray[np.bool_]) -> Array:
    """The lowest comes first."""
    centres, (width, height) = _centres(xyxy, size), (xyxy[:, 2:] - xyxy[:, :2]).T
    if side == "middle":
        if trusted.sum() < 3:
            return np.linalg.norm(centres - 0.5, axis=1)
        spread = np.ptp(centres[trusted] * size, axis=0)
        along = centres[:, int(spread[1] > 2 * spread[0])]  # a row, unless it is clearly a column
        return np.abs(along - np.median(along[trusted])) + 1e-3 * np.abs(along - 0.5)
    x, y = centres.T
    orders = {"left": x, "right": -x, "top": y, "bottom": -y, "biggest": -width * height, "smallest": width * height}
    orders |= {"tallest": -height, "shortest": height}
    return np.sum([orders[word] for word in side.split()], axis=0)


def _on_that_side(
    side: Side, xyxy: Array, size: tuple[int, int], order: Array, trusted: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """For a plural: all in that half of the picture, or all that are nearer to that extreme of size than the other."""
    x, y = _centres(xyxy, size).T
    halves = {"left": x < 0.5, "right": x > 0.5, "top": y < 0.5, "bottom": y > 0.5, "middle": np.abs(x - 0.5) < 1 / 6}
    if side.split()[0] in halves:
        return np.all([halves[word] for word in side.split()], axis=0)
    scale = np.sign(order) * np.log1p(np.abs(order))
    return scale <= (scale[trusted].min() + scale[trusted].max()) / 2
