"""Stage 1, region-word alignment: labelled boxes are pairs already matched, and captions are matched here."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bind.model.alignment import Alignment
from bind.model.boxes import inside, iou
from bind.model.matching import focal_loss, match
from bind.training.config import AlignmentSchedule
from bind.training.data.corpus import Corpus
from bind.training.data.labels import Labels
from bind.training.stages.regions import draw, grown_boxes, pool, random_boxes
from bind.training.stages.stage import Stage

REGIONS, LABELLED, PROPOSED = 64, 40, 16  # a photo; random boxes fill what is left
NEGATIVE = 0.1  # the weight of a word that a region is not, against one that it is
SHARPNESS = 1.5  # logits for a standard deviation among the words, when a crop teaches
CLASS_WEIGHT = 3  # of a word that people labelled, against the teacher's and the captions'


class Pairs(NamedTuple):
    """One photo's regions against every word."""

    positive: Tensor  # (R, V) the weight of the label, or 0
    negative: Tensor  # (R, V) bool


def labelled_pairs(regions: Tensor, labels: Labels, words: int) -> Pairs:
    """A region is a negative for a word that is absent, or whose every box it stays clear of."""
    named = labels.word >= 0
    xyxy, word, weight = labels.xyxy[named], labels.word[named], labels.weight[named]
    overlap = iou(regions[:, None], xyxy)
    touches = (overlap > 0.15) | (inside(regions[:, None], xyxy) > 0.3)
    blank, columns = torch.zeros(len(regions), words), word.expand(len(regions), -1)
    positive = blank.scatter_reduce(1, columns, (overlap > 0.8) * weight, "amax")
    known = labels.absent(words).index_fill(0, word, True)
    return Pairs(positive, known & (blank.scatter_reduce(1, columns, touches.float(), "amax") == 0))


def crop_loss(logits: Tensor, crops: Tensor, words: Tensor) -> Tensor:
    """CLIPSelf's idea: the first regions rank all the words as their crops do. Their level and scale stay free."""
    logits, cosines = logits[: len(crops)], (crops @ words.T).float()
    ours, theirs = (SHARPNESS * nn.functional.layer_norm(each, each.shape[1:], eps=1e-9) for each in (logits, cosines))
    return nn.functional.kl_div(ours.log_softmax(1), theirs.softmax(1), reduction="sum")


class AlignmentStage(Stage):
    schedule: AlignmentSchedule

    def __init__(self, alignment: Alignment, corpus: Corpus, schedule: AlignmentSchedule) -> None:
        super().__init__()
        self.alignment, self.corpus, self.schedule = alignment, corpus, schedule
        self.hardware = corpus.features.hardware
        # Every word gets the same odds of being right, or the model would learn that rare words are wrong.
        said = torch.tensor(
            [word for labels in corpus.labels for word in set().union(*labels.captions)], dtype=torch.long
        )
        seen = corpus.frequency + schedule.captions * said.bincount(minlength=len(corpus.words.all))
        typical = seen.square().sum() / seen.sum()
        self.as_positive = (typical / seen.clamp_min(1)).sqrt().clamp_max(6) * torch.where(
            corpus.is_class, CLASS_WEIGHT, 1
        )
        self.as_negative = seen * self.as_positive / typical
        if corpus.coloured:  # black, white and brown things are most of them
            shown = (
                torch.cat([labels.colours > 0 for labels in corpus.labels if labels.colours is not None]).sum(0).float()
            )
            self.colour_weight = (shown.mean() / shown.clamp_min(1)).sqrt().clamp_max(3)

    def trained(self) -> nn.Module:
        return self.alignment

    def batches(self, seed: int) -> Iterator[list[int]]:
        return self.corpus.batches(self.schedule.batch, seed, boxed=False)

    def forward(self, batch: list[int]) -> dict[str, Tensor]:
        labels = [self.corpus.labels[index] for index in batch]
        features = self.corpus.features.read([self.corpus.images[index] for index in batch])
        device, words = features.dino.device, len(self.as_negative)
        chosen = [draw(photo.weight * self.as_positive[photo.word].sqrt(), LABELLED) for photo in labels]
        boxes = []
        for photo, rows, dino in zip(labels, chosen, features.dino, strict=True):
            known = torch.cat([photo.xyxy[rows], *(photo.crops or ())[:1]])
            proposals = grown_boxes(dino[..., -self.alignment.widths.look :], PROPOSED).cpu()
            boxes.append(torch.cat([known, random_boxes(REGIONS - PROPOSED - len(known)), proposals]))
        regions, shift = pool(self.alignment, features, torch.stack(boxes).to(device))
        prompts = self.alignment.words(self.corpus.spellings())
        logits = prompts.similarity(regions).mT  # (B, R, V): RWᵀ

        pairs = [labelled_pairs(xyxy, photo, words) for xyxy, photo in zip(boxes, labels, strict=True)]
        said = torch.zeros(words, dtype=torch.bool)
        said[[word for photo in labels for caption in photo.captions for word in caption]] = True
        for photo, photo_pairs, photo_logits in zip(labels, pairs, logits, strict=True):
            self._match_caption(photo, photo_pairs, photo_logits, said)

        positive, negative = (torch.stack(part) for part in zip(*pairs, strict=True))
        crowding = (positive > 0).sum(1, keepdim=True).clamp_min(1).sqrt()  # ten books teach little more than three
        weight = torch.where(
            positive > 0, positive * self.as_positive / crowding, negative * NEGATIVE * self.as_negative
        )
        loss = (focal_loss(logits, (positive > 0).float().to(device)) * weight.to(device)).sum() / (16 * len(batch))
        losses = {"words": loss, "regularisation": self.schedule.restraint * shift.square().sum(-1).mean()}
        if self.corpus.coloured:
            each = [self._colour_loss(*photo) for photo in zip(labels, chosen, regions, strict=True)]
            losses["colours"] = self.schedule.colours * torch.stack(each).mean() / 16
        if distilled := [
            crop_loss(photo_logits[len(rows) :], photo.crops.embeddings.to(device), prompts.query.detach())
            for photo, rows, photo_logits in zip(labels, chosen, logits, strict=True)
            if photo.crops
        ]:
            losses["crops"] = self.schedule.crops * torch.stack(distilled).sum() / (16 * len(batch))
        return losses

    def _colour_loss(self, labels: Labels, rows: Tensor, regions: Tensor) -> Tensor:
        """The first regions are the labels' `rows`. A box's wrong colours together count twice its right one."""
        assert labels.colours is not None
        known = labels.colours[rows].any(1).nonzero()[:, 0]
        if not len(known):
            return regions.new_zeros(())
        verdicts = labels.colours[rows[known]].to(regions.device)
        text = torch.stack([self.corpus.coloured[word] for word in labels.word[rows[known]].tolist()])
        logits = self.alignment.words(text).similarity(regions[known, None])[..., 0]
        right, wrong = (verdicts > 0).float(), (verdicts < 0).float()
        weight = right + 2 * wrong / wrong.sum(1, keepdim=True).clamp_min(1)
        return (focal_loss(logits, right) * weight * (right * self.colour_weight.to(right.device)).amax(1, True)).sum()

    def _match_caption(self, labels: Labels, pairs: Pairs, logits: Tensor, said_in_batch: Tensor) -> None:
        """Adds a caption's unboxed words, each paired with a proposal, for which other captions' words are wrong."""
        if not labels.captions or not self.schedule.captions:
            return
        caption = torch.tensor(labels.captions[int(torch.randint(len(labels.captions), ()))])
        caption = caption[~torch.isin(caption, labels.word) & ~labels.absent(len(said_in_batch))[caption]]
        rows, columns = (index.cpu() for index in match(logits[-PROPOSED:, caption]))
        rows = rows + REGIONS - PROPOSED
        pairs.positive[rows, caption[columns]] = self.schedule.captions
        present = torch.tensor([word for caption in labels.captions for word in caption] + labels.word.tolist())
        text = self.corpus.text[0] - self.alignment.word_mean
        unit = nn.functional.normalize(text[said_in_batch], dim=-1)
        unrelated = said_in_batch.clone()  # another caption's "guy" is no negative for this one's "man"
        unrelated[said_in_batch] = ((unit @ nn.functional.normalize(text[present], dim=-1).T).amax(1) < 0.35).cpu()
        pairs.negative[rows] |= unrelated
