"""What a search gives: each query's boxes with the values that led to them, and the objects that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import supervision as sv
from numpy.typing import NDArray

from bind.inference.tiles import Window
from bind.model.search import Trace


@dataclass(frozen=True, eq=False)
class Finding:
    """Every box of one query, best first, as if it had been asked alone."""

    name: str
    xyxy: NDArray[np.float32]  # (n, 4) in the upright original's pixels
    confidence: NDArray[np.float32]  # (n,)
    origin: NDArray[np.int64]  # (n, 2) the window, and the anchor in that window's trace
    windows: tuple[Window, ...]  # where it was searched for: the whole picture first
    traces: tuple[Trace, ...]  # one a window
    crops: tuple[Window, ...] = ()  # where a doubtful box got a second look, in the unit square
    subjects: tuple[tuple[float, ...], ...] = ()  # the box that was taken in each example, in that picture's pixels


class Found(NamedTuple):
    """One object, under the name that fits it best."""

    name: str
    xyxy: tuple[float, ...]
    confidence: float
    also: tuple[str, ...]  # the other asked names that fit it
    query: int  # the finding that names it
    row: int  # and its box there


@dataclass(frozen=True, eq=False)
class Answer:
    findings: tuple[Finding, ...]
    objects: tuple[Found, ...]  # at any confidence, best first
    settled: bool
    progress: float  # a rough share of the work
    crops: tuple[Window, ...] = ()  # where an object that several words claim was named from its crop

    def detections(self, threshold: float, shared: bool = False) -> sv.Detections:
        """The rows that pass, best first: one an object, or if `shared` one for every query that boxes it."""
        rows = list(self.objects)
        if shared:
            rows = [
                Found(finding.name, tuple(finding.xyxy[row]), float(finding.confidence[row]), (), query, row)
                for query, finding in enumerate(self.findings)
                for row in np.flatnonzero(finding.confidence >= threshold).tolist()
            ]
        rows = sorted((row for row in rows if row.confidence >= threshold), key=lambda row: -row.confidence)
        return from_rows([(row.xyxy, row.confidence, row.query, row.name) for row in rows], [row.also for row in rows])


def from_rows(
    rows: Sequence[tuple[Sequence[float], float, int, str]], also: Sequence[Sequence[str]] = ()
) -> sv.Detections:
    """Rows of box, confidence, class id and name. The result has every field even when it has no box."""
    boxes, confidences, class_ids, names = zip(*rows, strict=True) if rows else ((), (), (), ())
    others = np.empty(len(rows), dtype=object)
    for row in range(len(rows)):
        others[row] = list(also[row]) if also else []
    return sv.Detections(
        np.array(boxes, dtype=np.float32).reshape(-1, 4),
        confidence=np.array(confidences, dtype=np.float32),
        class_id=np.array(class_ids, dtype=int),
        data={"class_name": np.array(names, dtype=str), "also": others},
    )
