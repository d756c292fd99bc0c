"""Region-word alignment of a few words: Hungarian matching (Eq. 1) and the focal loss (Eq. 2-3), in turns."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.adam import adam

from bind.checkpoint.bank import Bank
from bind.model.boxes import inside, iou
from bind.model.discriminant import Discriminant
from bind.model.matching import focal_loss
from bind.model.prompts import Prompts
from bind.tuning.captions.batch import RegionBatch
from bind.tuning.captions.start import first_directions

STEPS, REMATCH = 60, 20
THING, NOTHING = 1.0, -3.5  # the logits that a word starts with, on its matches and on their photos as a whole
LOOK_ALIKE = 0.35  # a region is no negative once it is this share as like the word as the matches are
WRONG, ORDINARY = 0.05, 0.05  # the weight of one negative in a photo, and of one ordinary region, against a match
MARGIN, RIGHT = 1.5, 0.9  # a match is pushed this far past even odds; its target, since some matches are wrong
KEEP = 0.6  # the same share, above which an ordinary region may be the thing itself
RESTRAINT = 0.02
HARDEST = 1000  # ordinary regions a word: the others are far from it anyway


class _Adam:
    """`torch.optim.Adam` asks CUDA a question at each step, which fails on ZeroGPU outside its worker."""

    def __init__(self, value: Tensor, rate: float) -> None:
        self.value, self.rate = value, rate
        self.state = [torch.zeros_like(value)], [torch.zeros_like(value)], list[Tensor](), [torch.zeros(())]

    @torch.no_grad()
    def step(self, gradient: Tensor) -> None:
        usual: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
        adam([self.value], [gradient], *self.state, lr=self.rate, amsgrad=False, maximize=False, **usual)


class Learner:
    """Moves each word's vector over a patch's meaning and look. Nothing else changes, so no other word can."""

    def __init__(self, batch: RegionBatch, text: Prompts, bank: Bank, familiar: Tensor) -> None:
        self.batch, self.steps = batch, 0
        self.direction = first_directions(batch, bank.direction)
        for _ in range(3):
            self._match(batch.direction @ self.direction.T)
            self.direction = F.normalize(self._mean(batch.direction), dim=-1)
        self.start = self._start(text)
        hardest = self.start.similarity(bank.pooled).topk(min(HARDEST, len(bank.pooled))).indices.unique()
        # On ordinary regions a familiar word keeps what it did before, and another only where they look like its own.
        kept = ((bank.direction[hardest] @ self.direction.T / self.typical - KEEP) / 0.3).clamp(0, 1)
        self.bank_target = text.similarity(bank.pooled[hardest]).T.sigmoid() * kept.maximum(familiar.float())
        self.rows = torch.cat([batch.pooled.flatten(0, 1), batch.spots.flatten(0, 1), bank.pooled[hardest]])
        self.before = self.start.similarity(self.rows).T
        self.rows -= batch.whitening.ordinary
        self.shift = torch.zeros_like(self.direction, requires_grad=True)  # in the whitened space
        self.offset = torch.zeros(len(self.direction), requires_grad=True)
        self.optimizers = _Adam(self.shift, 0.003), _Adam(self.offset, 0.05)
        self._label()

    @torch.enable_grad()
    def step(self) -> float:
        """-> the loss before the step, a mean over the words."""
        logits = self.before + self.rows @ (self.batch.whitening.matrix @ self.shift.T) + self.offset
        if self.steps and not self.steps % REMATCH:
            of_regions = logits.detach()[: self.batch.real.numel()].view(self.batch.prior.shape)
            self._match(0.1 * of_regions.clamp_max(THING))
            self._label()
        loss = (focal_loss(logits - self.margin, self.target) * self.weight).sum()
        loss = loss + RESTRAINT * self.shift.square().sum()
        for optimizer, gradient in zip(
            self.optimizers, torch.autograd.grad(loss, [self.shift, self.offset]), strict=True
        ):
            optimizer.step(gradient)
        self.steps += 1
        return loss.item() / len(self.offset)

    @torch.no_grad()
    def prompts(self) -> Prompts:
        query, weight, bias = self.start
        change = self.shift @ self.batch.whitening.matrix.T
        return Prompts(query, weight + change, bias + self.offset - change @ self.batch.whitening.ordinary)

    def _match(self, likeness: Tensor) -> None:
        """A match that is far less like the word than its others is taken for a miss, and teaches nothing."""
        self.region = self.batch.matched(likeness)
        chosen = self.batch.chosen(self.region)
        self.likeness = self.batch.direction @ self.direction.T  # (P, R, W)
        typical = self.likeness.masked_fill(~chosen, torch.nan).flatten(0, 1).nanmedian(0).values
        self.typical = typical.nan_to_num(1).clamp_min(0.01)
        self.likeness /= self.typical
        self.sure = chosen * ((self.likeness - 0.45) / 0.25 + self.batch.pinned * 1e3).clamp(1e-6, 1)

    def _mean(self, values: Tensor) -> Tensor:
        """(P, R, n) -> its mean over each word's matches (W, n)."""
        return F.normalize(self.sure.flatten(0, 1).T, p=1, dim=-1) @ values.flatten(0, 1)

    def _start(self, text: Prompts) -> Prompts:
        """A discriminant of the matches against their photos, mixed with the text as far as that was right."""
        batch, thing = self.batch, self._mean(self.batch.pooled)
        backdrop = F.normalize(self.sure.sum(1).T, p=1, dim=-1) @ batch.backdrop
        query, weight, bias = Discriminant.fit(batch.whitening, thing, backdrop, self.direction).prompts(THING, NOTHING)
        trust = 0.9 * ((self._mean(batch.understood).diag() - 0.2) / 0.4).clamp(0, 1)
        return Prompts(
            query.lerp(F.normalize(text.query, dim=-1), trust[:, None]),
            weight.lerp(text.weight, trust[:, None]),
            bias.lerp(text.bias, trust),
        )

    def _label(self) -> None:
        """Each row's target, margin and weight for each word. The rows are regions, then spots, then the bank's."""
        matches, look_alikes = self.sure > 0, self._look_alikes()
        of_regions = self.sure + WRONG * self._wrong_regions(matches, look_alikes)
        of_spots = WRONG * self._wrong_spots(look_alikes)
        of_photos = torch.cat([of_regions.flatten(0, 1), of_spots.flatten(0, 1)]) / self.batch.said.sum(0)
        self.weight = torch.cat([of_photos, torch.full_like(self.bank_target, ORDINARY)])
        positive = torch.zeros_like(self.weight)
        positive[: self.batch.real.numel()] = matches.flatten(0, 1)
        self.margin, self.target = MARGIN * positive, RIGHT * positive
        self.target[len(of_photos) :] = self.bank_target

    def _look_alikes(self) -> Tensor:
        """The regions that may be the word (P, R, W): a caption names a thing once, however often it is there."""
        batch = self.batch
        similar = (self.likeness > LOOK_ALIKE) | (batch.understood > 0.3)
        return similar & batch.maybe[:, None] & batch.real[..., None] | (self.sure > 0)

    def _wrong_regions(self, matches: Tensor, look_alikes: Tensor) -> Tensor:
        """The negatives (P, R, W): regions clear of the word's look-alikes, and those that another word has claimed."""
        batch = self.batch
        overlap = iou(batch.xyxy[:, :, None], batch.xyxy[:, None])
        touching = (overlap > 0.15) | (inside(batch.xyxy[:, :, None], batch.xyxy[:, None]) > 0.5)
        clear = touching.float() @ look_alikes.float() == 0
        apart_from_match = (overlap > 0.3).float() @ matches.float() == 0
        accounted_for = (batch.said | ~batch.maybe)[:, None]  # the word has a match here, or is surely absent
        claimed = matches.any(-1, keepdim=True) & apart_from_match & accounted_for
        return (clear | claimed) & batch.real[..., None]

    def _wrong_spots(self, look_alikes: Tensor) -> Tensor:
        """The negative patches (P, S, W): outside all look-alikes, and unlike the word unless it is surely absent."""
        batch = self.batch
        spot, box = batch.spot_centres[:, None], batch.xyxy[:, None]
        in_region = ((spot > box[..., :2]) & (spot < box[..., 2:])).all(-1)  # (P, S, R)
        clear = in_region.float() @ look_alikes.float() == 0
        first_logits = self.before[batch.real.numel() : len(self.before) - len(self.bank_target)].view(clear.shape)
        return clear & (~batch.maybe[:, None] | (first_logits < (THING + NOTHING) / 2))
