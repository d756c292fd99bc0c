"""The built-in detector's losses: one for the APN's maps, and the binary matching loss of Eq. 10-11."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bind.model.boxes import cxcywh_to_xyxy, generalized_iou, inside, iou, patch_centres, xyxy_to_cxcywh
from bind.model.decoder import Decoded
from bind.model.matching import focal_loss, match
from bind.model.network import Anchors

SLOTS = 20  # queries a photo
REPEATS = 2  # anchors that may match one box: more positives from little data
DUPLICATE = 0.6  # IoU above which a further anchor is not wrong: suppression removes it


class Targets(NamedTuple):
    """Boxes (..., T). Padding has the slot -1."""

    xyxy: Tensor
    slot: Tensor
    weight: Tensor  # 0: neither right nor wrong

    @staticmethod
    def stack(many: list["Targets"], device: torch.device) -> "Targets":
        """Pads to one length, and to at least one box."""
        spare = Targets(torch.tensor([[0.0, 0, 1, 1]]), torch.tensor([-1]), torch.zeros(1))
        parts = zip(zip(*many, spare, strict=True), (0, -1, 0), strict=True)
        return Targets(*(pad_sequence(list(part), True, fill)[:-1].to(device) for part, fill in parts))

    def gaussians(self, grid: int) -> Tensor:
        """(..., T, patches): 1 at the patch nearest each box's centre, falling with a fifth of its size."""
        centre, size = xyxy_to_cxcywh(self.xyxy)[..., None, :].chunk(2, -1)
        steps = patch_centres(grid, centre.device)[:grid, :1]
        falls = ((steps - centre) / (size / 5).clamp_min(0.35 / grid)).square()  # (..., T, grid, 2)
        along = (-0.5 * (falls - falls.amin(-2, keepdim=True))).clamp_min(-15).exp()
        return (along[..., :, None, 1] * along[..., None, :, 0]).flatten(-2)


def by_slot(maps: Tensor, slot: Tensor) -> Tensor:
    """Targets' maps (B, T, N) -> each query's maximum over its own (B, SLOTS, N)."""
    index = (slot % (SLOTS + 1))[..., None].expand_as(maps)  # padding falls into a spare row
    return maps.new_zeros(len(maps), SLOTS + 1, maps.shape[-1]).scatter_reduce(1, index, maps, "amax")[:, :SLOTS]


def anchor_loss(logits: Tensor, heat: Tensor, real: Tensor, targets: Targets, gaussians: Tensor) -> Tensor:
    """CenterNet's focal loss, but a box's positive is the best-scoring patch near its centre, not the centre itself."""
    maps = logits.take_along_dim(targets.slot.clamp_min(0)[..., None], 1)  # (B, T, N)
    where = (maps.detach().sigmoid() * gaussians * (gaussians > 0.4)).argmax(-1, keepdim=True)
    peak = maps.gather(-1, where)[..., 0]
    spared = by_slot(torch.zeros_like(gaussians).scatter(-1, where, 1), targets.slot)
    negative = focal_loss(logits, torch.zeros_like(logits)) * (1 - heat) ** 3 * (1 - spared) * real[..., None]
    return ((focal_loss(peak, torch.ones_like(peak)) * targets.weight).sum() + 0.5 * negative.sum()) / (
        10 * len(logits)
    )


@torch.no_grad()
def _assign(
    xyxy: Tensor, logit: Tensor, anchors: Anchors, targets: Targets, grid: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each peak: its target, whether it lies on it, whether it won it, and whether it is beyond judging."""
    slot, patch = anchors.slot[:, : xyxy.shape[1]], anchors.patch[:, : xyxy.shape[1]]
    same, boxes = slot[..., None] == targets.slot[:, None], targets.xyxy[:, None]  # (B, N, T)
    overlap = iou(xyxy[:, :, None], boxes)
    centre, margin = patch_centres(grid, xyxy.device)[patch][:, :, None], 0.5 / grid
    holds = ((centre > boxes[..., :2] - margin) & (centre < boxes[..., 2:] + margin)).all(-1)
    counts = targets.weight[:, None] > 0
    eligible = same & counts & (holds | (overlap > 0.3))
    gain = torch.where(eligible, 4 + 2 * generalized_iou(xyxy[:, :, None], boxes) + 0.5 * logit.sigmoid()[..., None], 0)
    target, won = gain.argmax(-1), torch.zeros_like(slot, dtype=torch.bool)
    for photo, gains in enumerate(gain):
        rows, columns = match(torch.cat([gains * 0.5**repeat for repeat in range(REPEATS)], 1))
        columns = columns % gains.shape[1]
        allowed = eligible[photo, rows, columns]
        target[photo, rows[allowed]], won[photo, rows[allowed]] = columns[allowed], True
    doubtful = same & ~counts & ((overlap > 0.5) | ((inside(xyxy[:, :, None], boxes) > 0.8) & (overlap > 0.1)))
    return target, eligible.any(-1), won, (doubtful | (eligible & (overlap > DUPLICATE))).any(-1) & ~won


def matching_loss(
    decoded: Decoded, anchors: Anchors, origin: Tensor, real: Tensor, targets: Targets, grid: int
) -> dict[str, Tensor]:
    """Eq. 10-11 at every layer, under the last layer's matching."""
    xyxy = cxcywh_to_xyxy(decoded.boxes)
    peaks = anchors.slot.shape[1] - origin.shape[1]  # the noised anchors come last
    target, on_object, won, doubtful = _assign(
        xyxy[-1, :, :peaks], decoded.match[-1, :, :peaks], anchors, targets, grid
    )
    target = torch.cat([target, origin], 1)
    truth, weight = targets.xyxy.take_along_dim(target[..., None], 1), targets.weight.gather(1, target)
    share = torch.cat([torch.where(won, 1.0, 0.3 * on_object), torch.full_like(origin, 0.5, dtype=weight.dtype)], 1)
    box_weight, total = weight * share, 20 * len(weight)

    size = (truth[..., 2:] - truth[..., :2] + 1 / grid).repeat(1, 1, 2)
    distance = ((xyxy - truth).abs() / size).log1p().mean(-1)  # L1, in the box's own size
    overlap = iou(xyxy[1:].detach().clamp(0, 1), truth)
    quality = F.binary_cross_entropy_with_logits(decoded.quality, overlap, reduction="none")

    logits, goal = decoded.match[..., :peaks], overlap[..., :peaks] * won
    judged = real.gather(1, anchors.slot[:, :peaks]) & ~doubtful
    focus = torch.where(won, weight[:, :peaks], 0.75 * logits.detach().sigmoid() * judged)
    scored = F.binary_cross_entropy_with_logits(logits, goal, reduction="none")
    return {
        "l1": 3 * (distance.mean(0) * box_weight).sum() / total,
        "giou": 2 * ((1 - generalized_iou(xyxy, truth)).mean(0) * box_weight).sum() / total,
        "match": 2 * (scored * focus).mean(0).sum() / total,
        "quality": (quality.mean(0) * box_weight).sum() / total,
    }
