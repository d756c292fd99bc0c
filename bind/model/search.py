"""One picture and some prompts -> each prompt's maps, anchors, boxes and scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.boxes import cxcywh_to_xyxy, inside, iou, nms, roi_weights
from bind.model.decoder import Decoded
from bind.model.network import Anchors, ImageEmbedding, Network
from bind.model.prompts import Prompts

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
    positional_filter: Tensor  # (h, w) the APN's score at each anchor, and zero elsewhere
    patch: Tensor  # (n,) each anchor's patch
    steps: Tensor  # (layers + 1, n, 4) xyxy: its first box, then its box after each layer
    confidence: Tensor  # (n,)
    kept: Tensor  # (n,) False where a better box holds the same object


def _nested(xyxy: Tensor, kept: Tensor) -> Tensor:
    """Which boxes, best first, lie in or around a better one of like size: most are its object again, but not all."""
    within = inside(xyxy[:, None], xyxy) > 0.9
    return ((within | within.T) & (iou(xyxy[:, None], xyxy) > 0.2) & kept).tril(-1).any(1)


def _evidence(
    embedding: ImageEmbedding, prompts: Prompts, rivals: Prompts, anchors: Anchors, decoded: Decoded
) -> Tensor:
    """Five log-probabilities for each box (n, 5), in the order of `Exponents`."""
    regions = roi_weights(decoded.boxes[-1, 0], embedding.memory.shape[-1]) @ embedding.patches[0]
    slot = anchors.slot[0]
    region = (regions * prompts.weight[slot]).sum(-1) + prompts.bias[slot]
    meaning = rivals.query.shape[-1]  # a word says nothing of how a patch looks
    rival = (rivals.weight[:, :meaning] @ regions[:, :meaning].T + rivals.bias[:, None]).amax(0)
    logits = [region, (region - rival).clamp_max(0), anchors.logit[0], decoded.match[-1, 0], decoded.quality[-1, 0]]
    return F.logsigmoid(torch.stack(logits, -1))


def _trace(
    similarity: Tensor, positional_filter: Tensor, patch: Tensor, steps: Tensor, score: Tensor, settings: SearchSettings
) -> Trace:
    """Ranks one prompt's boxes, suppresses duplicates, and calibrates their log scores."""
    kept = torch.ones(len(score), dtype=torch.bool)
    if len(score) > 1:
        order = score.argsort(descending=True, stable=True)
        patch, steps, score = patch[order], steps[:, order], score[order]
        kept = nms(steps[-1], settings.overlap)
        score = score - NESTED * _nested(steps[-1], kept)
    confidence = torch.sigmoid(settings.slope * score + settings.intercept)
    return Trace(similarity, positional_filter, patch, steps, confidence, kept)


@torch.inference_mode()
def search(
    network: Network, embedding: ImageEmbedding, prompts: Prompts, rivals: Prompts, settings: SearchSettings
) -> Iterator[Trace]:
    """One trace a prompt. No step mixes prompts, so each trace is what that prompt would give alone.

    `rivals` is a fixed vocabulary: a box loses confidence where one of its words fits better.
    """
    grid = embedding.memory.shape[-1]
    for start in range(0, len(prompts.bias), CHUNK):
        chunk = prompts.rows(slice(start, start + CHUNK))
        queries = network.narrow(chunk.query)[None]
        similarity = chunk.similarity(embedding.patches).unflatten(-1, (grid, grid))
        logits = network.apn(similarity, queries, embedding.memory)[0]
        filters = network.apn.positional_filter(logits, settings.anchor_floor, settings.anchor_cap)
        slot, patch = filters.flatten(1).nonzero(as_tuple=True)
        steps, evidence = torch.zeros(len(network.decoder.layers) + 1, 0, 4), torch.zeros(0, len(settings.exponents))
        if len(slot):
            anchors = Anchors(slot[None], patch[None], logits.flatten(1)[slot, patch][None], slot[None])
            decoded = network.decode(embedding, queries, similarity, anchors)
            evidence = _evidence(embedding, chunk, rivals, anchors, decoded).cpu()
            steps = cxcywh_to_xyxy(decoded.boxes[:, 0]).clamp(0, 1).cpu()
        counts = slot.bincount(minlength=len(chunk.bias)).tolist()
        by_prompt = patch.cpu().split(counts), steps.split(counts, 1), settings.log_score(evidence).split(counts)
        for parts in zip(similarity[0].cpu(), filters.cpu(), *by_prompt, strict=True):
            yield _trace(*parts, settings)
