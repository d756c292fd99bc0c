"""Stage 2, the built-in detector: the APN and the decoder under the binary matching loss, the alignment frozen."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.alignment import Prompts
from bind.model.boxes import cxcywh_to_xyxy, generalized_iou, inside, iou, patch_centres
from bind.model.decoder import Decoded
from bind.model.matching import focal_loss, match
from bind.model.network import Anchors, Network, View
from bind.towers.transformer import Features
from bind.training.config import DetectorSchedule
from bind.training.data.corpus import Corpus
from bind.training.stages.examples import ExampleBank
from bind.training.stages.queries import SLOTS, Questions, Targets

ANCHORS = 88  # the best peaks of a photo, over all its queries
JITTER = 0.5  # on their logits, so that weak peaks are taught too
REPEATS = 2  # anchors that may match one box: more positives from little data
DUPLICATE = 0.6  # IoU above which a further anchor is not wrong: suppression removes it
QUERY_DROPOUT = 0.4  # so that the decoder learns to follow the similarity map, which serves any word
CHANNEL_DROPOUT = 0.1


class DetectorStage(nn.Module):
    boxed_only = True

    def __init__(self, network: Network, corpus: Corpus, schedule: DetectorSchedule) -> None:
        super().__init__()
        self.network, self.corpus, self.schedule = network, corpus, schedule
        self.bank = ExampleBank(len(corpus.words.all))
        self.questions = Questions(network.alignment, self.bank, corpus.frequency, corpus.is_class)

    def trained(self) -> nn.Module:
        return nn.ModuleList(part for part in self.network.children() if part is not self.network.alignment)

    def forward(self, batch: list[int]) -> dict[str, Tensor]:
        network = self.network
        features = self.corpus.features.read([self.corpus.photos[index] for index in batch])
        dino, grid, device = features.dino, features.dino.shape[1], features.dino.device
        with torch.no_grad():
            parts = zip(*(part.split(self.corpus.features.hardware.batch) for part in features), strict=True)
            patches = torch.cat([network.alignment(Features(*own))[0].to(dino.dtype) for own in parts])
            text = self.corpus.spellings()
            asked = [self.questions(self.corpus.labels[i], own, text) for i, own in zip(batch, patches, strict=True)]
            prompts = Prompts(*map(torch.stack, zip(*(own[0] for own in asked), strict=True)))
            targets = Targets.stack([own[1] for own in asked], device)
            real = torch.stack([own[2] for own in asked]).to(device)
            similarity = prompts.similarity(patches).unflatten(-1, (grid, grid))
            present = _by_slot(targets.weight[..., None], targets.slot)[..., 0] > 0
            flooded = present & (torch.rand(present.shape, device=device) < self.schedule.flooded)
            similarity[flooded] = _flood(similarity[flooded][:, None])[:, 0]
            dino = dino * F.dropout(dino.new_ones(len(batch), 1, 1, dino.shape[-1]), CHANNEL_DROPOUT)
        view = View(patches, network.neck(dino))
        queries = network.narrow(prompts.query) * (torch.rand(len(batch), SLOTS, 1, device=device) > QUERY_DROPOUT)
        logits = network.apn(similarity, queries, view.memory)

        gaussians = targets.gaussians(grid)
        heat = _by_slot(gaussians, targets.slot)
        anchors, origin = self._anchors(logits.detach(), real, targets, gaussians)
        decoded = network.decode(view, queries, similarity, anchors)
        return {
            "anchors": _anchor_loss(logits.flatten(2), heat, real, targets, gaussians),
            **_matching_loss(decoded, anchors, origin, real, targets, grid),
        }

    def _anchors(self, logits: Tensor, real: Tensor, targets: Targets, gaussians: Tensor) -> tuple[Anchors, Tensor]:
        """The best peaks, favouring those on true boxes; then noised anchors, with the target that each came from."""
        patches = gaussians.shape[-1]
        on_object = _by_slot(gaussians * (targets.weight > 0)[..., None], targets.slot) > 0.1
        rank = self.network.apn.peaks(logits).flatten(2).clamp_min(-1e4) + 1.5 * on_object - 1e3 * ~real[..., None]
        best = (rank + JITTER * torch.randn_like(rank)).flatten(1).topk(ANCHORS).indices
        slot, patch, group = best // patches, best % patches, best // patches
        origin = slot[:, :0]
        if self.schedule.noised:
            origin = (targets.weight**2 + 1e-9).multinomial(self.schedule.noised, replacement=True)
            near = gaussians.take_along_dim(origin[..., None], 1).flatten(0, 1).square().multinomial(1).view_as(origin)
            own_slot = targets.slot.gather(1, origin).clamp_min(0)
            slot, patch = torch.cat([slot, own_slot], 1), torch.cat([patch, near], 1)
            group = torch.cat(
                [group, own_slot + SLOTS], 1
            )  # hidden from the peaks, to which they would give the answer
        return Anchors(slot, patch, logits.flatten(1).gather(1, slot * patches + patch), group), origin


def _flood(maps: Tensor) -> Tensor:
    """Maps (n, 1, h, w) as SigLIP gives them for a word that sums up the whole scene: high all around the objects.

    Without these the decoder learns that a wide bright map means one large object, and boxes the board for its pieces.
    """

    def between(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(len(maps), 1, 1, 1, device=maps.device)

    below = maps - maps.amax((2, 3), keepdim=True)
    spilled = F.avg_pool2d(F.max_pool2d(below, 9, 1, 4), 5, 1, 2, count_include_pad=False) - between(1, 4)
    return between(1.5, 4.5) + between(0.2, 0.7) * torch.maximum(below, spilled)


def _by_slot(maps: Tensor, slot: Tensor) -> Tensor:
    """Targets' maps (B, T, N) -> each query's maximum over its own (B, SLOTS, N)."""
    index = (slot % (SLOTS + 1))[..., None].expand_as(maps)  # padding falls into a spare row
    return maps.new_zeros(len(maps), SLOTS + 1, maps.shape[-1]).scatter_reduce(1, index, maps, "amax")[:, :SLOTS]


def _anchor_loss(logits: Tensor, heat: Tensor, real: Tensor, targets: Targets, gaussians: Tensor) -> Tensor:
    """CenterNet's focal loss, but a box's positive is the best-scoring patch near its centre, not the centre itself."""
    own = logits.take_along_dim(targets.slot.clamp_min(0)[..., None], 1)  # (B, T, N)
    where = (own.detach().sigmoid() * gaussians * (gaussians > 0.4)).argmax(-1, keepdim=True)
    peak = own.gather(-1, where)[..., 0]
    spared = _by_slot(torch.zeros_like(gaussians).scatter(-1, where, 1), targets.slot)
    negative = focal_loss(logits, torch.zeros_like(logits)) * (1 - heat) ** 3 * (1 - spared) * real[..., None]
    return ((focal_loss(peak, torch.ones_like(peak)) * targets.weight).sum() + 0.5 * negative.sum()) / (
        10 * len(logits)
    )


@torch.no_grad()
def _assign(
    xyxy: Tensor, logit: Tensor, anchors: Anchors, targets: Targets, grid: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each peak: its target, whether it lies on it, whether it won it, and whether it is beyond judging."""
    slot, patch = anchors.slot[:, :ANCHORS], anchors.patch[:, :ANCHORS]
    same, boxes = slot[..., None] == targets.slot[:, None], targets.xyxy[:, None]  # (B, N, T)
    overlap = iou(xyxy[:, :, None], boxes)
    centre, margin = patch_centres(grid, xyxy.device)[patch][:, :, None], 0.5 / grid
    holds = ((centre > boxes[..., :2] - margin) & (centre < boxes[..., 2:] + margin)).all(-1)
    counts = targets.weight[:, None] > 0
    eligible = same & counts & (holds | (overlap > 0.3))
    gain = torch.where(eligible, 4 + 2 * generalized_iou(xyxy[:, :, None], boxes) + 0.5 * logit.sigmoid()[..., None], 0)
    target, won = gain.argmax(-1), torch.zeros_like(slot, dtype=torch.bool)
    for photo, own in enumerate(gain):
        rows, columns = match(torch.cat([own * 0.5**repeat for repeat in range(REPEATS)], 1))
        columns = columns % own.shape[1]
        allowed = eligible[photo, rows, columns]
        target[photo, rows[allowed]], won[photo, rows[allowed]] = columns[allowed], True
    doubtful = same & ~counts & ((overlap > 0.5) | ((inside(xyxy[:, :, None], boxes) > 0.8) & (overlap > 0.1)))
    return target, eligible.any(-1), won, (doubtful | (eligible & (overlap > DUPLICATE))).any(-1) & ~won


def _matching_loss(
    decoded: Decoded, anchors: Anchors, origin: Tensor, real: Tensor, targets: Targets, grid: int
) -> dict[str, Tensor]:
    """Eq. 10-11 at every layer, under the last layer's matching."""
    xyxy = cxcywh_to_xyxy(decoded.boxes)
    peaks = xyxy[-1, :, :ANCHORS], decoded.match[-1, :, :ANCHORS]
    target, on_object, won, doubtful = _assign(*peaks, anchors, targets, grid)
    target = torch.cat([target, origin], 1)
    truth, weight = targets.xyxy.take_along_dim(target[..., None], 1), targets.weight.gather(1, target)
    share = torch.cat([torch.where(won, 1.0, 0.3 * on_object), torch.full_like(origin, 0.5, dtype=weight.dtype)], 1)
    box_weight, total = weight * share, 20 * len(weight)

    size = (truth[..., 2:] - truth[..., :2] + 1 / grid).repeat(1, 1, 2)
    distance = ((xyxy - truth).abs() / size).log1p().mean(-1)  # L1, in the box's own size
    overlap = iou(xyxy[1:].detach().clamp(0, 1), truth)
    quality = F.binary_cross_entropy_with_logits(decoded.quality, overlap, reduction="none")

    logits, goal = decoded.match[..., :ANCHORS], overlap[..., :ANCHORS] * won
    judged = real.gather(1, anchors.slot[:, :ANCHORS]) & ~doubtful
    focus = torch.where(won, weight[:, :ANCHORS], 0.75 * logits.detach().sigmoid() * judged)
    scored = F.binary_cross_entropy_with_logits(logits, goal, reduction="none")
    return {
        "l1": 3 * (distance.mean(0) * box_weight).sum() / total,
        "giou": 2 * ((1 - generalized_iou(xyxy, truth)).mean(0) * box_weight).sum() / total,
        "match": 2 * (scored * focus).mean(0).sum() / total,
        "quality": (quality.mean(0) * box_weight).sum() / total,
    }
