"""Finds what to hide. A miss is a leak and a needless blur is not, so it takes far more than a search would show."""

from collections.abc import Iterator, Sequence

import numpy as np
import supervision as sv
from numpy.typing import NDArray

from bind.data.sample import Box
from bind.inference.answer import Finding
from bind.inference.detector import Detector
from bind.inference.language.reading import Reading
from bind.inference.language.resolution import resolve
from bind.inference.language.result import Result
from bind.inference.queries import Example
from bind.inference.scene import Scene

FACES_AND_PLATES = "face", "number plate"
DOUBTFUL = 0.1
FAINT_FACE = 0.05  # even so faint a box of "face" is nearly always on a head
LIKELY_PERSON = 0.2
SMALL_PERSON = 0.12  # their width, as a share of the photo's longer side, below which their face is often missed
COVERED = 0.9  # a box that lies so far inside another adds nothing
HEAD_HEIGHT = 0.22  # of a standing person, with room to spare


def to_hide(
    detector: Detector, scene: Scene, request: str | Reading, examples: Sequence[Example] = ()
) -> Iterator[tuple[Box, ...] | None]:
    """None after each small unit of work, and last the boxes. Stop iterating to cancel."""
    for result in resolve(detector, scene, request, examples, closer=True, shared=True):  # noqa: B007
        yield None
    boxes = _doubtful_too(result, detector.threshold)
    for target, label in zip(result.reading.targets, result.names, strict=False):
        if target.meaning == "face" and target.plain:  # "the left face" must leave the others alone
            for answer in detector.answers(scene, ["face", "head", "person"], closer=True, shared=True):  # noqa: B007
                yield None
            faces, heads, people = answer.findings
            boxes += _heads(faces, heads, people, label, boxes, scene.size)
            break
    yield tuple(boxes)


def _doubtful_too(result: Result, threshold: float) -> list[Box]:
    """But for "the leftmost" and the like, where a doubtful box would be another object."""
    placed = {number for number, target in enumerate(result.reading.targets) if target.place}
    rows = [row for row in result.rows if row.class_id not in placed and row.up_to >= min(DOUBTFUL, threshold)]
    rows += [row for row in result.shown(threshold) if row.class_id in placed]
    return [Box(row.xyxy, row.name, row.confidence) for row in rows]


def _heads(
    faces: Finding, heads: Finding, people: Finding, label: str, taken: Sequence[Box], size: tuple[int, int]
) -> list[Box]:
    """Faces that the word alone misses: faint ones, heads, and the top of each small person who has neither."""
    boxes = [box for box in taken if box.label == label]
    known = len(boxes)

    def add(xyxy: NDArray[np.float32], confidence: float) -> None:
        if not boxes or _shares_inside(xyxy, [box.xyxy for box in boxes]).max() < COVERED:
            boxes.append(Box(tuple(xyxy.tolist()), label, float(confidence)))

    for finding, least in ((heads, DOUBTFUL), (faces, FAINT_FACE)):
        for row in np.flatnonzero(finding.confidence >= least):
            add(finding.xyxy[row], finding.confidence[row])
    seen = np.array([box.xyxy for box in boxes]).reshape(-1, 4)
    for row in np.flatnonzero(people.confidence >= LIKELY_PERSON):
        left, top, right, bottom = people.xyxy[row]
        width, height = right - left, bottom - top
        crown = np.array([left, top, right, top + max(HEAD_HEIGHT * height, min(0.6 * width, height))])
        has_head = len(seen) and sv.box_iou_batch(crown[None], seen, sv.OverlapMetric.IOS).max() > 0.6
        if width < SMALL_PERSON * max(size) and not has_head:
            add(crown, FAINT_FACE)
    return boxes[known:]


def _shares_inside(xyxy: NDArray[np.float32], others: Sequence[Sequence[float]]) -> NDArray[np.floating]:
    corners = np.array(others)
    common = (np.minimum(xyxy[2:], corners[:, 2:]) - np.maximum(xyxy[:2], corners[:, :2])).clip(0).prod(1)
    return np.asarray(common / max(1e-6, float((xyxy[2:] - xyxy[:2]).prod())))
