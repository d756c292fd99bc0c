"""Draws detections on a picture."""

import functools
from collections.abc import Sequence

import numpy as np
import supervision as sv
from matplotlib import font_manager
from PIL import Image, ImageDraw

# All dark enough for white text. The page uses the same ones.
COLOURS = ("#1d5fd6", "#c2410c", "#15803d", "#9333ea", "#be185d", "#0e7490", "#8a6100", "#4338ca", "#4d7c0f", "#57534e")
SAME_BOX = 0.8  # IoU at which two queries' boxes are drawn as one


def share_boxes(found: sv.Detections) -> list[list[int]]:
    """The rows of each box to draw, best first: different queries that claim one box share it."""
    assert found.confidence is not None
    assert found.class_id is not None
    overlap = sv.box_iou_batch(found.xyxy, found.xyxy)
    groups: list[list[int]] = []
    for row in np.argsort(-found.confidence, kind="stable").tolist():
        fitting = (g for g in groups if overlap[row, g[0]] > SAME_BOX and found.class_id[row] not in found.class_id[g])
        if (group := next(fitting, None)) is None:
            groups.append([row])
        else:
            group.append(row)
    return groups


@functools.lru_cache(64)
def _font_for(letters: frozenset[str]) -> str:
    """The first installed font that lacks the fewest of the letters."""
    best = str(font_manager.findfont("DejaVu Sans"))

    def lacking(path: str) -> int:
        font = font_manager.get_font(path)
        return sum(not font.get_char_index(ord(letter)) for letter in letters)

    if lacking(best):
        installed = {font.fname for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name}
        best = min([best, *sorted(installed)], key=lacking)
    return best


def annotate(image: Image.Image, found: sv.Detections, colours: Sequence[str] = COLOURS) -> Image.Image:
    """Draws on the upright image itself, since a copy of a phone's takes 400 MB. Colours go by `class_id`."""
    if not len(found):
        return image
    assert found.confidence is not None
    groups = share_boxes(found)[::-1]  # the best is drawn last, on top
    names, confidence = found.data["class_name"], found.confidence
    labels = [" · ".join(f"{names[row]} {confidence[row]:.0%}" for row in group) for group in groups]
    drawn = found[np.array([group[0] for group in groups])]
    assert isinstance(drawn, sv.Detections)
    palette, size = sv.ColorPalette.from_hex(list(colours)), max(11, max(image.size) // 55)
    for xyxy, _, _, class_id, _, _ in drawn:
        box = np.sort(xyxy.reshape(2, 2), 0).ravel().tolist()
        colour = palette.by_idx(int(class_id or 0))
        ImageDraw.Draw(image).rectangle(box, outline=colour.as_rgb(), width=max(2, size // 7))
    placed = sv.Detections(drawn.xyxy.copy(), class_id=drawn.class_id)
    placed.xyxy[:, 1] = placed.xyxy[:, 1].clip(1.3 * size)  # keeps a label at the top edge in the picture
    font = _font_for(frozenset("".join(labels)))
    writer = sv.RichLabelAnnotator(palette, font_path=font, font_size=size, text_padding=size // 5)
    return writer.annotate(image, placed, labels)
