"""An encoded picture, and what one query finds in it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import supervision as sv
import torch
from numpy.typing import NDArray
from torch import Tensor

from bind.data.pictures import to_pixels, to_unit
from bind.errors import InputError
from bind.inference import tiles
from bind.model.alignment import Alignment, Cutout
from bind.model.boxes import area, inside, roi_pool
from bind.model.network import ImageEmbedding
from bind.model.search import Trace

THUMBNAIL = 32  # pixels a side


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture after the towers: search it as often as you like."""

    size: tuple[int, int]  # the upright original's width and height
    thumbnail: NDArray[np.uint8]
    weights: str  # the fingerprint of the checkpoint that encoded it
    windows: tuple[tiles.Window, ...]  # the whole picture, then any tiles
    embeddings: tuple[ImageEmbedding, ...]  # one a window

    def shows_same(self, other: "Scene") -> bool:
        """Whether both come from one picture, though perhaps decoded at different scales."""
        return self.size == other.size and bool(np.abs(self.thumbnail.astype(int) - other.thumbnail).mean() < 1)

    def cut(self, box: Sequence[float] | None, name: str, alignment: Alignment) -> Cutout:
        """A box in pixels, read in the closest window that holds it."""
        unit = torch.from_numpy(unit_box(box, self.size, name))
        windows = torch.tensor(self.windows, dtype=torch.float32)
        closest = int(torch.where(inside(unit, windows) > 0.98, area(windows), torch.inf).argmin())
        return alignment.cut(self.embeddings[closest].patches[0], tiles.into_tile(unit, self.windows[closest]))

    def pooled(self, window: int, xyxy: Tensor) -> Tensor:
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


@dataclass(frozen=True, eq=False)
class Finding:
    """Every object that one query finds in a scene, best first, with the values that led to it."""

    name: str
    xyxy: NDArray[np.float32]  # (n, 4) in the upright original's pixels
    confidence: NDArray[np.float32]  # (n,)
    origin: NDArray[np.int64]  # (n, 2) the window, and the anchor in that window's trace
    traces: tuple[Trace, ...]  # one a window

    @classmethod
    def collect(cls, name: str, scene: Scene, traces: Sequence[Trace]) -> "Finding":
        if not any(len(trace.kept) for trace in traces):  # as for most words of a long list
            return cls(
                name, np.zeros((0, 4), "float32"), np.zeros(0, "float32"), np.zeros((0, 2), "int64"), tuple(traces)
            )
        pairs = list(zip(traces, scene.windows, strict=True))
        xyxy = torch.cat([tiles.from_tile(trace.steps[-1, trace.kept], window) for trace, window in pairs])
        confidence = torch.cat([trace.confidence[trace.kept] for trace in traces])
        origin = torch.cat([torch.nn.functional.pad(t.kept.nonzero(), (1, 0), value=i) for i, t in enumerate(traces)])
        rows = confidence.argsort(descending=True, stable=True)
        rows = rows[area(xyxy[rows]) > 0]
        xyxy = xyxy[rows]
        if len(traces) > 1:
            seen_in = torch.tensor(scene.windows, dtype=torch.float32)[origin[rows, 0]]
            leaders, xyxy = tiles.merge(xyxy, confidence[rows], seen_in)
            rows = rows[leaders]
        pixels = to_pixels(xyxy.numpy(), scene.size)
        return cls(name, pixels, confidence[rows].numpy(), origin[rows].numpy(), tuple(traces))


def to_detections(findings: Iterable[Finding], threshold: float) -> sv.Detections:
    """The boxes that pass, best first. A box's `class_id` is its query's place among the findings."""
    rows = [
        (box, confidence, class_id, finding.name)
        for class_id, finding in enumerate(findings)
        for box, confidence in zip(finding.xyxy.tolist(), finding.confidence.tolist(), strict=True)
        if confidence >= threshold
    ]
    return from_rows(sorted(rows, key=lambda row: -row[1]))


def from_rows(rows: Sequence[tuple[Sequence[float], float, int, str]]) -> sv.Detections:
    """Rows of box, confidence, class id and name. The result has every field even when it has no box."""
    boxes, confidences, class_ids, names = zip(*rows, strict=True) if rows else ((), (), (), ())
    return sv.Detections(
        np.array(boxes, dtype=np.float32).reshape(-1, 4),
        confidence=np.array(confidences, dtype=np.float32),
        class_id=np.array(class_ids, dtype=int),
        data={"class_name": np.array(names, dtype=str)},
    )
