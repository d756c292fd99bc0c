"""Boxes teach where anchors go: each word's similarity map is fitted to peak at the centres of its boxes."""

import math
from collections.abc import Generator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.boxes import patch_centres, roi_pool, xyxy_to_cxcywh
from bind.model.discriminant import Whitening
from bind.model.prompts import Prompts
from bind.tuning.boxes.logistic import fit_logistic
from bind.tuning.boxes.photos import BoxedPhoto, Labels

PEAK, FALL = 0.95, 0.1  # the target at a box's centre, and how much its log falls towards the edge
BACKGROUND, DELETED, ORDINARY = 0.1, 0.5, 0.1  # the weight of such a patch; a box of n patches weighs √n in all
FREEDOM = 0.3  # the prior's standard deviation for each whitened weight
BIAS_FREEDOM = 1.0
ROUNDS = (1500, 8), (4000, 16)  # patches drawn, and steps on them
BOXED_QUERY = 0.5  # the boxes' share of the decoder's query


class Rows(NamedTuple):
    """Patches, with what each of C prompts should make of them."""

    patches: Tensor  # (N, patch)
    target: Tensor  # (N, C)
    weight: Tensor  # (N, C)


def _distance(xyxy: Tensor, grid: int) -> Tensor:
    """Of each patch from each box's centre (N, n), squared, where 1 is the ellipse in the box. No box is empty."""
    centre, size = xyxy_to_cxcywh(xyxy).chunk(2, -1)
    return ((patch_centres(grid)[:, None] - centre) / (size / 2).clamp_min(0.75 / grid)).square().sum(-1)


def patch_targets(labels: Labels, grid: int) -> tuple[Tensor, Tensor]:
    """Each patch's target and weight (N,) for one word."""
    target, weight = torch.zeros(grid * grid), torch.full((grid * grid,), BACKGROUND * labels.checked)
    if len(labels.deleted):
        weight[(_distance(labels.deleted, grid) < 1).any(1)] = DELETED
    if len(labels.crowds):
        weight[(_distance(labels.crowds, grid) < 2).any(1)] = 0
    if len(labels.things):
        distance = _distance(labels.things, grid)
        nearest, box = distance.min(1)
        within = nearest < 1
        target = within * PEAK * (-FALL * nearest).exp()
        weight = torch.where(within, (distance < 1).sum(0).clamp_min(1)[box] ** -0.5, weight)
    return target, weight


def _draw(rows: Rows, need: Tensor, rate: Tensor, generator: torch.Generator) -> Rows:
    """Importance sampling: a row's chance follows its need, and its weight makes up for the rows not drawn."""
    chance = (need * rate).clamp_max(1)
    drawn = torch.rand(len(chance), generator=generator) < chance
    return Rows(rows.patches[drawn].float(), rows.target[drawn], rows.weight[drawn] / chance[drawn, None])


def _queries(
    photos: Sequence[BoxedPhoto],
    labels: Sequence[Sequence[Labels]],
    start: Prompts,
    learns: Tensor,
    whitening: Whitening,
) -> Tensor:
    """The decoder's query for each version of each word (V, W, meaning): the start's, drawn towards its boxes."""
    pooled = torch.zeros(len(photos), *start.query.shape)
    for sums, photo, of_photo in zip(pooled, photos, labels, strict=True):
        patches = photo.patches
        for word, known in enumerate(of_photo):
            if len(known.things):
                sums[word] = (roi_pool(patches, known.things).mean(0) - whitening.ordinary)[: whitening.meaning]
    boxed = F.normalize(torch.einsum("pvw,pwm->vwm", learns.float(), pooled), dim=-1)
    return F.normalize(start.query, dim=-1).lerp(boxed, BOXED_QUERY)


def fit_prompts(
    photos: Sequence[BoxedPhoto],
    labels: Sequence[Sequence[Labels]],
    start: Prompts,
    learns: Tensor,
    whitening: Whitening,
    ordinary: Tensor,
) -> Generator[float | None, None, Prompts]:
    """`learns` (P, V, W) says which photos each version of each word sees -> prompts (V, W, ...).

    On the `ordinary` regions (n, patch) of everyday photos, a word keeps what it did at the `start`.
    """
    versions, grid = learns.shape[1], math.isqrt(photos[0].embedding.patches.shape[1])
    first = Prompts.join([start] * versions)
    as_before = first.similarity(ordinary).T.sigmoid()
    sources = [Rows(ordinary, as_before, torch.full_like(as_before, ORDINARY))]
    for photo, of_photo, seen_by in zip(photos, labels, learns, strict=True):
        targets, weights = zip(*(patch_targets(known, grid) for known in of_photo), strict=True)
        target, weight = (torch.stack(part, 1).repeat(1, versions) for part in (targets, weights))
        sources.append(Rows(photo.embedding.patches[0], target, weight * seen_by.flatten()))
        yield None

    generator, prompts, solution = (
        torch.Generator().manual_seed(0),
        first,
        torch.zeros(len(whitening.matrix) + 1, len(first.bias)),
    )
    centre = torch.stack([source.patches[::7].float().mean(0) for source in sources[1:]]).mean(0)
    basis = FREEDOM * whitening.matrix
    for count, steps in ROUNDS:
        needs = []
        for source in sources:
            error = (prompts.similarity(source.patches.float()).T.sigmoid() - source.target).abs()
            needs.append((source.weight * (error + 0.3 * source.target + 0.01)).amax(1))
            yield None
        rate = count * max(1, len(photos) / 30) / torch.cat(needs).sum()
        drawn = [_draw(source, need, rate, generator) for source, need in zip(sources, needs, strict=True)]
        patches, target, weight = map(torch.cat, zip(*drawn, strict=True))
        features = F.pad((patches - centre) @ basis, (0, 1), value=BIAS_FREEDOM)
        fitting = fit_logistic(features, first.similarity(patches).T, target, weight, steps, solution)
        for solution, loss in fitting:  # noqa: B007
            yield loss
        change = (basis @ solution[:-1]).T
        prompts = Prompts(
            first.query, first.weight + change, first.bias + BIAS_FREEDOM * solution[-1] - change @ centre
        )
    weight, bias = (part.unflatten(0, (versions, -1)) for part in prompts[1:])
    return Prompts(_queries(photos, labels, start, learns, whitening), weight, bias)
