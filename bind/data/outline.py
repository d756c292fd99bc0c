"""An object's shape as polygons, which take the same few kilobytes in a photo of any size."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Ring = NDArray[np.float32]  # (n, 2) x and y in the upright photo's pixels; the last point joins the first
Window = tuple[int, int, int, int]  # left, top, right, bottom in whole pixels
DRAWN_SIDE, MOST_SAMPLES = 1024, 8  # a smaller shape is drawn enlarged and then averaged, for smooth and unbiased edges
FRACTION_BITS = 4


@dataclass(frozen=True, eq=False)
class Outline:
    """A point is inside where an odd number of rings lie around it, as under SVG's `fill-rule="evenodd"`."""

    rings: tuple[Ring, ...]

    @classmethod
    def of(cls, rings: Iterable[ArrayLike]) -> "Outline":
        points = (np.asarray(ring, dtype=np.float32).reshape(-1, 2) for ring in rings)
        return cls(tuple(ring for ring in points if len(ring) >= 3))

    def __bool__(self) -> bool:
        return bool(self.rings)

    def as_json(self) -> list[list[float]]:
        """Each ring as x, y, x, y, ..., which `of` takes back."""
        return [ring.astype(float).round(1).ravel().tolist() for ring in self.rings]

    @functools.cached_property
    def _nested(self) -> list[list[Ring]]:
        """Each separate part's edge, then its holes."""
        rings = sorted(self.rings, key=cv2.contourArea, reverse=True)
        parts: dict[int, list[Ring]] = {}
        for place, ring in enumerate(rings):
            around = [n for n in range(place) if cv2.pointPolygonTest(rings[n], ring[0].tolist(), False) > 0]
            if around and around[-1] in parts:
                parts[around[-1]].append(ring)
            else:
                parts[place] = [ring]
        return list(parts.values())

    @property
    def area(self) -> float:
        return sum(cv2.contourArea(edge) - sum(map(cv2.contourArea, holes)) for edge, *holes in self._nested)

    def parts(self) -> list[Ring]:
        """A polygon for each separate part. Label formats know no holes, so a cut without width leads to each."""
        return [
            functools.reduce(_bridged, (_wound(hole, -1) for hole in holes), _wound(edge, 1))
            for edge, *holes in self._nested
        ]

    def joined(self) -> Ring:
        """One polygon for all of it, with lines without width between the parts."""
        return functools.reduce(_bridged, self.parts())

    def window(self, size: tuple[int, int], margin: int = 0) -> Window:
        """The pixels of a photo of that size that it touches: at least one."""
        points = np.concatenate(self.rings or [np.zeros((1, 2))])
        start = (np.floor(points.min(0)) - margin).clip(0, np.subtract(size, 1))
        left, top, right, bottom = map(int, (*start, *(np.ceil(points.max(0)) + margin).clip(start + 1, size)))
        return left, top, right, bottom

    def coverage(self, window: Window) -> NDArray[np.uint8]:
        """How much of each pixel in the window lies inside, from 0 to 255."""
        left, top, right, bottom = window
        width, height = right - left, bottom - top
        samples = min(MOST_SAMPLES, math.ceil(DRAWN_SIDE / max(width, height)))
        canvas = np.zeros((height * samples, width * samples), np.uint8)
        centred = [((ring - (left, top)) * samples - 0.5) * 2**FRACTION_BITS for ring in self.rings]
        if centred:
            cv2.fillPoly(canvas, [ring.round().astype(np.int32) for ring in centred], 255, shift=FRACTION_BITS)
        return np.asarray(cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _wound(ring: Ring, sign: int) -> Ring:
    """A hole must run against its edge, for programs that fill by the winding number."""
    return ring if sign * cv2.contourArea(ring, oriented=True) >= 0 else ring[::-1]


def _bridged(first: Ring, second: Ring) -> Ring:
    """Goes round the second from where it is nearest to the first, and back the same way."""
    from scipy.spatial import KDTree

    distances, nearest = KDTree(first).query(second)
    entry = int(distances.argmin())
    leave = nearest[entry]
    return np.concatenate([first[: leave + 1], second[entry:], second[: entry + 1], first[leave:]])
