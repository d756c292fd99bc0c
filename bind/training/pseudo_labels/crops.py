"""SigLIP 2's own reading of some boxes' crops. It names close kinds better than pooled patches, and favours no word."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from bind.inference.encoding import CROP_GRID, crop_of
from bind.model.boxes import area, nms
from bind.towers.encoders import PictureEncoder
from bind.training.data.cache import FeatureCache, embed_once
from bind.training.data.images import TrainingImage
from bind.training.data.labels import Crops, Labels

BOXES = 4  # an image
SMALLEST = 0.08  # of its side


def with_crops(
    images: Sequence[TrainingImage], labels: Sequence[Labels], count: int, frequency: Tensor, features: FeatureCache
) -> list[Labels]:
    """Adds crops to the `count` images that hold the rarest words."""
    rarest = [_rarest_boxes(of_image, frequency) for of_image in labels]
    ranked = sorted(range(len(images)), key=lambda index: -float(rarest[index][1].sum()))
    chosen = [index for index in ranked[:count] if len(rarest[index][0])]
    wanted = {
        f"{images[index].key} {xyxy}": (images[index], crop_of(xyxy))
        for index in chosen
        for xyxy in rarest[index][0].tolist()
    }

    def encoder() -> Callable[[str], Tensor]:
        towers, picture = PictureEncoder(features.towers, features.load), functools.lru_cache(1)(TrainingImage.picture)
        return lambda name: towers.embed([picture(wanted[name][0]).part(wanted[name][1])], CROP_GRID)[0]

    extended = list(labels)
    if wanted:
        path = features.folder / f"crops-{features.keys[1]}.safetensors"
        embeddings = dict(zip(wanted, embed_once(path, list(wanted), encoder, "crop"), strict=True))
        for index in chosen:
            xyxy = rarest[index][0]
            of_boxes = torch.stack([embeddings[f"{images[index].key} {box}"] for box in xyxy.tolist()])
            extended[index] = dataclasses.replace(labels[index], crops=Crops(xyxy, of_boxes))
    return extended


def _rarest_boxes(labels: Labels, frequency: Tensor) -> tuple[Tensor, Tensor]:
    """-> a few distinct boxes, and how rare their words are."""
    rows = ((labels.weight > 0.5) & (labels.word >= 0) & (area(labels.xyxy) > SMALLEST**2)).nonzero()[:, 0]
    word = labels.word[rows]
    earlier = (word[:, None] == word).tril(-1).sum(1)  # boxes of the same word
    rarity, order = ((frequency[word] + 10).rsqrt() / (1 + 2 * earlier)).sort(descending=True, stable=True)
    xyxy = labels.xyxy[rows[order]]
    distinct = nms(xyxy, 0.5)
    return xyxy[distinct][:BOXES], rarity[distinct][:BOXES]
