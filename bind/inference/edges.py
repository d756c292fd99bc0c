"""Tightens boxes with the edge network."""

import math

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from bind.data.pictures import Picture
from bind.model.boxes import area
from bind.model.edges import CONTEXT, SIDE, EdgeNetwork, edge_positions
from bind.towers.hardware import Hardware

LARGE = 0.3  # a box's side, as a share of the picture's, from which it is left as it is


def load_edges(tensors: dict[str, Tensor], hardware: Hardware) -> EdgeNetwork:
    network = EdgeNetwork()
    network.load_state_dict(tensors)
    return network.to(hardware.device).eval().requires_grad_(False)


def surroundings(xyxy: Tensor) -> tuple[Tensor, Tensor]:
    """The corner and the size of each box's crop, both repeated to (n, 4). A crop may reach beyond the picture."""
    extent = CONTEXT * (xyxy[:, 2:] - xyxy[:, :2]).clamp_min(1e-4)
    return ((xyxy[:, :2] + xyxy[:, 2:] - extent) / 2).repeat(1, 2), extent.repeat(1, 2)


def crops_around(picture: Picture, xyxy: Tensor) -> Tensor:
    """Boxes in the unit square -> uint8 (n, SIDE, SIDE, 3), black beyond the picture."""
    origin, extent = surroundings(xyxy)
    corners = (origin + extent * torch.tensor([0, 0, 1, 1])) * torch.tensor(picture.image.size * 2)
    crops = []
    for left, top, right, bottom in corners.tolist():
        x, y = math.floor(left), math.floor(top)
        around = picture.image.crop((x, y, math.ceil(right), math.ceil(bottom)))
        box = left - x, top - y, right - x, bottom - y
        crops.append(np.asarray(around.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box, reducing_gap=2)))
    return torch.from_numpy(np.stack(crops))


@torch.inference_mode()
def tighten(network: EdgeNetwork, hardware: Hardware, picture: Picture, xyxy: Tensor) -> Tensor:
    """An edge moves as far as the network is sure of it, and a large box's less: the decoder sees those well."""
    origin, extent = surroundings(xyxy)
    with hardware.autocast():
        logits = network(crops_around(picture, xyxy).to(hardware.device)).cpu()
    sure = (3 * logits.softmax(-1).amax(-1)).clamp_max(1)
    small = (4 * (LARGE - area(xyxy).sqrt())).clamp(0, 1)
    moved = xyxy.lerp((origin + extent * edge_positions(logits)).clamp(0, 1), sure * small[:, None])
    return moved.where(area(moved)[:, None] > 0, xyxy)
