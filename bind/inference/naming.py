"""One row an object: the asked words compete for each, and its crop is the judge."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import supervision as sv
from numpy.typing import NDArray
from scipy.special import logit

from bind.inference.answer import Finding, Found
from bind.text import bare

FAINT = 0.02  # a box below this confidence takes no part: no slider goes so low
SAME_OBJECT = 0.7  # IoU
CROP_SAY, BOX_SAY = 100, 1.5  # of a crop's cosine and of a box's logit, in a name's merit
# Words for whole families of things. Like "car" beside "red car", they yield to a narrower word that fits.
BROAD = frozenset(
    "thing object item person people human animal pet mammal bird fish insect reptile vehicle fruit vegetable food "  # noqa: SIM905
    "drink furniture tool plant flower tree clothing clothes container device toy instrument appliance building sign "
    "coin money ball footwear headwear dog".split()
)


class Claim(NamedTuple):
    query: int
    row: int
    confidence: float


def group_claims(findings: Sequence[Finding]) -> list[list[Claim]]:
    """The boxes that lie on each object, best first. A query claims an object at most once."""
    claims = [
        Claim(query, row, confidence)
        for query, finding in enumerate(findings)
        for row, confidence in enumerate(finding.confidence.tolist())
    ]
    claims.sort(key=lambda claim: (-claim.confidence, findings[claim.query].name))
    groups: list[list[Claim]] = []
    leaders = np.zeros((len(claims), 4), dtype=np.float32)
    for claim in claims:
        box = findings[claim.query].xyxy[claim.row]
        group = None
        if claim.confidence >= FAINT and len(findings) > 1 and groups:
            overlap = sv.box_iou_batch(box[None], leaders[: len(groups)])[0]
            group = groups[overlap.argmax()] if overlap.max() > SAME_OBJECT else None
        if group is None:
            leaders[len(groups)] = box
            groups.append([claim])
        elif all(other.query != claim.query for other in group):
            group.append(claim)
    return groups


def is_contested(group: Sequence[Claim], threshold: float) -> bool:
    return len(group) > 1 and group[0].confidence >= 0.75 * threshold and group[1].confidence >= 0.1


def name_objects(
    findings: Sequence[Finding],
    groups: Sequence[Sequence[Claim]],
    threshold: float,
    cosines: Mapping[Claim, NDArray[np.float32]],
) -> tuple[Found, ...]:
    """`cosines` holds, by a group's first claim, its crop's cosine with each of its claims' words."""
    objects = []
    for group in groups:
        names = [findings[claim.query].name for claim in group]
        winner = group[_best_name(group, names, threshold, cosines.get(group[0])) if len(group) > 1 else 0]
        fitting = (name for name, claim in zip(names, group, strict=True) if claim.confidence >= threshold)
        name, xyxy = findings[winner.query].name, findings[winner.query].xyxy[winner.row]
        also = tuple(other for other in fitting if other != name)
        objects.append(Found(name, tuple(xyxy.tolist()), group[0].confidence, also, winner.query, winner.row))
    return tuple(objects)


def _best_name(
    group: Sequence[Claim], names: Sequence[str], threshold: float, cosines: NDArray[np.float32] | None
) -> int:
    merit = BOX_SAY * logit(np.clip([claim.confidence for claim in group], 1e-6, 1 - 1e-6))
    if cosines is not None:
        merit += CROP_SAY * cosines
    best = int(merit.argmax())
    words = [set(bare(name).split()) for name in names]
    narrower = [i for i, claim in enumerate(group) if claim.confidence >= threshold and words[i] > words[best]]
    return max(narrower, key=lambda index: merit[index], default=best)
