"""Answers a reading on a photo: finds its things, looks for the second things, and judges descriptions by crops."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bind.data.pictures import PictureSource
from bind.errors import InputError
from bind.inference.language import crops, english
from bind.inference.language.evidence import Evidence
from bind.inference.language.parser import read
from bind.inference.language.plan import Plan
from bind.inference.language.reading import Reading
from bind.inference.language.result import Result
from bind.inference.queries import Example, NotThis
from bind.inference.scene import Scene
from bind.text import tidy

if TYPE_CHECKING:
    from bind.inference.detector import Detector


def reading_for(detector: "Detector", text: str, examples: Iterable[Example] = ()) -> Reading:
    """`read`, with this detector's taught words and the examples' names kept whole."""
    names = [tidy(example.name) for example in examples if not isinstance(example, NotThis)]
    return read(text, _taught(detector), names)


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
    plan = Plan.of(reading, examples, _taught(detector), detector.vocabulary.words)
    scene = photo if isinstance(photo, Scene) else detector.encode(photo)

    def in_scene(queries: Sequence[str | Example]) -> tuple[str | Example, ...]:
        """So that an example in the photo itself does not encode it again."""
        return tuple(
            dataclasses.replace(query, picture=scene)
            if isinstance(query, Example) and query.picture is photo
            else query
            for query in queries
        )

    plan = dataclasses.replace(plan, things=in_scene(plan.things), seconds=in_scene(plan.seconds))
    return _results(detector, scene, plan, closer, shared)


def _results(detector: "Detector", scene: Scene, plan: Plan, closer: bool | None, shared: bool) -> Iterator[Result]:
    seen = Evidence(plan, scene.size, detector.threshold, shared)
    if plan.seconds:
        seen = dataclasses.replace(seen, seconds=next(detector.answers(scene, plan.seconds, closer=False, shared=True)))
    if any(t.relations and t.meaning != "person" and english.head(t.meaning) in english.PEOPLE for t in plan.targets):
        everyone = next(detector.explain(scene, ["person"], closer=False))
        seen = dataclasses.replace(seen, people=everyone.xyxy[everyone.confidence >= detector.threshold])
    looks_again, described = bool(plan.seconds) and closer is not False, any(t.descriptions for t in plan.targets)
    stages = 1 + looks_again + (looks_again or described)
    for answer in detector.answers(scene, plan.things, closer=closer, shared=shared):
        if answer is not seen.things:
            seen = dataclasses.replace(seen, things=answer)
            latest = seen.result(answer.progress / stages)
        yield latest
    if looks_again:
        for answer in detector.answers(scene, plan.seconds, closer=seen.lacks_a_second() or closer, shared=True):
            if answer is not seen.seconds:
                seen = dataclasses.replace(seen, seconds=answer)
                latest = seen.result((1 + answer.progress) / stages)
            yield latest
    if stages > 1:
        owning, likeness = {}, {}
        for owner, logit in crops.owning(detector, scene, seen) if looks_again else ():
            owning[owner] = logit
            yield latest
        for box, chance in crops.likeness(detector, scene, seen):
            likeness[box] = chance
            yield latest
        yield dataclasses.replace(seen, owning=owning, likeness=likeness).result(1)
