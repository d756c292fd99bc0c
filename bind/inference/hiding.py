"""Finds what to hide. A miss is a leak and a needless blur is not, so it takes far more than a search would show."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from bind.data.pictures import to_pixels
from bind.data.sample import Box
from bind.inference.answer import Finding
from bind.inference.detector import Detector
from bind.inference.language.reading import Reading
from bind.inference.language.resolution import resolve
from bind.inference.language.result import Result
from bind.inference.queries import Example
from bind.inference.scene import Scene
from bind.inference.zoom import Look
from bind.model.boxes import area, inside

FACES_AND_PLATES = "face", "number plate"
DOUBTFUL = 0.1
FAINT_FACE = 0.05  # even so faint a box of "face" is seldom on anything else
LIKELY_PERSON = 0.2
SMALL_PERSON = 0.12  # their width, as a share of the photo's longer side, below which their face is often missed
HEAD_HEIGHT = 0.22  # of a standing person, with room to spare
HELD, OWN_SHARE = 0.6, 0.15  # a face is a head's if so much of it lies inside, and it is so large a part
COVERED = 0.9  # a box that lies so far inside another adds nothing


def to_hide(
    detector: Detector, scene: Scene, request: str | Reading, examples: Sequence[Example] = ()
) -> Iterator[tuple[Box, ...] | None]:
    """None after each small unit of work, and last the boxes. Stop iterating to cancel."""
    for result in resolve(detector, scene, request, examples, closer=True, shared=True):  # noqa: B007
        yield None
    boxes = _doubtful_too(result, detector.threshold)
    meanings = list(dict.fromkeys(target.meaning for target in result.reading.targets))  # as the findings go
    for target, label in zip(result.reading.targets, result.names, strict=False):
        if not target.plain:  # "the left face" must leave the others alone
            continue
        finding = result.findings[meanings.index(target.meaning)]
        more = _sightings(finding, label, scene.size)
        if target.meaning == "face":
            for answer in detector.answers(scene, ["head", "person"], closer=True, shared=True):  # noqa: B007
                yield None
            heads, people = answer.findings
            more += _boxes(finding.xyxy, finding.confidence, label, FAINT_FACE)
            more += [head for head in _boxes(heads.xyxy, heads.confidence, label) if not _holds_one(head.xyxy, more)]
            more += _crowns(people, label, more, scene.size)
        boxes += _uncovered(more, [box for box in boxes if box.label == label])
    yield tuple(boxes)


def _doubtful_too(result: Result, threshold: float) -> list[Box]:
    """But for "the leftmost" and the like, where a doubtful box would be another object."""
    placed = {number for number, target in enumerate(result.reading.targets) if target.place}
    rows = [row for row in result.rows if row.class_id not in placed and row.up_to >= min(DOUBTFUL, threshold)]
    rows += [row for row in result.shown(threshold) if row.class_id in placed]
    return [Box(row.xyxy, row.name, row.confidence) for row in rows]


def _boxes(
    xyxy: NDArray[np.float32], confidence: NDArray[np.float32], label: str, least: float = DOUBTFUL
) -> list[Box]:
    return [
        Box(tuple(xyxy[row].tolist()), label, float(confidence[row])) for row in np.flatnonzero(confidence >= least)
    ]


def _sightings(finding: Finding, label: str, size: tuple[int, int]) -> list[Box]:
    """What any one window saw. A search keeps one box of an object, and doubts what its other windows missed."""
    seen = (Look(0, *window).boxes(0) for window in zip(finding.windows, finding.traces, strict=True))
    return [
        box for one in seen for box in _boxes(to_pixels(one.xyxy.numpy(), size), one.logit.sigmoid().numpy(), label)
    ]


def _crowns(people: Finding, label: str, heads: Sequence[Box], size: tuple[int, int]) -> list[Box]:
    """The top of each small person in whom neither a face nor a head was seen."""
    crowns = []
    for left, top, right, bottom in people.xyxy[people.confidence >= LIKELY_PERSON].tolist():
        width, height = right - left, bottom - top
        crown = left, top, right, top + max(HEAD_HEIGHT * height, min(0.6 * width, height))
        if width < SMALL_PERSON * max(size) and not _holds_one(crown, heads):
            crowns.append(Box(crown, label, FAINT_FACE))
    return crowns


def _holds_one(xyxy: Sequence[float], parts: Sequence[Box]) -> bool:
    """Whether a box holds its own face or head, and not only the far smaller one of someone behind."""
    corners, whole = _corners(parts), torch.tensor(xyxy)
    return bool(((inside(corners, whole) > HELD) & (area(corners) > OWN_SHARE * area(whole))).any())


def _uncovered(candidates: Iterable[Box], taken: Sequence[Box]) -> list[Box]:
    corners, kept = _corners(taken), []
    for box in sorted(candidates, key=lambda box: -box.size[0] * box.size[1]):
        if not (inside(xyxy := _corners([box]), corners) > COVERED).any():
            corners = torch.cat([corners, xyxy])
            kept.append(box)
    return kept


def _corners(boxes: Sequence[Box]) -> torch.Tensor:
    return torch.tensor([box.xyxy for box in boxes], dtype=torch.float32).reshape(-1, 4)
