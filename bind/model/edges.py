"""The edge network: tightens a box from the pixels around it. It knows no class, and needs no tower."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SIDE = 80  # pixels of a crop
CONTEXT = 2.0  # a crop's width and height, in those of its box
BINS = SIDE // 2  # places for an edge
WIDTH = 48


class ResidualBlock(nn.Module):
    """ResNet's basic block, under the names of its published weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class Backbone(nn.Module):
    """The first five blocks of ResNet-18."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(ResidualBlock(64, 64), ResidualBlock(64, 64))
        self.layer2 = nn.Sequential(ResidualBlock(64, 128), ResidualBlock(128, 128))
        self.layer3 = nn.Sequential(ResidualBlock(128, 256))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.layer1(F.max_pool2d(F.relu(self.bn1(self.conv1(x))), 3, 2, 1))
        middle = self.layer2(fine)
        return fine, middle, self.layer3(middle)


class EdgeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.lateral = nn.ModuleList(nn.Conv2d(channels, WIDTH, 1) for channels in (64, 128, 256))
        self.positions = nn.Parameter(torch.zeros(1, WIDTH, SIDE // 4, SIDE // 4))
        self.mix = nn.Sequential(
            nn.ReLU(), nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False), nn.BatchNorm2d(WIDTH), nn.ReLU()
        )
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(2 * WIDTH, 2 * WIDTH, 5, padding=2), nn.ReLU(), nn.Conv1d(2 * WIDTH, 4, 3, padding=1)
            )
            for _ in "xy"
        )
        # An edge is probably near where it was.
        distance = (torch.arange(BINS) + 0.5) / BINS - (0.5 + torch.tensor([-1, -1, 1, 1])[:, None] / (2 * CONTEXT))
        self.prior = nn.Parameter(-distance.abs() / 0.05)

    def forward(self, crops: Tensor) -> Tensor:
        """uint8 (n, SIDE, SIDE, 3) -> logits (n, 4, BINS) of where the left, top, right and bottom edge lie."""
        mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=crops.device)
        levels = self.backbone(((crops / 255 - mean) / std).permute(0, 3, 1, 2))
        fine, middle, coarse = (lateral(level) for lateral, level in zip(self.lateral, levels, strict=True))
        x = self.mix(
            fine + F.interpolate(middle + F.interpolate(coarse, scale_factor=2), scale_factor=2) + self.positions
        )
        edges = []
        for head, across in zip(self.heads, (2, 3), strict=True):
            profile = head(torch.cat([x.mean(across), x.amax(across)], 1))  # (n, 2 edges x 2 bins, SIDE / 4)
            edges.append(profile.unflatten(1, (2, 2)).mT.flatten(2))
        return torch.stack(edges, 2).flatten(1, 2).float() + self.prior


def edge_positions(logits: Tensor) -> Tensor:
    """Each edge's median (n, 4), in the crop's unit square. A mean would fall between two rival edges."""
    odds = logits.softmax(-1)
    before = odds.cumsum(-1) - odds
    return ((0.5 - before) / odds.clamp_min(1e-9)).clamp(0, 1).mean(-1)


def edge_loss(logits: Tensor, xyxy: Tensor) -> Tensor:
    """The distribution focal loss: cross-entropy against the two bins beside each true edge."""
    place = (xyxy * BINS - 0.5).clamp(0, BINS - 1)
    target = (1 - (torch.arange(BINS, device=logits.device) - place[..., None]).abs()).clamp_min(0)
    return -(target * logits.log_softmax(-1)).sum(-1).mean()
