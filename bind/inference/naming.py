"""One row an object: the asked words compete for each, and its crop is the judge."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logit

from bind.inference.answer import Finding, Found
from bind.model.boxes import iou
from bind.text import bare

FAINT = 0.02  # a box below this confidence takes no part: no slider goes so low
# Two words' boxes are one object above this IoU: if the words are akin, and if not, as a coat and its wearer are not.
SAME_IF_AKIN, SAME_OBJECT = 0.55, 0.75
AKIN = 0.2  # the cosine of two centred words
RIVAL = 0.05  # the confidence from which a second word contests an object
CROP_SAY, BOX_SAY = 100, 0.8  # of a crop's cosine and of a box's logit, in a name's merit
HANDICAP = 1.0  # of a broad word's merit
# Words for whole families of things. A narrower word that fits need not be as sure as they are.
BROAD = frozenset(
    "thing object item person people human animal pet mammal bird fish insect reptile vehicle fruit vegetable "  # noqa: SIM905
    "food drink furniture tool plant flower tree clothing container device toy instrument appliance building "
    "sign money".split()
)


def is_broad(phrase: str) -> bool:
    return not BROAD.isdisjoint([word := bare(phrase), word.removesuffix("s")])


class Claim(NamedTuple):
    query: int
    row: int
    confidence: float


def group_claims(findings: Sequence[Finding], words: Sequence[NDArray[np.float32] | None]) -> list[list[Claim]]:
    """The boxes that lie on each object, best first. `words` holds each query's centred embedding, if it has one."""
    claims = [
        Claim(query, row, confidence)
        for query, finding in enumerate(findings)
        for row, confidence in enumerate(finding.confidence.tolist())
    ]
    claims.sort(key=lambda claim: (-claim.confidence, findings[claim.query].name))
    strong = [claim for claim in claims if claim.confidence >= FAINT]
    if len({claim.query for claim in strong}) < 2:
        return [[claim] for claim in claims]
    xyxy = torch.from_numpy(np.stack([findings[claim.query].xyxy[claim.row] for claim in strong]))
    query = np.array([claim.query for claim in strong])
    least = _least_overlap(words)
    free, groups = np.ones(len(strong), dtype=bool), []
    for leader in range(len(strong)):
        if free[leader]:
            free[leader] = False
            members = free & (iou(xyxy[leader], xyxy).numpy() > least[query[leader], query])
            free &= ~members
            best = {claim.query: claim for index in np.flatnonzero(members)[::-1] for claim in [strong[index]]}
            best.pop(strong[leader].query, None)
            groups.append([strong[leader], *sorted(best.values(), key=lambda claim: -claim.confidence)])
    return groups + [[claim] for claim in claims[len(strong) :]]


def _least_overlap(words: Sequence[NDArray[np.float32] | None]) -> NDArray[np.float32]:
    """(queries, queries). An example with no word may be akin to anything, and a query's own boxes are distinct."""
    width = max((len(word) for word in words if word is not None), default=1)
    unit = np.stack([np.zeros(width, "float32") if word is None else word / np.linalg.norm(word) for word in words])
    cosine = unit @ unit.T
    least = np.where((cosine > AKIN) | (cosine == 0), SAME_IF_AKIN, SAME_OBJECT).astype(np.float32)
    np.fill_diagonal(least, 1)
    return least


def is_contested(group: Sequence[Claim], threshold: float) -> bool:
    return len(group) > 1 and group[0].confidence >= 0.75 * threshold and group[1].confidence >= RIVAL


def name_objects(
    findings: Sequence[Finding],
    phrases: Sequence[str],
    groups: Sequence[Sequence[Claim]],
    threshold: float,
    cosines: Mapping[Claim, NDArray[np.float32]],
) -> tuple[Found, ...]:
    """`cosines` holds, by a group's first claim, its crop's cosine with each of its claims' words."""
    objects = []
    for group in groups:
        winner = group[0]
        if len(group) > 1:
            winner = group[
                _best([bare(phrases[claim.query]) for claim in group], group, threshold, cosines.get(winner))
            ]
        also = tuple(findings[claim.query].name for claim in group if claim != winner and claim.confidence >= threshold)
        finding = findings[winner.query]
        xyxy = tuple(finding.xyxy[winner.row].tolist())
        objects.append(Found(finding.name, xyxy, group[0].confidence, also, winner.query, winner.row))
    return tuple(objects)


def _best(phrases: Sequence[str], group: Sequence[Claim], threshold: float, cosines: NDArray[np.float32] | None) -> int:
    confidence = np.clip([claim.confidence for claim in group], 1e-6, 1 - 1e-6)
    broad, fits = np.array([is_broad(phrase) for phrase in phrases]), confidence >= threshold
    yielding = broad & (fits & ~broad).any()
    if yielding.any():
        confidence = np.where(yielding, np.minimum(confidence, confidence[~broad].max()), confidence)
    merit = BOX_SAY * logit(confidence) - HANDICAP * yielding + (0 if cosines is None else CROP_SAY * cosines)
    best = int(merit.argmax())
    words = [set(phrase.split()) for phrase in phrases]
    longer = [index for index in np.flatnonzero(fits).tolist() if words[index] > words[best]]  # "red car" over "car"
    return max(longer, key=lambda index: merit[index], default=best)
