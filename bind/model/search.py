"""One picture and some prompts -> each prompt's maps, anchors, boxes and scores."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from bind.model.alignment import Prompts
from bind.model.boxes import cxcywh_to_xyxy, iou, roi_weights
from bind.model.network import Network, View

CHUNK = 16  # prompts a pass: keeps memory flat, and the anchors' self-attention small


@dataclass(frozen=True)
class SearchSettings:
    anchor_floor: float = 0.03  # a peak below this score is no anchor
    anchor_cap: int = 100  # anchors a query
    overlap: float = 0.5  # IoU above which two boxes of one query are the same object
    threshold: float = 0.4  # the default confidence


@dataclass(frozen=True, eq=False)
class Trace:
    """What one query did in one picture. Anchors are in order of falling confidence."""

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
    for index in same.any(1).nonzero()[0]:
        if keep[index]:
            keep &= ~same[index]
    return kept


@torch.no_grad()
def search(network: Network, view: View, prompts: Prompts, settings: SearchSettings) -> Iterator[Trace]:
    """One trace a prompt. No step mixes prompts, so each trace is what that prompt would give alone."""
    grid = view.memory.shape[-1]
    for parts in zip(*(part.split(CHUNK) for part in prompts), strict=True):
        chunk = Prompts(*(part[None] for part in parts))
        similarity = chunk.similarity(view.patches).unflatten(-1, (grid, grid))
        anchor_map = network.apn(similarity, view.memory)
        best, where = network.apn.peaks(anchor_map)[0].flatten(1).topk(min(settings.anchor_cap, grid * grid))
        slot, rank = (best.sigmoid() > settings.anchor_floor).nonzero(as_tuple=True)
        patch, logit = where[slot, rank], best[slot, rank]
        steps, confidence = torch.zeros(len(network.decoder.layers) + 1, 0, 4), torch.zeros(0)
        if len(slot):
            boxes, quality = network.decode(view, chunk.query, similarity, slot[None], patch[None], logit[None])
            region = (roi_weights(boxes[-1, 0], grid) * similarity[0, slot].flatten(1)).sum(-1)
            confidence = (region.sigmoid() * quality[0].sigmoid() * logit.sigmoid()).pow(1 / 3).cpu()
            steps = cxcywh_to_xyxy(boxes[:, 0]).clamp(0, 1).cpu()
        slot, patch = slot.cpu(), patch.cpu()
        for index, maps in enumerate(zip(similarity[0].cpu(), anchor_map[0].cpu(), strict=True)):
            own = (slot == index).nonzero()[:, 0]
            own = own[confidence[own].argsort(descending=True, stable=True)]
            yield Trace(*maps, patch[own], steps[:, own], confidence[own], distinct(steps[-1, own], settings.overlap))
