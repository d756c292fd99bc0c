"""Colour labels read from the pixels, so that "blue car" is taught to be wrong on a red one."""

import dataclasses

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from bind.model.boxes import area, cxcywh_to_xyxy, xyxy_to_cxcywh
from bind.training.data.images import TrainingImage
from bind.training.data.labels import Labels

# Hue in degrees, saturation and value: the ranges in which anyone would use the name.
COLOURS = {
    "red": ((345, 372), (0.55, 1), (0.3, 1)),
    "orange": ((18, 36), (0.7, 1), (0.75, 1)),
    "yellow": ((44, 64), (0.5, 1), (0.6, 1)),
    "green": ((80, 165), (0.3, 1), (0.2, 1)),
    "blue": ((190, 245), (0.4, 1), (0.3, 1)),
    "purple": ((262, 300), (0.3, 1), (0.25, 1)),
    "pink": ((310, 345), (0.25, 0.8), (0.65, 1)),
    "brown": ((14, 38), (0.4, 0.9), (0.2, 0.6)),
    "black": ((0, 360), (0, 0.5), (0, 0.18)),
    "white": ((0, 360), (0, 0.13), (0.72, 1)),
}
LEEWAY = 12, 0.17, 0.17  # how far outside those ranges someone still might
MIDDLE, SIDE = 0.6, 16  # the share of a box's width and height that is read, and at how many pixels a side
SMALLEST = 0.04  # of the photo's side
RIGHT, WRONG = 0.35, 0.12  # shares of those pixels: at least, within the ranges; at most, within the leeway


def verdicts(image: Image.Image) -> NDArray[np.int8]:
    """For each colour: 1 if the image has it, -1 if it clearly has another, and 0 if that is unsure."""
    hsv = np.asarray(image.resize((SIDE, SIDE)).convert("HSV")).reshape(-1, 1, 3) / 255 * (360, 1, 1)
    low, high = np.array(list(COLOURS.values())).transpose(2, 0, 1)
    distance = np.abs(hsv - (low + high) / 2)
    distance[..., 0] = np.minimum(distance[..., 0], np.abs(360 - distance[..., 0]))
    outside = distance - (high - low) / 2
    right, possible = (outside <= 1e-6).all(-1).mean(0) >= RIGHT, (outside <= LEEWAY).all(-1).mean(0) > WRONG
    return (right.astype(np.int8) - (~possible & right.any())).astype(np.int8)


def coloured(labels: Labels, image: TrainingImage, nouns: Tensor) -> Labels:
    """Adds the verdicts for the sure boxes of these words."""
    colours = torch.zeros(len(labels.word), len(COLOURS), dtype=torch.int8)
    middles = cxcywh_to_xyxy(xyxy_to_cxcywh(labels.xyxy) * torch.tensor([1, 1, MIDDLE, MIDDLE]))
    rows = (torch.isin(labels.word, nouns) & (labels.weight > 0.5) & (area(labels.xyxy) > SMALLEST**2)).nonzero()[:, 0]
    if len(rows):
        picture = image.picture()
        colours[rows] = torch.from_numpy(np.stack([verdicts(picture.part(box).image) for box in middles[rows].numpy()]))
    return dataclasses.replace(labels, colours=colours)
