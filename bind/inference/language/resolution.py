"""Answers a reading on a photo: finds its things, then settles the rest on their boxes."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from bind.data.pictures import PictureSource
from bind.errors import InputError
from bind.inference.answer import Answer
from bind.inference.language import descriptions, english, places, selection, typos
from bind.inference.language.meaning import canonical
from bind.inference.language.parser import read
from bind.inference.language.places import Array
from bind.inference.language.reading import Reading, Target, Thing
from bind.inference.language.result import Other, Result, Row
from bind.inference.language.sentence import Tally
from bind.inference.queries import Example, NotThis, gather
from bind.inference.scene import Scene
from bind.text import normal_form, tidy

if TYPE_CHECKING:
    from bind.inference.detector import Detector

CROP_SCALE = 100  # of a cosine, in a softmax over descriptions
WORTH_A_CROP = 0.5  # a box's confidence, as a share of the default threshold
_NO_ANSWER = Answer((), (), True, 1)


def reading_for(detector: "Detector", text: str, examples: Iterable[Example] = ()) -> Reading:
    """`read`, with this detector's taught words and the examples' names kept whole."""
    return read(
        text, _taught(detector), [tidy(example.name) for example in examples if not isinstance(example, NotThis)]
    )


def _taught(detector: "Detector") -> frozenset[str]:
    return frozenset(detector.tuning.spellings if detector.tuning else ())


def resolve(
    detector: "Detector",
    photo: PictureSource | Scene,
    request: str | Reading,
    examples: Sequence[Example] = (),
    *,
    closer: bool | None = None,
    shared: bool = False,
) -> Iterator[Result]:
    """The first result, then the latest after each pass of the towers, and last the settled one.

    A result that has not changed comes as the same object. A request that cannot be answered raises `InputError`
    before the photo is read. An example goes with the thing of its name; a `NotThis` that has none is left out.
    """
    reading = reading_for(detector, request, examples) if isinstance(request, str) else request
    if reading.refusal:
        raise InputError(reading.refusal)
    search = _Search(detector, reading, examples, shared)
    scene = photo if isinstance(photo, Scene) else detector.encode(photo)
    search.things, search.seconds = (
        [dataclasses.replace(q, picture=scene) if isinstance(q, Example) and q.picture is photo else q for q in queries]
        for queries in (search.things, search.seconds)
    )
    return search.results(scene, closer)


class _Search:
    def __init__(self, detector: "Detector", reading: Reading, examples: Sequence[Example], shared: bool) -> None:
        self.detector, self.reading, self.shared, taught = detector, reading, shared, _taught(detector)
        self.targets, self.labels = list(reading.targets), reading.labels
        first, second = (dict.fromkeys(thing.meaning for thing in part) for part in (self.targets, reading.others))
        # Each query is called by its meaning, so that "red cars" is seen to be narrower than "Auto".
        self.things: list[str | Example] = list(first)
        self.seconds: list[str | Example] = list(second)
        meanings = {normal_form(thing.name): thing.meaning for thing in (*reading.others, *self.targets)}
        meanings |= {
            normal_form(label): target.meaning for label, target in zip(self.labels, self.targets, strict=True)
        }
        shown = set()
        for example in sorted(examples, key=lambda example: isinstance(example, NotThis)):
            if not (name := tidy(example.name)):
                raise InputError("An example needs a name.")
            meaning = meanings.get(normal_form(name)) or canonical(name, taught)
            if meaning not in first and meaning not in second and not isinstance(example, NotThis):
                first[meaning] = None
                self.targets.append(Target(name=name, meaning=meaning, written=name))
                self.labels.append(name)
            shown |= set() if isinstance(example, NotThis) else {meaning}
            for queries, asked in ((self.things, first), (self.seconds, second)):
                queries += [dataclasses.replace(example, name=meaning)] * (meaning in asked)
        gather(self.things)  # refuses an empty search
        numbers = {meaning: number for number, meaning in enumerate(first)}
        self.queries = [numbers[target.meaning] for target in self.targets]
        unknown = typos.unknown_things(reading, detector.vocabulary.words, taught | shown)
        self.offers = typos.offers(reading, unknown, detector.vocabulary.words)
        self.unknown = {thing.meaning for thing in unknown}
        everything = (*self.targets, *reading.others)
        self.odd = frozenset(
            thing.meaning
            for thing in everything
            if thing.meaning in taught | self.unknown or thing.written[0] in '"«' or " with " in thing.meaning
        ) | {target.meaning for target in self.targets[len(reading.targets) :]}
        self.people: Array = np.zeros((0, 4))
        self.likeness: dict[tuple[int, tuple[float, ...]], float] | None = None  # by target and box

    def results(self, scene: Scene, closer: bool | None) -> Iterator[Result]:
        detector, described = self.detector, any(target.descriptions for target in self.targets)
        seconds = next(detector.answers(scene, self.seconds, closer=False, shared=True)) if self.seconds else _NO_ANSWER
        if any(
            t.relations and t.meaning != "person" and english.head(t.meaning) in english.PEOPLE for t in self.targets
        ):
            everyone = next(detector.explain(scene, ["person"], closer=False))
            self.people = everyone.xyxy[everyone.confidence >= detector.threshold]
        looks_again = bool(self.seconds) and closer is not False
        stages, things = 1 + looks_again + described, _NO_ANSWER
        for answer in detector.answers(scene, self.things, closer=closer, shared=self.shared):
            if answer is not things:
                things = answer
                latest = self._result(scene, things, seconds, things.progress / stages)
            yield latest
        if looks_again:
            everywhere = True if self._lacks_a_second(scene, things, seconds) else closer
            for answer in detector.answers(scene, self.seconds, closer=everywhere, shared=True):
                if answer is not seconds:
                    seconds = answer
                    latest = self._result(scene, things, seconds, (1 + seconds.progress) / stages)
                yield latest
        if described:
            yield from (latest for _ in self._judge_descriptions(scene, things))
            yield self._result(scene, things, seconds, 1)

    def _judge_descriptions(self, scene: Scene, things: Answer) -> Iterator[None]:
        """Yields after each crop."""
        likeness, sure = {}, self.detector.threshold
        for number, (target, boxes) in enumerate(zip(self.targets, self._candidates(things), strict=True)):
            for found in boxes.found if target.descriptions else ():
                if found.confidence >= WORTH_A_CROP * sure:
                    chances = []
                    for description in target.descriptions:
                        phrases = descriptions.phrases(description.word, target.meaning)
                        cosines = self.detector.crop_similarity(scene, found.xyxy, phrases)[0]
                        chances.append(CROP_SCALE * float(cosines[0] - cosines[1:].max()) * (-1) ** description.negated)
                    # An even chance comes out as the default threshold.
                    likeness[number, found.xyxy] = float(expit(min(chances) + logit(sure)))
                    yield
        self.likeness = likeness

    def _candidates(self, things: Answer) -> list[selection.Boxes]:
        return selection.candidates(self.targets, self.queries, things, self.shared)

    def _second_boxes(
        self, scene: Scene, things: Answer, seconds: Answer
    ) -> tuple[list[Other], dict[Thing, list[int]]]:
        findings = {
            finding.name: (query, finding) for query, finding in enumerate(seconds.findings, len(things.findings))
        }
        return selection.second_boxes(self.reading.others, findings, scene.size, self.detector.threshold)

    def _lacks_a_second(self, scene: Scene, things: Answer, seconds: Answer) -> bool:
        """Whether anything sure is about to be called without something that could be small."""
        (others, meant), sure = self._second_boxes(scene, things, seconds), self.detector.threshold
        return any(
            (
                ~selection.related(target, relation, boxes, others, meant, self.people, sure).any(1)
                & (boxes.confidence >= sure)
            ).any()
            for target, boxes in zip(self.targets, self._candidates(things), strict=True)
            for relation in target.relations
            if relation.link != "except"
        )

    def _result(self, scene: Scene, things: Answer, seconds: Answer, progress: float) -> Result:
        (others, meant), sure = self._second_boxes(scene, things, seconds), self.detector.threshold
        typed = {thing.meaning: thing.name for thing in reversed((*self.targets, *self.reading.others))}
        rows_by_target, tallies = [], []
        for number, (target, boxes) in enumerate(zip(self.targets, self._candidates(things), strict=True)):
            confidence, fits = boxes.confidence, np.ones(len(boxes.found), dtype=bool)
            partners = np.zeros((len(boxes.found), len(others)), dtype=bool)
            for relation in target.relations:
                pairs = selection.related(target, relation, boxes, others, meant, self.people, sure)
                fits &= pairs.any(1) != (relation.negated or relation.link == "except")
                partners |= pairs
            if target.descriptions and self.likeness is not None:
                confidence = np.minimum(confidence, [self.likeness.get((number, f.xyxy), 0) for f in boxes.found])
            chosen = np.flatnonzero(fits)
            above, up_to = np.full(len(chosen), -1.0), confidence[chosen]
            if target.place:
                above, up_to = places.spans(target.place, boxes.xyxy[chosen], confidence[chosen], scene.size, sure)
            rows = []
            for box, low, high in zip(chosen.tolist(), above.tolist(), up_to.tolist(), strict=True):
                if low < high:
                    found, with_it = boxes.found[box], tuple(np.flatnonzero(partners[box]).tolist())
                    also = tuple(typed[name] for name in found.also)
                    rows.append(
                        Row(
                            self.labels[number],
                            number,
                            found.xyxy,
                            float(confidence[box]),
                            also,
                            found.query,
                            found.row,
                            low,
                            high,
                            with_it,
                        )
                    )
            rows_by_target.append(rows)
            needed = (r for r in target.relations if not r.negated and r.link != "except")
            missing = next((r.others for r in needed if not any(meant[other] for other in r.others)), ())
            pending = bool(target.descriptions) and self.likeness is None
            spans = np.column_stack([above, up_to])
            tallies.append(
                Tally(
                    target,
                    self.odd,
                    target.meaning in self.unknown,
                    boxes.confidence,
                    confidence[chosen],
                    spans,
                    missing,
                    pending,
                )
            )
        plain = [target.plain for target in self.targets]
        rows = (
            [row for rows in rows_by_target for row in rows]
            if self.shared
            else selection.one_row_an_object(rows_by_target, plain)
        )
        findings = tuple(dataclasses.replace(f, name=typed[f.name]) for f in (*things.findings, *seconds.findings))
        return Result(
            self.reading,
            tuple(self.labels),
            tuple(sorted(rows, key=lambda row: -row.confidence)),
            tuple(others),
            findings,
            tuple(tallies),
            self.offers,
            progress == 1,
            progress,
            things.crops,
        )
