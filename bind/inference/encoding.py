"""Fills a scene's memory: the embeddings of its windows, and of its crops."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from bind.inference.scene import Scene
from bind.inference.tiles import Window
from bind.model.features import Features
from bind.model.network import ImageEmbedding, Network
from bind.towers.description import Grids, Towers
from bind.towers.encoders import ImageEncoder
from bind.towers.hardware import Hardware

TILE_GRIDS = Grids(28, 14)
CROP_GRID = 14  # SigLIP's own size; at 8 it names things no better than the patches do
CROP_MARGIN = 1.2  # a crop's width and height, in those of its box
SIZE_STEPS, PLACE_STEPS = 4, 10  # crops lie on a lattice: sizes a doubling, and places a crop's side


def crop_of(xyxy: Sequence[float]) -> Window:
    """The crop that stands for a box of the unit square. Boxes that are nearly the same share it."""
    spans = []
    for low, high in (xyxy[0::2], xyxy[1::2]):
        side = 2 ** (round(SIZE_STEPS * math.log2(CROP_MARGIN * max(high - low, 1e-4))) / SIZE_STEPS)
        centre = round((low + high) / 2 / side * PLACE_STEPS) * side / PLACE_STEPS
        spans.append((max(0.0, centre - side / 2), min(1.0, centre + side / 2)))
    (left, right), (top, bottom) = spans
    return left, top, right, bottom


@dataclass(frozen=True)
class SceneEncoder:
    """The generators yield after each pass of the towers, so that a caller can pause or stop there."""

    encoder: ImageEncoder
    network: Network
    towers: Towers
    hardware: Hardware

    def embed(self, features: Features) -> ImageEmbedding:
        with torch.no_grad(), self.hardware.autocast():
            return self.network.embed(features)

    def windows(self, wanted: Sequence[tuple[Scene, Window]]) -> Iterator[None]:
        for first in (True, False):
            grids = self.towers.grids if first else self.towers.grids.at_most(TILE_GRIDS)
            missing = [
                (scene, window)
                for scene, window in wanted
                if window not in scene.embeddings and (window in scene.windows) == first
            ]
            for start in range(0, len(missing), self.hardware.batch):
                batch = missing[start : start + self.hardware.batch]
                patches, memory = self.embed(self.encoder([scene.picture.part(w) for scene, w in batch], grids))
                for index, (scene, window) in enumerate(batch):
                    scene.embeddings[window] = ImageEmbedding(patches[index, None], memory[index, None])
                yield

    @property
    def reads_crops(self) -> bool:
        return self.towers.meaning is not None

    def crops(self, scene: Scene, wanted: Sequence[Window]) -> Iterator[None]:
        missing = [crop for crop in dict.fromkeys(wanted) if crop not in scene.crops]
        for start in range(0, len(missing), self.hardware.batch):
            batch = missing[start : start + self.hardware.batch]
            embeddings = self.encoder.embed([scene.picture.part(crop) for crop in batch], CROP_GRID)
            scene.crops.update(zip(batch, embeddings.cpu(), strict=True))
            yield

    def crop_embeddings(self, scene: Scene, wanted: Sequence[Window]) -> Tensor:
        """(n, meaning), in one go."""
        for _ in self.crops(scene, wanted):
            pass
        return torch.stack([scene.crops[crop] for crop in wanted]) if wanted else torch.zeros(0, self.towers.text.width)
