"""From the boxes of the things and the second things, the rows that a reading asks for."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import supervision as sv
from numpy.typing import NDArray
from scipy.special import logit

from bind.inference.answer import Answer, Finding, Found
from bind.inference.language import english, places, relations
from bind.inference.language.places import Array
from bind.inference.language.reading import Relation, Target, Thing
from bind.inference.language.result import Other, Row
from bind.inference.naming import BROAD

# A second thing's confidence. Where it lies is evidence too, so it needs less than a box on its own does.
POSSIBLE, PRESENT = 0.05, 0.25
CROP_SAY = -2, 3  # the most that a person's crop takes from its logit, and adds to it


@dataclass(frozen=True, eq=False)
class Boxes:
    """A target's candidates, best first."""

    found: Sequence[Found]
    xyxy: Array
    confidence: Array

    @classmethod
    def of(cls, found: Sequence[Found]) -> "Boxes":
        xyxy = np.array([each.xyxy for each in found], dtype=np.float32).reshape(-1, 4)
        return cls(found, xyxy, np.array([each.confidence for each in found], dtype=float))


class Seconds(NamedTuple):
    others: tuple[Other, ...]  # the second things' boxes, each once
    meant: dict[Thing, list[int]]  # which of them each thing stands for


def candidates(targets: Sequence[Target], queries: Sequence[int], answer: Answer, shared: bool) -> list[Boxes]:
    """For each target, the boxes of its thing. `queries` are their findings in the answer."""
    if shared:
        return [Boxes.of(_alone(answer.findings[query], query)) for query in queries]
    won: dict[int, list[Found]] = {query: [] for query in range(len(answer.findings))}
    for found in answer.objects:
        won[found.query].append(found)
    listed = {query for target, query in zip(targets, queries, strict=True) if target.plain}
    lost = [found for found in answer.objects if found.also]
    boxes = []
    for target, query in zip(targets, queries, strict=True):
        # A man is still a person without a helmet, though "man" was asked too and names him better.
        narrower = [
            _under(query, answer.findings[query], found)
            for found in lost
            if target.meaning in found.also
            and not (target.plain and found.query in listed)
            and (target.meaning in BROAD or english.head(found.name) == target.meaning)
        ]
        boxes.append(Boxes.of(sorted(won[query] + narrower, key=lambda found: -found.confidence)))
    return boxes


def _alone(finding: Finding, query: int) -> list[Found]:
    boxes = zip(finding.xyxy.tolist(), finding.confidence.tolist(), strict=True)
    return [
        Found(finding.name, tuple(xyxy), confidence, (), query, row) for row, (xyxy, confidence) in enumerate(boxes)
    ]


def _under(query: int, finding: Finding, found: Found) -> Found:
    """The same object, as another query's."""
    row = int(sv.box_iou_batch(np.array([found.xyxy]), finding.xyxy).argmax())
    also = (found.name, *(name for name in found.also if name != finding.name))
    return found._replace(name=finding.name, also=also, query=query, row=row)


def second_boxes(
    things: Sequence[Thing], findings: Mapping[str, tuple[int, Finding]], size: tuple[int, int], sure: float
) -> Seconds:
    others: dict[tuple[int, int], Other] = {}
    keys = {}
    for thing in things:
        query, finding = findings[thing.meaning]
        meant = finding.confidence >= POSSIBLE
        if thing.place:
            above, up_to = places.spans(thing.place, finding.xyxy, finding.confidence, size, sure).T
            meant = (above < sure) & (sure <= up_to)
        keys[thing] = [(query, row) for row in np.flatnonzero(meant).tolist()]
        for _, row in keys[thing]:
            box = Other(thing.name, tuple(finding.xyxy[row].tolist()), float(finding.confidence[row]), query, row)
            others.setdefault((query, row), box)
    numbers = {key: number for number, key in enumerate(others)}
    return Seconds(tuple(others.values()), {thing: [numbers[key] for key in keys[thing]] for thing in keys})


def related(
    subject: Target,
    relation: Relation,
    boxes: Boxes,
    seconds: Seconds,
    people: Array,
    sure: float,
) -> NDArray[np.bool_]:
    """Which of a target's boxes lie as the relation needs with which second boxes, however faint (boxes, others).

    `people` are everyone in the photo: the umbrella beside a woman may be a man's.
    """
    others, meant = seconds
    pairs = np.zeros((len(boxes.xyxy), len(others)), dtype=bool)
    xyxy, confidence = boxes.xyxy, boxes.confidence
    if english.head(subject.meaning) in english.PEOPLE and len(people) and len(xyxy):
        known = sv.box_iou_batch(people, xyxy) * (confidence >= sure) > 0.5
        bystanders = people[~known.any(1)]
        xyxy, confidence = np.vstack([xyxy, bystanders]), np.append(confidence, [sure] * len(bystanders))
    for thing in relation.others:
        if not (columns := meant[thing]) or not len(xyxy):
            continue
        second = np.array([others[column].xyxy for column in columns], dtype=np.float32)
        fits = relations.fit(relation.link, subject.meaning, thing.meaning, xyxy, second)
        if relations.has_one_owner(relation.link, thing.meaning):
            fits = _one_owner(fits, confidence, sure)
        pairs[:, columns] |= fits[: len(pairs)] > 0
    return pairs


def believed(confidence: Array, crop_logit: Array | float = 0) -> NDArray[np.bool_]:
    """Whether a second thing is there, given how much its owner's crop looks like having one."""
    return logit(confidence) + np.clip(crop_logit, *CROP_SAY) >= logit(PRESENT)


def _one_owner(fits: Array, confidence: Array, sure: float) -> Array:
    """A thing goes to the sure box that it fits best. A faint box, often the same person again, only shares it."""
    best = (fits * (confidence >= sure)[:, None]).max(0)
    return fits * (fits >= np.where(confidence >= sure, 1, 0.8)[:, None] * best)


def one_row_an_object(rows_by_target: Sequence[Sequence[Row]], plain: Sequence[bool]) -> list[Row]:
    """Where two targets mean one object, the one with a condition has it, at the thresholds at which it shows it."""
    taken: dict[tuple[float, ...], list[Row]] = {}
    kept = []
    for rows, _ in sorted(zip(rows_by_target, plain, strict=True), key=lambda pair: pair[1]):
        for row in rows:
            pieces = [row]
            for rival in taken.get(row.xyxy, ()):
                if rival.class_id != row.class_id:
                    pieces = list(itertools.chain.from_iterable(_outside(piece, rival) for piece in pieces))
            taken.setdefault(row.xyxy, []).extend(pieces)
            kept += pieces
    return kept


def _outside(row: Row, rival: Row) -> list[Row]:
    lower, upper = row._replace(up_to=min(row.up_to, rival.above)), row._replace(above=max(row.above, rival.up_to))
    return [piece for piece in (lower, upper) if piece.above < piece.up_to]
