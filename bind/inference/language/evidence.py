"""What has been seen so far in one search, and the result that follows from it."""

import dataclasses
import functools
import itertools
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
    # How much a person's crop looks like having a thing, as a logit: by target, box and the thing's meaning.
    owning: Mapping[tuple[int, tuple[float, ...], str], float] = field(default_factory=dict)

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

    def possible(self, number: int, relation: Relation) -> NDArray[np.bool_]:
        """The pairs of a target's boxes and second boxes that lie as the relation needs."""
        target, boxes = self.plan.targets[number], self.candidates[number]
        return selection.related(target, relation, boxes, self.second_boxes, self.people, self.sure)

    def related(self, number: int, relation: Relation) -> NDArray[np.bool_]:
        """Those of them whose second thing is believed."""
        pairs, (others, meant) = self.possible(number, relation), self.second_boxes
        for thing in relation.others:
            confidence = np.array([others[column].confidence for column in meant[thing]])
            crops = [self.owning.get((number, found.xyxy, thing.meaning), 0) for found in self.candidates[number].found]
            pairs[:, meant[thing]] &= selection.believed(confidence, np.array(crops)[:, None])
        return pairs

    @functools.cached_property
    def pairs(self) -> list[list[NDArray[np.bool_]]]:
        """`related`, by target and relation."""
        return [[self.related(n, relation) for relation in t.relations] for n, t in enumerate(self.plan.targets)]

    @functools.cached_property
    def shown_others(self) -> NDArray[np.bool_]:
        """The second boxes that are sure by themselves, or belong to something."""
        shown = np.array([other.confidence >= self.sure for other in self.second_boxes.others], dtype=bool)
        for boxes, of_target in zip(self.candidates, self.pairs, strict=True):
            for pairs in of_target:
                shown |= pairs[boxes.confidence >= self.sure].any(0)
        return shown

    def lacks_a_second(self) -> bool:
        """Whether anything sure is about to be called without its second thing."""
        return any(
            not pairs[boxes.confidence >= self.sure].any(1).all()
            for target, boxes, of_target in zip(self.plan.targets, self.candidates, self.pairs, strict=True)
            for relation, pairs in zip(target.relations, of_target, strict=True)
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
            others=tuple(itertools.compress(self.second_boxes.others, self.shown_others)),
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
        for relation, pairs in zip(target.relations, self.pairs[number], strict=True):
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
                tuple(np.flatnonzero(partners[box, self.shown_others]).tolist()),
            )
            for box, (above, up_to) in zip(chosen.tolist(), spans.tolist(), strict=True)
            if above < up_to
        ]
        unseen = (
            r.others
            for r in target.relations
            if r.needs_other and not any(self.shown_others[meant[other]].any() for other in r.others)
        )
        return rows, Tally(
            target,
            self.plan.odd,
            unknown=target.meaning in self.plan.unknown,
            found=boxes.confidence,
            fitting=confidence[chosen],
            spans=spans,
            missing=() if len(chosen) else next(unseen, ()),
            pending=bool(target.descriptions) and self.likeness is None,
        )
