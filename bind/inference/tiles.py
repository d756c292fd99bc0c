"""Cuts a picture into overlapping tiles, and joins the boxes that were found in them."""

import math

import numpy as np
import torch
from torch import Tensor

from bind.model.boxes import area, inside, iou

Window = tuple[float, float, float, float]  # xyxy in the picture's unit square
WHOLE: Window = (0, 0, 1, 1)
LONG = 2.5  # the aspect ratio beyond which one squashed square loses too much
OVERLAP = 0.2  # of a tile, at least
SMALLEST, MOST = 96, 16  # a tile's side in pixels; tiles a picture
SMALLEST_ZOOM = 64  # pixels a side: an enlarged tile shows no more, but parts things that shared a patch
ZOOMS = 0.6, 0.39, 0.24  # a tile's share of the picture's side at each level: 4, 9 and 25 tiles
BORDER = 0.015  # of a tile: a box this near its edge may be cut by it


def first_windows(size: tuple[int, int]) -> list[Window]:
    """The whole picture and, if it is long, tiles of its full height or width."""
    short, long = sorted(size)
    if short < SMALLEST or long <= LONG * short:
        return [WHOLE]
    along = _spans(max(short / long, 1 / (1 + (MOST - 1) * (1 - OVERLAP))))  # longer tiles, if squares were too many
    return [WHOLE, *(_grid(along, [(0, 1)]) if size[0] == long else _grid([(0, 1)], along))]


def zoom_levels(size: tuple[int, int]) -> list[list[Window]]:
    """The tiles of each zoom level. They depend on the picture's size alone, so that every word can reuse them."""
    short, long = sorted(size)
    levels = []
    for share in ZOOMS:
        # An ordinary picture's tiles have its own shape, and a long one's are square.
        sides = [share * short / length if long > LONG * short else share for length in size]
        level = _grid(_spans(sides[0]), _spans(sides[1]))
        if share * short < SMALLEST_ZOOM or len(level) > 2 * MOST:
            break
        levels.append(level)
    return levels


def _grid(columns: list[tuple[float, float]], rows: list[tuple[float, float]]) -> list[Window]:
    return [(left, top, right, bottom) for top, bottom in rows for left, right in columns]


def _spans(side: float) -> list[tuple[float, float]]:
    if side >= 1:
        return [(0, 1)]
    count = 1 + math.ceil((1 - side) / (side * (1 - OVERLAP)) - 1e-6)
    return [(start, min(1, start + side)) for start in np.linspace(0, 1 - side, count).tolist()]


def from_tile(xyxy: Tensor, window: Window) -> Tensor:
    """Boxes in a tile's unit square -> the picture's."""
    left, top, right, bottom = window
    return xyxy * xyxy.new_tensor([right - left, bottom - top] * 2) + xyxy.new_tensor([left, top] * 2)


def into_tile(xyxy: Tensor, window: Window) -> Tensor:
    left, top, right, bottom = window
    return (xyxy - xyxy.new_tensor([left, top] * 2)) / xyxy.new_tensor([right - left, bottom - top] * 2)


def reading_order(window: Window) -> tuple[bool, float, float]:
    """A key for sorting, with the whole picture first."""
    return window != WHOLE, window[1], window[0]


def holds(window: Tensor, xyxy: Tensor) -> Tensor:
    """Whether boxes lie in windows, clear of any border that is not the picture's own. It broadcasts."""
    low, high = window[..., :2], window[..., 2:]
    margin = BORDER * (high - low)
    clear = ((xyxy[..., :2] > low + margin) | (low < 1e-6)) & ((xyxy[..., 2:] < high - margin) | (high > 1 - 1e-6))
    return clear.all(-1)


def merge(xyxy: Tensor, confidence: Tensor, seen_in: Tensor) -> tuple[Tensor, Tensor]:
    """Boxes that come best first, each with its window -> the rows that stand for an object, and the objects' boxes.

    Boxes from two windows are one object if they agree where the windows overlap. An object takes its best box that
    no tile border cuts or, if all are cut, their union.
    """
    cut = ~holds(seen_in, xyxy)
    free = torch.ones(len(xyxy), dtype=torch.bool)

    def agreeing(row: int) -> Tensor:
        mine = xyxy[row].clamp(seen_in[:, :2].repeat(1, 2), seen_in[:, 2:].repeat(1, 2))
        theirs = xyxy.clamp(seen_in[row, :2].repeat(2), seen_in[row, 2:].repeat(2))
        return free & (iou(mine, theirs) > 0.5) & (seen_in != seen_in[row]).any(1)

    rows, boxes = [], []
    for row in range(len(xyxy)):
        if not free[row]:
            continue
        group, box = [row], None
        free[row] = False
        for member in group:  # grows along the fragments of a long object
            others = agreeing(member).nonzero()[:, 0]
            free[others] = False
            if not cut[member]:
                box = xyxy[member]
                break
            trusted = others[confidence[others] > 0.5 * confidence[row]]
            group += trusted[cut[trusted].int().argsort(stable=True)].tolist()
        rows.append(row)
        boxes.append(torch.cat([xyxy[group, :2].amin(0), xyxy[group, 2:].amax(0)]) if box is None else box)
    if not rows:
        return torch.zeros(0, dtype=torch.long), xyxy
    leaders, merged = torch.tensor(rows), torch.stack(boxes)
    # A tile that shows only a part of a large thing may box that part as the thing.
    around = (inside(merged[:, None], merged) > 0.85) & (area(merged)[:, None] < area(merged))
    sure = confidence[leaders] > 0.7 * confidence[leaders, None]
    twice = (iou(merged[:, None], merged) > 0.5).tril(-1)
    keep = ~((cut[leaders, None] & around & sure) | twice).any(1)
    return leaders[keep], merged[keep]
