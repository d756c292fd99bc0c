"""A taught word's head at work: it reads cues from each box, then rescores and reshapes it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.checkpoint.tuning import Head
from bind.inference.tiles import Window, from_tile
from bind.model.boxes import cxcywh_to_xyxy, nms, patch_centres, xyxy_to_cxcywh
from bind.model.search import SearchSettings, Trace

SMALLEST = 1e-3  # side of a box, in the unit square
SIZE_REACH = 2.0  # a log ratio: sizes that are further from the typical one all count the same
_SIDES = torch.tensor([[-1.0, 0], [0, -1], [1, 0], [0, 1]])
_PROBES = torch.cat([torch.zeros(1, 2), 0.35 * _SIDES, 0.65 * _SIDES])  # from a box's centre, in shares of its size


def centre_and_size(xyxy: Tensor) -> tuple[Tensor, Tensor]:
    centre, size = xyxy_to_cxcywh(xyxy).chunk(2, -1)
    return centre, size.clamp_min(SMALLEST)


def deltas_between(xyxy: Tensor, target_xyxy: Tensor) -> Tensor:
    """R-CNN's box encoding (n, 4): the centre's shift as a share of the size, and the log of the stretch."""
    (centre, size), (target_centre, target_size) = centre_and_size(xyxy), centre_and_size(target_xyxy)
    return torch.cat([(target_centre - centre) / size, (target_size / size).log()], -1)


def apply_deltas(xyxy: Tensor, deltas: Tensor) -> Tensor:
    (centre, size), (shift, stretch) = centre_and_size(xyxy), deltas.clamp(-2, 2).chunk(2, -1)
    return cxcywh_to_xyxy(torch.cat([centre + shift * size, size * stretch.exp()], -1)).clamp(0, 1)


def cues_of(trace: Trace, window: Window, typical_size: Tensor) -> Tensor:
    """What a head knows of each box apart from its pooled patches (n, CUES). Each is of about unit scale."""
    xyxy = trace.steps[-1]
    centre, size = centre_and_size(xyxy)
    size_in_picture = centre_and_size(from_tile(xyxy, window))[1]
    oversize = (size_in_picture.log() - typical_size).clamp(-SIZE_REACH, SIZE_REACH)
    odd_scale, odd_shape = oversize.mean(1, keepdim=True).abs(), oversize.diff(dim=1).abs()
    anchor = patch_centres(len(trace.similarity))[trace.patch]
    points = centre[:, None] + _PROBES * size[:, None]
    similarity = F.grid_sample(trace.similarity[None, None], points[None] * 2 - 1, "bilinear", "border", False)[0, 0]
    cues = [
        torch.ones(len(xyxy), 1),
        trace.confidence.logit(1e-4)[:, None] / 2,
        oversize,
        odd_scale,
        odd_shape,
        3 * ((anchor - centre) / size).clamp(-1, 1),
        2 * trace.positional_filter.flatten()[trace.patch, None],
        2 * deltas_between(xyxy, trace.steps[0]).clamp(-1, 1),  # how far the decoder moved it
        (similarity / 3).tanh(),  # at the centre, and just inside and outside each edge
    ]
    return torch.cat(cues, 1)


def corrected(head: Head, xyxy: Tensor, confidence: Tensor, cues: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
    """-> each box and its confidence, as the head would have them."""
    logit = confidence.logit(1e-4) + cues @ head.score + pooled @ head.region
    return apply_deltas(xyxy, cues @ head.reshape), logit.sigmoid()


def ranked(xyxy: Tensor, confidence: Tensor, settings: SearchSettings) -> tuple[Tensor, Tensor]:
    """-> the boxes' order, best first, and in that order which of them NMS keeps."""
    order = confidence.argsort(descending=True, stable=True)
    return order, nms(xyxy[order], settings.overlap)
