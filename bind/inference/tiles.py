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
BORDER = 0.015  # of a tile: a box this near its edge may be cut by it


def windows(size: tuple[int, int], closer: bool) -> list[Window]:
    """The whole picture, then its tiles. Without `closer`, only a long picture has any."""
    short, long = sorted(size)
    if short < SMALLEST or not (closer or long > LONG * short):
        return [WHOLE]
    shares = [0.4] * (short >= 1600) + [0.56] if closer else []
    for share in [*shares, 1]:  # of the short side; the finest that does not make too many
        columns, rows = (_spans(max(SMALLEST, share * short) / length) for length in size)
        if len(columns) * len(rows) <= MOST:
            break
    else:  # so long that even tiles of its full height are too many: they are made longer
        along = _spans(1 / (1 + (MOST - 1) * (1 - OVERLAP)))
        columns, rows = (along, rows) if size[0] == long else (columns, along)
    tiles = [(left, top, right, bottom) for top, bottom in rows for left, right in columns]
    return [WHOLE, *(tiles if len(tiles) > 1 else [])]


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


def merge(xyxy: Tensor, confidence: Tensor, seen_in: Tensor) -> tuple[Tensor, Tensor]:
    """Boxes that come best first, each with its window -> the rows that stand for an object, and the objects' boxes.

    Boxes from two windows are one object if they agree where the windows overlap. An object takes its best box that
    no tile border cuts or, if all are cut, their union.
    """
    margin = BORDER * (seen_in[:, 2:] - seen_in[:, :2]).repeat(1, 2)
    cut = (((xyxy - seen_in).abs() < margin) & (seen_in > 1e-6) & (seen_in < 1 - 1e-6)).any(1)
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
    holds = (inside(merged[:, None], merged) > 0.85) & (area(merged)[:, None] < area(merged))
    sure = confidence[leaders] > 0.7 * confidence[leaders, None]
    twice = (iou(merged[:, None], merged) > 0.5).tril(-1)
    keep = ~((cut[leaders, None] & holds & sure) | twice).any(1)
    return leaders[keep], merged[keep]
