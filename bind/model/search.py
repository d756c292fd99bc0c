"""One picture and some prompts -> each prompt's maps, anchors, boxes and scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.alignment import Prompts
from bind.model.boxes import cxcywh_to_xyxy, inside, iou, roi_weights
from bind.model.decoder import Decoded
from bind.model.network import Anchors, Network, View
from bind.towers.transformer import MEANING

CHUNK = 16  # prompts a pass: keeps memory flat, and the anchors' self-attention small
NESTED = 0.4  # taken from the log score of a nested box


class Exponents(NamedTuple):
    """A box's score is the product of five probabilities, each raised to its exponent."""

    region: float = 0.25  # the region-word similarity, pooled over the box
    rival: float = 0.15  # the same, against the best word of the fixed vocabulary
    anchor: float = 0.1  # the APN's score
    match: float = 0.4  # the decoder's match head
    quality: float = 0.1  # the decoder's predicted IoU


@dataclass(frozen=True)
class SearchSettings:
    anchor_floor: float = 0.1  # a peak below this score is no anchor
    anchor_cap: int = 100  # anchors a query
    overlap: float = 0.5  # IoU above which two boxes of one query are the same object
    exponents: Exponents = Exponents()
    slope: float = 4.0  # with the intercept: from the log score to the logit that the box is right
    intercept: float = 3.0
    example_offsets: tuple[float, float] = (0, 0)  # added to that logit for an example from another, or this, picture
    threshold: float = 0.4  # the default confidence

    def log_score(self, evidence: Tensor) -> Tensor:
        return (evidence * evidence.new_tensor(self.exponents)).sum(-1)


@dataclass(frozen=True, eq=False)
class Trace:
    """What one query did in one picture. Anchors come best first."""

    similarity: Tensor  # (h, w) logits
    anchor_map: Tensor  # (h, w) the APN's logits
    patch: Tensor  # (n,) each anchor's patch
    steps: Tensor  # (layers + 1, n, 4) xyxy: its first box, then its box after each layer
    confidence: Tensor  # (n,)
    kept: Tensor  # (n,) False where a better box holds the same object


def distinct(xyxy: Tensor, overlap: float) -> Tensor:
    """Non-maximum suppression of boxes that come best first -> which to keep."""
    same = (iou(xyxy[:, None], xyxy) > overlap).triu(1).numpy()
    kept = torch.ones(len(xyxy), dtype=torch.bool)
    keep = kept.numpy()
    for index in np.flatnonzero(same.any(1)):
        if keep[index]:
            keep &= ~same[index]
    return kept


def _nested(xyxy: Tensor, kept: Tensor) -> Tensor:
    """Which boxes, best first, lie in or around a better one of like size: most are its object again, but not all."""
    within = inside(xyxy[:, None], xyxy) > 0.9
    return ((within | within.T) & (iou(xyxy[:, None], xyxy) > 0.2) & kept).tril(-1).any(1)


def _evidence(view: View, prompts: Prompts, rivals: Prompts, anchors: Anchors, decoded: Decoded) -> Tensor:
    """Five log-probabilities for each box (n, 5), in the order of `Exponents`."""
    regions = roi_weights(decoded.boxes[-1, 0], view.memory.shape[-1]) @ view.patches[0]
    slot = anchors.slot[0]
    region = (regions * prompts.weight[slot]).sum(-1) + prompts.bias[slot]
    rival = (rivals.weight[:, :MEANING] @ regions[:, :MEANING].T + rivals.bias[:, None]).amax(0)
    logits = [region, (region - rival).clamp_max(0), anchors.logit[0], decoded.match[-1, 0], decoded.quality[-1, 0]]
    return F.logsigmoid(torch.stack(logits, -1))


@torch.inference_mode()
def search(
    network: Network, view: View, prompts: Prompts, rivals: Prompts, settings: SearchSettings
) -> Iterator[Trace]:
    """One trace a prompt. No step mixes prompts, so each trace is what that prompt would give alone.

    `rivals` is a fixed vocabulary: a box loses confidence where one of its words fits better.
    """
    grid = view.memory.shape[-1]
    for parts in zip(*(part.split(CHUNK) for part in prompts), strict=True):
        chunk = Prompts(*parts)
        queries = network.narrow(chunk.query)[None]
        similarity = chunk.similarity(view.patches).unflatten(-1, (grid, grid))
        anchor_map = network.apn(similarity, queries, view.memory)
        best, where = network.apn.peaks(anchor_map)[0].flatten(1).topk(min(settings.anchor_cap, grid * grid))
        slot, rank = (best.sigmoid() > settings.anchor_floor).nonzero(as_tuple=True)
        patch = where[slot, rank]
        steps, evidence = torch.zeros(len(network.decoder.layers) + 1, 0, 4), torch.zeros(0, len(settings.exponents))
        if len(slot):
            anchors = Anchors(slot[None], patch[None], best[slot, rank][None], slot[None])
            decoded = network.decode(view, queries, similarity, anchors)
            evidence = _evidence(view, chunk, rivals, anchors, decoded).cpu()
            steps = cxcywh_to_xyxy(decoded.boxes[:, 0]).clamp(0, 1).cpu()
        score, slot = settings.log_score(evidence), slot.cpu()
        order = score.argsort(descending=True, stable=True)
        order = order[slot[order].argsort(stable=True)]  # by query, and best first within each
        counts = slot.bincount(minlength=len(chunk.bias)).tolist()
        split = patch.cpu()[order].split(counts), steps[:, order].split(counts, 1), score[order].split(counts)
        for *maps, own_patch, own_steps, own in zip(similarity[0].cpu(), anchor_map[0].cpu(), *split, strict=True):
            kept = torch.ones(len(own), dtype=torch.bool)
            if len(own) > 1:
                kept = distinct(own_steps[-1], settings.overlap)
                own = own - NESTED * _nested(own_steps[-1], kept)
            confidence = torch.sigmoid(settings.slope * own + settings.intercept)
            yield Trace(maps[0], maps[1], own_patch, own_steps, confidence, kept)
