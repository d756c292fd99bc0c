"""What boxes cannot tell and their crops can. Each generator yields after one crop, so that a caller can stop there."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from scipy.special import expit, logit

from bind.inference.language import descriptions, english, relations
from bind.inference.language.evidence import Evidence
from bind.inference.scene import Scene

if TYPE_CHECKING:
    from bind.inference.detector import Detector

SCALE = 100  # a difference of cosines, as a logit
WORTH_A_CROP = 0.5  # a box's confidence, as a share of the default threshold
MOST_OWNERS = 60  # of a relation; the others are judged by the second thing's box alone
Corners = tuple[float, ...]


def _margin(detector: "Detector", scene: Scene, xyxy: Corners, phrases: Sequence[str]) -> float:
    """By how much the first phrase fits a box's crop better than any other does."""
    cosines = detector.crop_similarity(scene, xyxy, [f"a photo of a {phrase}." for phrase in phrases])[0]
    return SCALE * float(cosines[0] - cosines[1:].max())


def likeness(detector: "Detector", scene: Scene, seen: Evidence) -> Iterator[tuple[tuple[int, Corners], float]]:
    """How surely each box has all its target's descriptions. An even chance comes out as the default threshold."""
    for number, (target, boxes) in enumerate(zip(seen.plan.targets, seen.candidates, strict=True)):
        for found in boxes.found if target.descriptions else ():
            if found.confidence >= WORTH_A_CROP * seen.sure:
                margin = min(
                    _margin(detector, scene, found.xyxy, descriptions.phrases(description.word, target.meaning))
                    * (-1 if description.negated else 1)
                    for description in target.descriptions
                )
                yield (number, found.xyxy), float(expit(margin + logit(seen.sure)))


def owning(detector: "Detector", scene: Scene, seen: Evidence) -> Iterator[tuple[tuple[int, Corners, str], float]]:
    """Whether each person who may have a thing looks it: a dark jacket gets a faint box for "backpack" too."""
    for number, (target, boxes) in enumerate(zip(seen.plan.targets, seen.candidates, strict=True)):
        is_person = english.head(target.meaning) in english.PEOPLE
        for relation in target.relations if is_person and detector.scenes.reads_crops else ():
            possible = seen.possible(number, relation) & (boxes.confidence >= WORTH_A_CROP * seen.sure)[:, None]
            for thing in relation.others:
                if relations.has_one_owner(relation.link, thing.meaning) and _shows_in_a_crop(thing.meaning, seen):
                    owners = itertools.compress(boxes.found, map(any, possible[:, seen.second_boxes.meant[thing]]))
                    for found in itertools.islice(owners, MOST_OWNERS):
                        margin = _margin(detector, scene, found.xyxy, [f"person with a {thing.meaning}", "person"])
                        yield (number, found.xyxy, thing.meaning), margin


def _shows_in_a_crop(meaning: str, seen: Evidence) -> bool:
    """A crop prefers "person" even to the right clothes and colours, and knows nothing of a taught word."""
    words = meaning.split()
    return (
        words[0] not in english.COLOURS
        and english.head(meaning) not in english.CLOTHES
        and meaning not in seen.plan.odd
    )
