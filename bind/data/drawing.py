"""Draws boxes, outlines and their labels on a picture."""

from collections.abc import Sequence

import numpy as np
import supervision as sv
from PIL import Image, ImageDraw

from bind.data.lettering import lettered
from bind.data.sample import Box

# All dark enough for white text. The page uses the same ones.
COLOURS = ("#1d5fd6", "#c2410c", "#15803d", "#9333ea", "#be185d", "#0e7490", "#8a6100", "#4338ca", "#4d7c0f", "#57534e")
SAME_BOX = 0.8  # IoU at which two queries' boxes are drawn as one
TINT = 0.35  # of an outline's colour on what it holds


def share_boxes(boxes: Sequence[Box]) -> list[list[Box]]:
    """What to draw, best first: different queries that claim one box share it."""
    boxes = sorted(boxes, key=lambda box: -(1 if box.confidence is None else box.confidence))
    corners = np.array([box.xyxy for box in boxes]).reshape(-1, 4)
    groups: dict[int, list[Box]] = {}
    for place, box in enumerate(boxes):
        same = np.flatnonzero(sv.box_iou_batch(corners[place : place + 1], corners)[0] > SAME_BOX).tolist()
        fitting = (n for n in same if n in groups and all(other.label != box.label for other in groups[n]))
        groups.setdefault(next(fitting, place), []).append(box)
    return list(groups.values())


def caption(box: Box) -> str:
    return box.label or "" if box.confidence is None else f"{box.label} {box.confidence:.0%}"


def annotate(
    image: Image.Image, boxes: Sequence[Box], classes: Sequence[str], colours: Sequence[str] = COLOURS
) -> Image.Image:
    """Draws on the upright image itself, since a copy of a phone's takes 400 MB."""
    palette = {name: colours[place % len(colours)] for place, name in enumerate(classes)}
    groups = [
        (group, palette.get(group[0].label or "", colours[0])) for group in share_boxes(boxes)[::-1]
    ]  # best on top
    draw, size = ImageDraw.Draw(image), max(11, max(image.size) // 55)
    for (box, *_), colour in groups:
        if box.outline:
            window = box.outline.window(image.size)
            image.paste(colour, window, Image.fromarray(box.outline.coverage(window)).point(lambda v: v * TINT))
            for ring in box.outline.rings:
                draw.line([*ring.ravel().tolist(), *ring[0].tolist()], colour, max(1, size // 10))
        corners = np.sort(np.reshape(box.xyxy, (2, 2)), 0).ravel().tolist()
        draw.rectangle(corners, outline=colour, width=max(2, size // 7))
    for group, colour in groups:
        label = lettered(" · ".join(map(caption, group)), size, colour, image.size)
        left, top = map(round, group[0].xyxy[:2])
        left = max(0, min(left, image.width - label.width))
        image.paste(label, (left, max(0, min(top, image.height) - label.height)))
    return image
