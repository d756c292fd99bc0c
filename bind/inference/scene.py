"""A picture after the towers."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bind.data.pictures import TILED_SIDE, Picture, to_unit
from bind.errors import InputError
from bind.inference import tiles
from bind.inference.tiles import Window
from bind.model.alignment import Alignment, Cutout
from bind.model.boxes import area, inside, roi_pool
from bind.model.network import ImageEmbedding
from bind.model.prompts import Prompts

THUMBNAIL = 32  # pixels a side
MOST_PIXELS = 3 * TILED_SIDE**2  # that a scene keeps; the finest tiles can use no more


@dataclass(frozen=True, eq=False)
class Scene:
    """Search it as often as you like. It remembers each tile and crop, which makes no answer differ, only quicker."""

    picture: Picture
    weights: str  # the fingerprint of the checkpoint that encoded it
    windows: tuple[Window, ...]  # of the first answer: the whole picture, and the parts of a very long one
    closer: bool = False  # it was encoded for a closer look everywhere
    embeddings: dict[Window, ImageEmbedding] = field(default_factory=dict)
    crops: dict[Window, Tensor] = field(default_factory=dict)  # SigLIP's embedding of each
    subjects: dict[Hashable, Any] = field(default_factory=dict)  # what it showed when it served as an example

    @classmethod
    def of(cls, picture: Picture, weights: str, closer: bool = False) -> "Scene":
        if (excess := picture.image.width * picture.image.height / MOST_PIXELS) > 1:
            picture = replace(picture, image=picture.image.reduce(math.ceil(excess**0.5)))
        return cls(picture, weights, tuple(tiles.first_windows(picture.size)), closer)

    @property
    def size(self) -> tuple[int, int]:
        """The upright original's width and height."""
        return self.picture.size

    @property
    def whole(self) -> ImageEmbedding:
        return self.embeddings[tiles.WHOLE]

    @property
    def nbytes(self) -> int:
        tensors = [
            *(part for embedding in list(self.embeddings.values()) for part in embedding),
            *list(self.crops.values()),
        ]
        return 4 * self.picture.image.width * self.picture.image.height + sum(tensor.nbytes for tensor in tensors)

    def shows_same(self, other: "Scene") -> bool:
        """Whether both come from one picture, though perhaps decoded at different scales."""
        if self is other or self.size != other.size:
            return self is other
        return bool(np.abs(self.picture.square(THUMBNAIL).astype(int) - other.picture.square(THUMBNAIL)).mean() < 1)

    def cut(self, xyxy: Tensor, windows: Sequence[Window], alignment: Alignment, word: Prompts | None = None) -> Cutout:
        """A box of the unit square, read in the smallest of these encoded windows that holds it."""
        corners = torch.tensor(windows, dtype=torch.float32)
        closest = windows[int(torch.where(inside(xyxy, corners) > 0.98, area(corners), torch.inf).argmin())]
        return alignment.cut(self.embeddings[closest].patches[0], tiles.into_tile(xyxy, closest), word)

    def pooled(self, window: Window, xyxy: Tensor) -> Tensor:
        """RoIAlign of boxes in that window's own unit square."""
        return roi_pool(self.embeddings[window].patches[0], xyxy)


def unit_box(box: Sequence[float] | None, size: tuple[int, int], name: str) -> NDArray[np.float32]:
    """An example's box, checked and in the unit square."""
    try:
        left, top, right, bottom = corners = [float(value) for value in ((0, 0, *size) if box is None else box)]
    except (TypeError, ValueError):
        raise InputError(f"The box of the example “{name}” must be four numbers: left, top, right, bottom.") from None
    unit = to_unit(corners, size)
    if not all(map(math.isfinite, corners)) or (unit[2:] <= unit[:2]).any():
        raise InputError(
            f"The box of the example “{name}” is empty or lies outside its picture, which is {size[0]} x {size[1]}. "
            f"It was read as left {left:g}, top {top:g}, right {right:g}, bottom {bottom:g}."
        )
    return unit
