"""Keeps both models' image passes on disk, unrounded, so that scoring another checkpoint takes minutes."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from bind import Detector
from bind.data.pictures import Picture
from bind.files import write_atomically
from bind.towers.encoders import Grids, PictureEncoder
from bind.towers.transformer import Features

FOLDER = Path("cache/benchmarks")


def remembered(kind: str, picture: Picture, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    path = FOLDER / kind / f"{hashlib.sha1(picture.image.tobytes()).hexdigest()}.safetensors"
    if not path.exists():
        write_atomically(path, safetensors.torch.save({k: v.cpu().contiguous() for k, v in compute().items()}))
    return safetensors.torch.load_file(path)


class RememberingEncoder(PictureEncoder):
    def __call__(self, pictures: Sequence[Picture], grids: Grids) -> Features:
        encode = super().__call__
        kind = f"towers-{grids.dino}-{grids.siglip}-{self.hardware.precision}"

        def compute(picture: Picture) -> dict[str, Tensor]:
            return encode([picture], grids)._asdict()

        each = [remembered(kind, picture, functools.partial(compute, picture)) for picture in pictures]
        return Features(*(torch.cat([own[name] for own in each]).to(self.hardware.device) for name in Features._fields))


def load_detector(checkpoint: str | None, dtype: torch.dtype | None = None, fast: bool = False) -> Detector:
    detector = Detector.from_pretrained(checkpoint, dtype=dtype, fast=fast)
    detector.pictures = RememberingEncoder(detector.hardware)
    return detector
