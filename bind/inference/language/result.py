"""A reading's answer on one photo, at every threshold, so that a slider needs no further call."""

from dataclasses import dataclass
from typing import NamedTuple

import supervision as sv

from bind.inference.answer import Finding, from_rows
from bind.inference.language.reading import Reading
from bind.inference.language.sentence import Tally, sentence
from bind.inference.language.typos import Offer
from bind.inference.tiles import Window


class Other(NamedTuple):
    """A second thing's box. It does not follow the threshold: a lower one must not put helmets on people."""

    name: str  # as typed
    xyxy: tuple[float, ...]
    confidence: float
    query: int  # its finding
    row: int  # and its box there


class Row(NamedTuple):
    """An object that was asked for. It is shown where `above < threshold <= up_to`."""

    name: str  # the words for the thing, as typed
    class_id: int
    xyxy: tuple[float, ...]
    confidence: float
    also: tuple[str, ...]
    query: int  # its finding
    row: int  # and its box there
    above: float
    up_to: float
    others: tuple[int, ...] = ()  # its helmet, or the table that it is on, in `Result.others`


@dataclass(frozen=True, eq=False)
class Result:
    reading: Reading
    names: tuple[str, ...]  # by class id: the targets, then the names that only examples have
    rows: tuple[Row, ...]  # best first
    others: tuple[Other, ...]
    findings: tuple[Finding, ...]  # of the things, and then of the second things
    tallies: tuple[Tally, ...]  # by class id
    offers: tuple[Offer, ...]
    settled: bool
    progress: float
    crops: tuple[Window, ...]

    def shown(self, threshold: float) -> list[Row]:
        return [row for row in self.rows if row.above < threshold <= row.up_to]

    def detections(self, threshold: float) -> sv.Detections:
        rows = self.shown(threshold)
        return from_rows(
            [(row.xyxy, row.confidence, row.class_id, row.name) for row in rows], [row.also for row in rows]
        )

    def sentence(self, threshold: float) -> str:
        """Such as “12 people. 3 have no helmet.”"""
        return " ".join(
            [sentence(self.tallies, threshold), *(f"Did you mean “{offer.word}”?" for offer in self.offers)]
        )

    def sentences(self) -> list[str]:
        """One for each threshold from 0 to 1 in hundredths: a slider's is `sentences[round(100 * threshold)]`."""
        return [self.sentence(step / 100) for step in range(101)]
