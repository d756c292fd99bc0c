"""Keeps both models' image passes on disk, unrounded, so that scoring another checkpoint takes minutes."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bind import Detector
from bind.checkpoint.weights import Checkpoint
from bind.data.pictures import Picture
from bind.inference.detector import at_fast_grids
from bind.model.features import Features
from bind.towers.description import Grids
from bind.towers.encoders import PictureEncoder
from bind.towers.hardware import Hardware
from bind.training.data.cache import computed_once, tuned_key

FOLDER = Path("cache/benchmarks")


def remembered(kind: str, picture: Picture, compute: Callable[[Picture], dict[str, Tensor]]) -> dict[str, Tensor]:
    path = FOLDER / kind / f"{hashlib.sha1(picture.image.tobytes()).hexdigest()}.safetensors"
    return computed_once(path, lambda: compute(picture))


class RememberingEncoder:
    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        towers, load = checkpoint.config.towers, checkpoint.loader(hardware)
        self.towers = functools.cache(lambda: PictureEncoder(towers, load))  # not loaded while all is on disk
        self.kind, self.device = f"{towers.key}{tuned_key(checkpoint.parts)}-{hardware.precision}", hardware.device

    def __call__(self, pictures: Sequence[Any], grids: Grids) -> Features:
        def compute(picture: Picture) -> dict[str, Tensor]:
            return self.towers()([picture], grids)._asdict()

        each = [remembered(f"{self.kind}-{grids.dino}-{grids.siglip}", picture, compute) for picture in pictures]
        return Features(*(torch.cat([parts[name] for parts in each]).to(self.device) for name in Features._fields))

    def embed(self, pictures: Sequence[Any], grid: int) -> Tensor:
        def compute(picture: Picture) -> dict[str, Tensor]:
            return {"pooled": self.towers().embed([picture], grid)}

        each = [remembered(f"{self.kind}-crop-{grid}", picture, compute)["pooled"] for picture in pictures]
        return torch.cat(each).to(self.device)


def load_detector(checkpoint: str | None = None, dtype: torch.dtype | None = None, fast: bool = False) -> Detector:
    loaded, hardware = Checkpoint.load(checkpoint), Hardware.choose(None, dtype)
    return Detector(at_fast_grids(loaded) if fast else loaded, hardware, RememberingEncoder(loaded, hardware))
