"""One run of teaching, in small steps. The words that it learns are added to those that the detector has."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bind.checkpoint.tuning import Tuning
from bind.data.sample import Sample
from bind.errors import InputError
from bind.inference.detector import Detector
from bind.inference.scene import Scene
from bind.text import listed
from bind.tuning.boxes.course import BoxCourse
from bind.tuning.captions.course import CaptionCourse
from bind.tuning.course import Comparison, Course, Match, Result
from bind.tuning.syllabus import Syllabus
from bind.tuning.verdict import Verdict, improved, judge


@dataclass(frozen=True, eq=False)
class Outcome:
    tuning: Tuning  # the detector's earlier words too
    taught: tuple[str, ...]  # the words that this lesson added or replaced
    photos: int  # that it learned from
    matches: list[Match]
    comparisons: list[Comparison]
    verdict: Verdict
    notes: list[str]


class Update(NamedTuple):
    doing: str
    share: float
    seconds_left: float | None
    losses: list[list[float]]  # each round's, step by step
    outcome: Outcome | None  # the latest round's, which has seen the most photos


class Lesson:
    """Iterate to run it, and stop iterating to stop it. No step takes longer than about one photo's encoding."""

    def __init__(self, detector: Detector, syllabus: Syllabus, scenes: Mapping[Sample, Scene] | None = None) -> None:
        """`scenes` are those of the photos that are encoded already."""
        self.detector, self.syllabus = detector, syllabus
        self.scenes = {photo.key: scene for photo, scene in (scenes or {}).items() if photo.path.is_file()}
        self.outcome: Outcome | None = None

    def __iter__(self) -> Iterator[Update]:
        syllabus, started = self.syllabus, time.monotonic()
        photos: dict[type[Course], int] = {
            BoxCourse: len(syllabus.boxed),
            CaptionCourse: len(syllabus.training) + len(syllabus.kept_back),
        }
        results: dict[type, Result] = {}
        losses: list[list[float]] = []
        unreadable: list[str] = []
        done, learning = 0.0, None
        for kind in filter(photos.get, photos):
            portion = photos[kind] / sum(photos.values())
            for step in kind(self.detector, syllabus, self.scenes, unreadable):
                if isinstance(step, Result):
                    results[kind] = step
                    self.outcome = self._outcome(list(results.values()), unreadable, CaptionCourse in results)
                    continue
                if step.loss is not None:
                    rounds = losses if step.doing == learning else [*losses, []]
                    losses, learning = [*rounds[:-1], [*rounds[-1], step.loss]], step.doing
                share = done + portion * step.share
                seconds_left = (time.monotonic() - started) * (1 - share) / share if share > 0.03 else None
                yield Update(step.doing, share, seconds_left, losses, self.outcome)
            done += portion
        if self.outcome is None:
            raise InputError(" ".join(["Too few of the photos, or of their boxes, could be used.", *unreadable[:3]]))
        yield Update("Done.", 1, 0, losses, self.outcome)

    def _outcome(self, results: Sequence[Result], unreadable: Sequence[str], captioned: bool) -> Outcome:
        results = [result if improved(result.checks) is not False else result.withdrawn() for result in results]
        taught = Tuning(tuple(word for result in results for word in result.words))
        notes = [*self.syllabus.notes, *unreadable, *(note for result in results for note in result.notes)]
        if worse := [word for result in results for word in result.worse]:
            notes.append(f"Left as they are, since this lesson did not do better with them: {listed(worse)}.")
        return Outcome(
            tuning=(self.detector.tuning or Tuning()).merged(taught),
            taught=taught.words,
            photos=sum(result.photos for result in results),
            matches=[match for result in results for match in result.matches],
            comparisons=[comparison for result in results for comparison in result.comparisons],
            verdict=judge([check for result in results for check in result.checks], bool(taught.words), captioned),
            notes=notes,
        )
