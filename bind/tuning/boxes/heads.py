"""Fits a word's head to the boxes that its prompt gives: how large a box is, and which boxes are right."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.checkpoint.tuning import CUES, Head
from bind.inference.heads import apply_deltas, centre_and_size, cues_of, deltas_between
from bind.inference.tiles import WHOLE
from bind.model.boxes import inside, iou, patch_centres, roi_pool
from bind.model.discriminant import Whitening
from bind.model.prompts import Prompts
from bind.model.search import Trace
from bind.tuning.boxes.logistic import fit_logistic
from bind.tuning.boxes.photos import Labels

PAIRED = 0.2  # the IoU from which a box is taken for an attempt at a thing
STIFFNESS, HUBER = 2.0, 0.1  # the reshaping's ridge penalty, and the error beyond which a pair counts less
REGION_FREEDOM, CUE_FREEDOM = 0.2, 0.5  # the prior's standard deviation for each weight of the score
DELETED = 4.0  # the weight of a box that somebody deleted, against any other
LOOSE, TIGHT = 0.35, 0.7  # the IoUs between which a box's target rises from 0 to 1
ORDINARY, HARDEST = 0.3, 150  # the weight of an everyday region, and how many of them are used
STEPS = 20


class Candidates(NamedTuple):
    """One word's boxes in one photo, before NMS."""

    xyxy: Tensor  # (n, 4)
    confidence: Tensor  # (n,)
    cues: Tensor  # (n, CUES)
    pooled: Tensor  # (n, patch)
    thing: Tensor  # (n, 4) the labelled box that each one aims at, or zeros

    @classmethod
    def of(cls, trace: Trace, patches: Tensor, labels: Labels, typical_size: Tensor) -> "Candidates":
        xyxy, thing = trace.steps[-1].clone(), torch.zeros(len(trace.patch), 4)
        if len(labels.things) and len(xyxy):
            anchor = patch_centres(len(trace.similarity))[trace.patch, None]
            on_thing = ((anchor > labels.things[:, :2]) & (anchor < labels.things[:, 2:])).all(-1)
            fit, best = (iou(xyxy[:, None], labels.things) * (1 + on_thing)).max(1)
            thing = labels.things[best] * (fit > PAIRED)[:, None]
        cues, pooled = cues_of(trace, WHOLE, typical_size), roi_pool(patches, xyxy).cpu()
        return cls(xyxy, trace.confidence.clone(), cues, pooled, thing)


class Ordinary(NamedTuple):
    """Regions of everyday photos that a word's new prompt likes best."""

    pooled: Tensor  # (n, patch)
    target: Tensor  # (n,) how well the word fitted each before

    @classmethod
    def of(cls, bank: Tensor, before: Prompts, after: Prompts) -> "Ordinary":
        pooled = bank[after.similarity(bank)[0].topk(min(HARDEST, len(bank))).indices]
        return cls(pooled, before.similarity(pooled)[0].sigmoid())


def idle_head(labels: Sequence[Labels], patch_width: int) -> Head:
    """One that changes nothing. Its typical size is the median of the word's boxes, or else of its deleted ones."""
    things = torch.cat([photo.things for photo in labels])
    sizes = centre_and_size(things if len(things) else torch.cat([photo.deleted for photo in labels]))[1]
    return Head(sizes.log().median(0).values, torch.zeros(patch_width), torch.zeros(CUES), torch.zeros(CUES, 4))


def _fit_reshape(boxes: Candidates, learns: Tensor, start: Tensor) -> Tensor:
    """Ridge regression with Huber's weights, for each version's rows (n, V) -> (V, CUES, 4)."""
    paired = boxes.thing.any(1)
    cues, wanted = boxes.cues[paired], deltas_between(boxes.xyxy[paired], boxes.thing[paired])
    wanted = wanted - cues @ start
    importance = (learns * boxes.confidence[:, None].sqrt())[paired].T[:, None]  # (V, 1, n)
    weight = importance.expand(-1, 4, -1)
    for _ in range(4):
        weighted = cues.T * weight[:, :, None]  # (V, 4, CUES, n)
        gram = weighted @ cues + STIFFNESS * torch.eye(cues.shape[1])
        reshape = torch.linalg.solve(gram, weighted @ wanted.T[..., None])[..., 0]
        weight = importance * (HUBER / (reshape @ cues.T - wanted.T).abs().clamp_min(HUBER))
    return start + reshape.mT


def _best_overlap(xyxy: Tensor, others: Tensor) -> Tensor:
    return F.pad(iou(xyxy[..., None, :], others), (0, 1)).amax(-1)


def _score_targets(boxes: Candidates, reshape: Tensor, labels: Labels) -> tuple[Tensor, Tensor]:
    """Each reshaped box's target and weight (n, V). The target rises with the IoU, so that NMS keeps the best fit."""
    reshaped = apply_deltas(boxes.xyxy, boxes.cues @ reshape)  # (V, n, 4)
    target = ((_best_overlap(reshaped, labels.things) - LOOSE) / (TIGHT - LOOSE)).clamp(0, 1).T
    in_crowd = (inside(boxes.xyxy[:, None], labels.crowds) > 0.5).any(1, keepdim=True)
    weight = ((target > 0) | (~in_crowd & labels.checked)).float()
    deleted = (_best_overlap(boxes.xyxy, labels.deleted) > 0.5)[:, None] & (target < 0.5)
    return target * ~deleted, torch.where(deleted, DELETED, weight)


def fit_heads(
    candidates: Sequence[Candidates],
    labels: Sequence[Labels],
    learns: Tensor,
    start: Head,
    ordinary: Ordinary,
    whitening: Whitening,
) -> list[Head]:
    """One word's candidates and labels in each photo, and the photos that each version sees (P, V) -> V heads.

    Each stays as near to `start` as the labels allow.
    """
    boxes = Candidates(*map(torch.cat, zip(*candidates, strict=True)))
    learns = learns.repeat_interleave(torch.tensor([len(photo.xyxy) for photo in candidates]), 0)
    reshape = _fit_reshape(boxes, learns, start.reshape)
    judged = [_score_targets(found, reshape, known) for found, known in zip(candidates, labels, strict=True)]
    target, weight = map(torch.cat, zip(*judged, strict=True))
    weight = weight * learns
    # An everyday region gets the cues of an average right box, so that only its look can speak against it.
    right, count = F.normalize(target[:, -1] * boxes.confidence, p=1, dim=0), len(ordinary.pooled)
    pooled = torch.cat([boxes.pooled, ordinary.pooled])
    cues = torch.cat([boxes.cues, (right @ boxes.cues).expand(count, -1)])
    logit = boxes.confidence.logit(1e-4)
    offset = torch.cat([logit, (right @ logit).expand(count)]) + cues @ start.score + pooled @ start.region
    target = torch.cat([target, ordinary.target[:, None].expand(-1, target.shape[1])])
    weight = F.pad(weight, (0, 0, 0, count), value=ORDINARY * bool(right.any()))

    basis, centre = REGION_FREEDOM * whitening.matrix, boxes.pooled.sum(0) / max(1, len(boxes.pooled))
    features = torch.cat([(pooled - centre) @ basis, CUE_FREEDOM * cues], 1)
    *_, (solution, _) = fit_logistic(features, offset[:, None].expand_as(target), target, weight, STEPS)
    region, score = (basis @ solution[: len(basis)]).T, CUE_FREEDOM * solution[len(basis) :].T
    score[:, 0] -= region @ centre  # the first cue is constant
    return [Head(start.size, *parts) for parts in zip(start.region + region, start.score + score, reshape, strict=True)]
