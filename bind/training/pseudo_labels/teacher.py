"""Model-labelled boxes: OWL-ViT finds things over a wide vocabulary, SigLIP 2 helps to name them, and DETR
redraws those of COCO's classes.

Alone, OWL-ViT calls one desk in six a pool table. Each box is therefore named by both models together with a prior,
how often each word wins across the photos, which lets common words take back what rare ones claim by chance.
"""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from bind.model.alignment import Alignment
from bind.model.boxes import cxcywh_to_xyxy, iou, nms
from bind.training.data.cache import FeatureCache, computed_once, embed_once
from bind.training.data.images import TrainingImage
from bind.training.data.labels import Labels, Words
from bind.training.pseudo_labels import detr
from bind.training.pseudo_labels.owlvit import MODEL, OwlViT, Prediction
from bind.training.stages.regions import pool

PREDICTION_BYTES = 576 * (4 * 4 + 512 * 2 + 4)
TEMPLATES = "{}", "a photo of a {}"  # a word is the mean of these
# OWL-ViT's scores. Between ABSENT and FOUND a word is neither a positive nor a negative.
ABSENT, DOUBTFUL, FOUND, SURE = 0.06, 0.07, 0.17, 0.35
USUAL_LEVEL = -2.1  # the logit that one word in twenty reaches in a typical photo
WIDE = 200  # words; fewer are too few to measure a photo's level
BOXES, NAMES = 64, 12  # candidates a photo, and names a candidate
OWL_SAY, SIGLIP_SAY, PRIOR_SAY = 3.0, 1.5, 0.7  # how much each counts in a name's logit
SAME_BOX = 0.7  # IoU at which a true box's corners replace the teacher's
DETR_SIDE = 640  # pixels


class Candidates(NamedTuple):
    box: Tensor  # (n,) rows of the prediction
    word: Tensor  # (n, NAMES)
    logit: Tensor  # (n, NAMES) both models' say, before the prior


class Teacher:
    def __init__(self, folder: Path, features: FeatureCache, words: Words) -> None:
        self.folder, self.features, self.words = folder / f"teacher-{MODEL.revision[:12]}", features, words
        self.owl = functools.cache(lambda: OwlViT(features.hardware))
        self.detr = functools.cache(lambda: detr.Detr(features.hardware, DETR_SIDE))
        self.coco = {category: words.index[name] for category, name in detr.classes().items() if name in words.index}
        phrases = [template.format(word) for template in TEMPLATES for word in words.all]
        each = embed_once(self.folder / "words.safetensors", phrases, lambda: self.owl().embed)
        self.embeddings = F.normalize(each.unflatten(0, (len(TEMPLATES), -1)).sum(0), dim=-1)

    @torch.no_grad()
    def extend(
        self,
        photos: Sequence[TrainingImage],
        labels: Sequence[Labels],
        alignment: Alignment,
        text: Tensor,
        withheld: set[int],
    ) -> list[Labels]:
        """Each photo's labels with the teacher's added. `text` is SigLIP's embeddings."""
        pairs = list(zip(photos, labels, strict=True))
        candidates = [self._candidates(photo, alignment, text) for photo in tqdm(photos, "Asking the teacher")]
        prior = self._prior(Candidates(*map(torch.cat, zip(*candidates, strict=True))))
        return [
            self._redrawn(photo, given, self._merge(photo, given, found, prior, withheld))
            for (photo, given), found in zip(tqdm(pairs, "Naming its boxes"), candidates, strict=True)
        ]

    def _prediction(self, photo: TrainingImage) -> Prediction:
        path = self.folder / f"{photo.key}.safetensors"
        return Prediction(**computed_once(path, lambda: self.owl().look(photo.picture())._asdict()))

    def _redrawn(self, photo: TrainingImage, given: Labels, merged: Labels) -> Labels:
        added = set(merged.boxed_words().tolist()) - set(given.word.tolist())
        if not (words := {category: word for category, word in self.coco.items() if word in added}):
            return merged
        path = self.features.folder / f"teacher-{detr.MODEL.revision[:12]}" / f"{photo.key}.safetensors"
        found = detr.Boxes(**computed_once(path, lambda: self.detr().look(photo.picture())._asdict()))
        return detr.redrawn(merged, found, words)

    def _logits(self, prediction: Prediction) -> Tensor:
        """OWL-ViT scores every word high in some photos and low in others, so most of a photo's level is removed."""
        with self.features.hardware.autocast():
            logits = prediction.logits(self.embeddings)
        if self.words.listed < WIDE:
            return logits
        return logits - 0.8 * (logits.amax(0)[: self.words.listed].quantile(0.95) - USUAL_LEVEL)

    def _candidates(self, photo: TrainingImage, alignment: Alignment, text: Tensor) -> Candidates:
        prediction, listed = self._prediction(photo), self.words.listed
        logits = self._logits(prediction)[:, :listed]
        best, box = logits.amax(1).topk(BOXES)
        box = box[: max(1, int((best.sigmoid() > 0.6 * FOUND).sum()))]
        with self.features.hardware.autocast():
            xyxy = cxcywh_to_xyxy(prediction.boxes[box]).clamp(0, 1).to(text.device)
            regions = pool(alignment, self.features.read([photo]), xyxy[None])[0][0]
            similarity = alignment.words(text[:listed]).similarity(regions).T.cpu()
        logit, word = (OWL_SAY * logits[box] + SIGLIP_SAY * similarity).topk(min(NAMES, listed))
        return Candidates(box, word, logit)

    def _prior(self, candidates: Candidates) -> Tensor:
        """Each word's log frequency, by a few rounds of expectation-maximisation."""
        prior = torch.zeros(self.words.listed)
        for _ in range(8):
            share = (candidates.logit + PRIOR_SAY * prior[candidates.word]).softmax(-1)
            prior = torch.ones_like(prior).index_add(0, candidates.word.flatten(), share.flatten()).log()
        return prior

    def _merge(
        self, photo: TrainingImage, given: Labels, found: Candidates, prior: Tensor, withheld: set[int]
    ) -> Labels:
        prediction = self._prediction(photo)
        score, xyxy = self._logits(prediction).sigmoid(), cxcywh_to_xyxy(prediction.boxes).clamp(0, 1)
        best = score.amax(0)
        commonness = F.pad(prior - prior.mean(), (0, len(best) - len(prior)))
        said = sorted({word for caption in given.captions for word in caption})

        belief = torch.zeros_like(score)  # that the word is the box's name
        share = (found.logit + PRIOR_SAY * prior[found.word]).softmax(-1)
        belief[found.box[:, None], found.word] = share * (share > (0.4 * share.amax(1, keepdim=True)).clamp_min(0.15))
        belief[found.box] *= score[found.box] > FOUND * (-0.1 * commonness).exp()  # a rare word needs more proof
        # A caption vouches for its words, so their best boxes need less from the teacher.
        belief[:, said] = belief[:, said].maximum((score[:, said] > (0.75 * best[said]).clamp_min(0.1)).float())
        closed = sorted(withheld | {self.words.index[word] for word in photo.checked})  # people's labels stand
        belief[:, closed] = 0

        true = given.xyxy[given.weight > 0]
        if len(true):
            overlap, nearest = iou(xyxy[:, None], true).max(1)
            xyxy = torch.where(overlap[:, None] > SAME_BOX, true[nearest], xyxy)
        parts = [(given.xyxy, given.word, given.weight)]
        present = belief.amax(0).nonzero()[:, 0]
        for word in present.tolist():
            weight = 0.9 * belief[:, word].sqrt() * (score[:, word] / SURE).clamp(0.5, 1)
            rows = (score[:, word] > DOUBTFUL).nonzero()[:, 0]
            rows = rows[(score[rows, word] + (weight[rows] > 0)).argsort(descending=True)][:24]
            rows = rows[nms(xyxy[rows], 0.5)]
            parts.append((xyxy[rows], torch.full_like(rows, word), weight[rows]))

        absent = best < ABSENT * (-0.25 * commonness).exp()  # a common word needs a lower score to be ruled out
        absent[said + closed] = False
        boxes, words, weights = map(torch.cat, zip(*parts, strict=True))
        usable = (boxes[:, 2:] - boxes[:, :2]).amin(1) > 0
        bits = given.absent_bits | np.packbits(absent.numpy())
        return dataclasses.replace(
            given, xyxy=boxes[usable], word=words[usable], weight=weights[usable], absent_bits=bits
        )
