"""The regions of a photo that a caption's words may mean, found by the detector without knowing those words."""

import dataclasses
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.boxes import area, iou, nms, patch_centres, roi_pool
from bind.model.discriminant import Discriminant
from bind.model.network import ImageEmbedding, Network
from bind.model.prompts import Prompts
from bind.model.search import SearchSettings, search

KINDS, ANCHORS, REGIONS = 10, 10, 48  # kinds of patch a photo, boxes a prompt, and boxes kept a photo
SAME = 0.7  # the IoU at which two proposals are one
SPOTS = 61  # single patches kept a photo, since the similarity map must be low between the things too
THING, NOTHING = 1.0, -6.0  # logits of the kind that the decoder was trained on


class Regions(NamedTuple):
    """All that tuning keeps of a photo."""

    xyxy: Tensor  # (n, 4) in the unit square
    pooled: Tensor  # (n, patch): the paper's R
    objectness: Tensor  # (n,) how surely the box holds one whole thing
    named: Tensor  # (n, words) the detector's confidence in each box for each of the caption's words
    pinned: Tensor  # (n, words) where somebody said that the word means this box
    backdrop: Tensor  # (patch,) the mean patch
    spot_centres: Tensor  # (SPOTS, 2)
    spots: Tensor  # (SPOTS, patch)

    def of_words(self, words: Tensor) -> "Regions":
        return self._replace(named=self.named[:, words], pinned=self.pinned[:, words])


def kinds_of(patches: Tensor) -> Tensor:
    """k-means from farthest-first seeds, so that a small odd thing gets a kind of its own -> (KINDS, patch)."""
    unit = F.normalize(patches - patches.mean(0), dim=-1)
    seeds = [(patches - patches.mean(0)).norm(dim=-1).argmax()]
    nearest = unit @ unit[seeds[0]]
    for _ in range(KINDS - 1):
        seeds.append(nearest.argmin())
        nearest = torch.maximum(nearest, unit @ unit[seeds[-1]])
    centres = unit[torch.stack(seeds)]
    for _ in range(3):
        members = F.normalize(F.one_hot((unit @ centres.T).argmax(1), KINDS).T.float(), p=1, dim=-1)
        centres = F.normalize(members @ unit, dim=-1)
    return (members @ patches)[members.any(1)]


@torch.no_grad()
def propose(
    network: Network, embedding: ImageEmbedding, words: Prompts, vocabulary: Prompts, settings: SearchSettings
) -> Regions:
    """Searches for each kind of patch, by its look and by its best known name, and for the caption's `words` too."""
    patches, word_count = embedding.patches[0], len(words.bias)
    kinds, backdrop = kinds_of(patches), patches.mean(0)
    names = vocabulary.similarity(kinds).argmax(0).unique()
    known = vocabulary.rows(names)
    prompts = Prompts.join(
        [words, known, Discriminant.fit(network.alignment.whiten, kinds, backdrop).prompts(THING, NOTHING)]
    )
    settings = dataclasses.replace(settings, anchor_cap=ANCHORS, least_promise=0)
    found = [
        (trace.steps[-1, trace.kept], trace.confidence[trace.kept])
        for trace in search(network, embedding, prompts, vocabulary, settings)
    ]
    found.append((torch.tensor([[0.0, 0, 1, 1]]), torch.zeros(1)))  # so that even a blank photo has a region
    every, confidence = (torch.cat(part) for part in zip(*found, strict=True))
    order = confidence.argsort(descending=True, stable=True)
    order = order[area(every[order]) > 0]
    order = order[nms(every[order], SAME)][:REGIONS]
    xyxy, named = every[order], torch.zeros(len(order), word_count)
    for column, (boxes, sure) in enumerate(found[:word_count]):
        named[:, column] = F.pad((iou(xyxy[:, None], boxes) > SAME) * sure, (0, 1)).amax(1)
    spots = torch.linspace(0, len(patches) - 1, SPOTS).long()
    centres = patch_centres(embedding.memory.shape[-1])[spots]
    pooled, pinned = roi_pool(patches, xyxy).cpu(), torch.zeros_like(named, dtype=torch.bool)
    return Regions(xyxy, pooled, confidence[order], named, pinned, backdrop.cpu(), centres, patches[spots].cpu())


def pin(regions: Regions, embedding: ImageEmbedding, xyxy: Tensor, word: int) -> Regions:
    """Makes this box (4,) the word's match, in place of any region that is the same."""
    others = (iou(regions.xyxy, xyxy) <= SAME) | regions.pinned.any(1)
    only_word = torch.arange(regions.named.shape[1])[None] == word
    return regions._replace(
        xyxy=torch.cat([regions.xyxy[others], xyxy[None]]),
        pooled=torch.cat([regions.pooled[others], roi_pool(embedding.patches[0], xyxy[None]).cpu()]),
        objectness=F.pad(regions.objectness[others], (0, 1), value=1),
        named=F.pad(regions.named[others], (0, 0, 0, 1)),
        pinned=torch.cat([regions.pinned[others], only_word]),
    )
