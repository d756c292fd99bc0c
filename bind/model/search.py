"""One picture and some prompts -> each prompt's maps, anchors, boxes and scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.boxes import cxcywh_to_xyxy, inside, iou, nms, roi_weights
from bind.model.network import Anchors, ImageEmbedding, Network
from bind.model.prompts import Prompts

CHUNK = 64  # prompts a pass, which keeps memory flat
DECODED = 128  # anchors a pass, unless one prompt has more: their self-attention grows with the square
LEEWAY = 3.0  # the logits by which a rival may beat a broad word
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
    least_promise: float = 0.0  # nor is one whose own patch scores below this, however sure the decoder
    overlap: float = 0.5  # IoU above which two boxes of one query are the same object
    exponents: Exponents = Exponents()
    slope: float = 4.0  # with the intercept: from the log score to the logit that the box is right
    intercept: float = 3.0
    example_offsets: tuple[float, float] = (0, 0)  # added to that logit for an example from another, or this, picture
    threshold: float = 0.4  # the default confidence

    def log_score(self, region: Tensor, rival: Tensor, *others: Tensor) -> Tensor:
        """From logits in the order of `Exponents`. Those that are left out count as certain."""
        evidence = F.logsigmoid(torch.stack([region, (region - rival).clamp_max(0), *others], -1))
        return (evidence * evidence.new_tensor(self.exponents[: evidence.shape[-1]])).sum(-1)

    def confidence(self, log_score: Tensor) -> Tensor:
        return torch.sigmoid(self.slope * log_score + self.intercept)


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


def _best_rival(regions: Tensor, rivals: Prompts) -> Tensor:
    meaning = rivals.query.shape[-1]  # a word says nothing of how a patch looks
    return (regions[:, :meaning] @ rivals.weight[:, :meaning].T + rivals.bias).amax(1)


def _passes(counts: list[int]) -> list[int]:
    """Each prompt's number of anchors -> each pass's. A prompt's anchors stay together, since they see each other."""
    sizes: list[int] = []
    for count in filter(None, counts):
        if sizes and sizes[-1] + count <= DECODED:
            sizes[-1] += count
        else:
            sizes.append(count)
    return sizes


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
    return Trace(similarity, positional_filter, patch, steps, settings.confidence(score), kept)


@dataclass(frozen=True, eq=False)
class _Chunk:
    """A few prompts in one picture."""

    network: Network
    embedding: ImageEmbedding
    prompts: Prompts
    rivals: Prompts
    leeway: Tensor  # (S,) taken from the rivals' logits
    settings: SearchSettings

    def traces(self) -> Iterator[Trace]:
        network, embedding, settings = self.network, self.embedding, self.settings
        queries = network.narrow(self.prompts.query)[None]
        similarity = self.prompts.similarity(embedding.patches).unflatten(-1, embedding.memory.shape[-2:])
        logits = network.apn(similarity, queries, embedding.memory)[0]
        filters = network.apn.positional_filter(logits, settings.anchor_floor, settings.anchor_cap)
        if settings.least_promise:
            self._drop_hopeless(filters.flatten(1), similarity[0].flatten(1), logits.flatten(1))
        slot, patch = filters.flatten(1).nonzero(as_tuple=True)
        counts = slot.bincount(minlength=len(filters)).tolist()
        decoded = [(torch.zeros(len(network.decoder.layers) + 1, 0, 4), torch.zeros(0))]
        for slots, patches in zip(slot.split(sizes := _passes(counts)), patch.split(sizes), strict=True):
            anchors = Anchors(slots[None], patches[None], logits.flatten(1)[slots, patches][None], slots[None])
            decoded.append(self._decode(queries, similarity, anchors))
        steps, scores = zip(*decoded, strict=True)
        by_prompt = patch.cpu().split(counts), torch.cat(steps, 1).split(counts, 1), torch.cat(scores).split(counts)
        for parts in zip(similarity[0].cpu(), filters.cpu(), *by_prompt, strict=True):
            yield _trace(*parts, settings)

    def _drop_hopeless(self, filters: Tensor, similarity: Tensor, logits: Tensor) -> None:
        """Each is (S, N). An estimate: an anchor's own patch stands in for the box that it would get."""
        anchors = filters.nonzero(as_tuple=True)
        places, place = anchors[1].unique(return_inverse=True)
        rival = _best_rival(self.embedding.patches[0, places], self.rivals)[place] - self.leeway[anchors[0]]
        promise = self.settings.confidence(self.settings.log_score(similarity[anchors], rival, logits[anchors]))
        filters[anchors] *= promise >= self.settings.least_promise

    def _decode(self, queries: Tensor, similarity: Tensor, anchors: Anchors) -> tuple[Tensor, Tensor]:
        """-> each anchor's steps, xyxy, and its log score."""
        decoded, slot = self.network.decode(self.embedding, queries, similarity, anchors), anchors.slot[0]
        regions = roi_weights(decoded.boxes[-1, 0], similarity.shape[-1]) @ self.embedding.patches[0]
        region = (regions * self.prompts.weight[slot]).sum(-1) + self.prompts.bias[slot]
        others = anchors.logit[0], decoded.match[-1, 0], decoded.quality[-1, 0]
        score = self.settings.log_score(region, _best_rival(regions, self.rivals) - self.leeway[slot], *others)
        return cxcywh_to_xyxy(decoded.boxes[:, 0]).clamp(0, 1).cpu(), score.cpu()


@torch.inference_mode()
def search(
    network: Network,
    embedding: ImageEmbedding,
    prompts: Prompts,
    rivals: Prompts,
    settings: SearchSettings,
    broad: Sequence[bool] = (),
) -> Iterator[Trace]:
    """One trace a prompt. No step mixes prompts, so each trace is what that prompt would give alone.

    `rivals` is a fixed vocabulary: a box loses confidence where one of its words fits better. A `broad` prompt, such
    as "animal", is spared most of that, since its best rivals are kinds of it.
    """
    leeway = LEEWAY * prompts.bias.new_tensor(broad or [False] * len(prompts.bias))
    for start in range(0, len(prompts.bias), CHUNK):
        rows = slice(start, start + CHUNK)
        yield from _Chunk(network, embedding, prompts.rows(rows), rivals, leeway[rows], settings).traces()
