"""What has been seen so far in one search, and the result that follows from it."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bind.inference.answer import Answer
from bind.inference.language import places, selection
from bind.inference.language.places import Array
from bind.inference.language.plan import Plan
from bind.inference.language.reading import Relation
from bind.inference.language.result import Result, Row
from bind.inference.language.sentence import Tally

_NO_ANSWER = Answer((), (), True, 1)


@dataclass(frozen=True, eq=False)
class Evidence:
    plan: Plan
    size: tuple[int, int]
    sure: float  # the default threshold
    shared: bool
    things: Answer = _NO_ANSWER
    seconds: Answer = _NO_ANSWER
    people: Array = field(default_factory=lambda: np.zeros((0, 4)))  # everyone, where only some are asked for
    likeness: Mapping[tuple[int, tuple[float, ...]], float] | None = None  # to its descriptions, by target and box

    @functools.cached_property
    def candidates(self) -> list[selection.Boxes]:
        return selection.candidates(self.plan.targets, self.plan.queries, self.things, self.shared)

    @functools.cached_property
    def second_boxes(self) -> selection.Seconds:
        numbered = enumerate(self.seconds.findings, len(self.things.findings))
        findings = {finding.name: (query, finding) for query, finding in numbered}
        return selection.second_boxes(self.plan.reading.others, findings, self.size, self.sure)

    @functools.cached_property
    def typed(self) -> dict[str, str]:
        """Each meaning, as it was first typed."""
        return {thing.meaning: thing.name for thing in reversed((*self.plan.targets, *self.plan.reading.others))}

    def related(self, number: int, relation: Relation) -> NDArray[np.bool_]:
        target, boxes = self.plan.targets[number], self.candidates[number]
        return selection.related(target, relation, boxes, self.second_boxes, self.people, self.sure)

    def lacks_a_second(self) -> bool:
        """Whether anything sure is about to be called without its second thing."""
        return any(
            not self.related(number, relation)[self.candidates[number].confidence >= self.sure].any(1).all()
            for number, target in enumerate(self.plan.targets)
            for relation in target.relations
            if relation.link != "except"
        )

    def result(self, progress: float) -> Result:
        rows_by_target, tallies = zip(*map(self._rows_and_tally, range(len(self.plan.targets))), strict=True)
        rows = [row for rows in rows_by_target for row in rows]
        if not self.shared:
            rows = selection.one_row_an_object(rows_by_target, [target.plain for target in self.plan.targets])
        findings = (*self.things.findings, *self.seconds.findings)
        return Result(
            self.plan.reading,
            names=self.plan.labels,
            rows=tuple(sorted(rows, key=lambda row: -row.confidence)),
            others=self.second_boxes.others,
            findings=tuple(dataclasses.replace(finding, name=self.typed[finding.name]) for finding in findings),
            tallies=tallies,
            offers=self.plan.offers,
            settled=progress == 1,
            progress=progress,
            crops=self.things.crops,
        )

    def _rows_and_tally(self, number: int) -> tuple[list[Row], Tally]:
        target, boxes, (others, meant) = self.plan.targets[number], self.candidates[number], self.second_boxes
        confidence, fits = boxes.confidence, np.ones(len(boxes.found), dtype=bool)
        partners = np.zeros((len(boxes.found), len(others)), dtype=bool)
        for relation in target.relations:
            pairs = self.related(number, relation)
            fits &= pairs.any(1) == relation.needs_other
            partners |= pairs
        if target.descriptions and self.likeness is not None:
            confidence = np.minimum(confidence, [self.likeness.get((number, found.xyxy), 0) for found in boxes.found])
        chosen = np.flatnonzero(fits)
        spans = places.spans(target.place, boxes.xyxy[chosen], confidence[chosen], self.size, self.sure)
        rows = [
            Row(
                self.plan.labels[number],
                number,
                (found := boxes.found[box]).xyxy,
                float(confidence[box]),
                tuple(self.typed[name] for name in found.also),
                found.query,
                found.row,
                above,
                up_to,
                tuple(np.flatnonzero(partners[box]).tolist()),
            )
            for box, (above, up_to) in zip(chosen.tolist(), spans.tolist(), strict=True)
            if above < up_to
        ]
        unseen = (r.others for r in target.relations if r.needs_other and not any(meant[other] for other in r.others))
        return rows, Tally(
            target,
            self.plan.odd,
            unknown=target.meaning in self.plan.unknown,
            found=boxes.confidence,
            fitting=confidence[chosen],
            spans=spans,
            missing=next(unseen, ()),
            pending=bool(target.descriptions) and self.likeness is None,
        )
