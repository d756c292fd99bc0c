"""Finds what to hide. A miss is a leak and a needless blur is not, so it takes far more than a search would show."""

from collections.abc import Iterator

from bind.data.sample import Box, boxes_of
from bind.inference.detector import Detector
from bind.inference.queries import Queries
from bind.inference.scene import Scene

FACES_AND_PLATES = ("face", "number plate")
DOUBTFUL = 0.15


def to_hide(detector: Detector, scene: Scene, queries: Queries) -> Iterator[tuple[Box, ...] | None]:
    """None after each small unit of work, and last the boxes. Stop iterating to cancel."""
    for answer in detector.answers(scene, queries, closer=True, shared=True):
        yield boxes_of(answer.detections(DOUBTFUL, shared=True)) if answer.settled else None
