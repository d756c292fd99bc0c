"""Stage 3, the edge network: true boxes, jittered as a detector would miss them, are put right from their pixels."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from bind.data.pictures import WORKING_SIDE, to_unit
from bind.data.sample import Box, Sample
from bind.errors import InputError
from bind.inference.edges import crops_around, surroundings
from bind.model.edges import EdgeNetwork, edge_loss
from bind.towers.description import Published
from bind.towers.download import reader
from bind.towers.hardware import Hardware
from bind.training.config import Schedule
from bind.training.stages.stage import Stage

RESNET = Published(hub_id="timm/resnet18.a1_in1k", revision="491b427b45c94c7fb0e78b5474cc919aff584bbf")
CROPS = 4  # a photo
SMALLEST = 5  # pixels a side
JITTER = 0.03, 0.2  # the range of an edge's standard deviation, in its box's size


def pretrained_edges() -> EdgeNetwork:
    network, read = EdgeNetwork(), reader(RESNET)
    network.backbone.load_state_dict({name: read(name) for name in network.backbone.state_dict()})
    return network


def _usable(sample: Sample) -> list[Box]:
    return [box for box in sample.boxes if not box.crowd and min(box.size) >= SMALLEST]


class EdgeStage(Stage):
    def __init__(self, network: EdgeNetwork, samples: Sequence[Sample], schedule: Schedule, hardware: Hardware) -> None:
        super().__init__()
        self.network, self.schedule, self.hardware = network, schedule, hardware
        self.samples = [sample for sample in samples if _usable(sample)]
        if not self.samples:
            raise InputError("No training photo has a box, so there is nothing to train the edge network on.")

    def trained(self) -> nn.Module:
        return self.network

    def batches(self, seed: int) -> Iterator[list[int]]:
        """A photo with more boxes comes up more often, but no crowd takes over."""
        odds = torch.tensor([min(len(_usable(sample)), 16) ** 0.75 for sample in self.samples])
        random = torch.Generator().manual_seed(seed)
        return (odds.multinomial(self.schedule.batch, True, generator=random).tolist() for _ in itertools.count())

    def forward(self, batch: list[int]) -> dict[str, Tensor]:
        crops, targets = map(torch.cat, zip(*(self._jittered(self.samples[index]) for index in batch), strict=True))
        mirrored = torch.rand(len(crops)) < 0.5
        crops[mirrored] = crops[mirrored].flip(2)
        targets[mirrored, ::2] = 1 - targets[mirrored, ::2].flip(1)
        return {"edges": edge_loss(self.network(crops.to(self.hardware.device)), targets.to(self.hardware.device))}

    def _jittered(self, sample: Sample) -> tuple[Tensor, Tensor]:
        """-> crops around wrong boxes, and the true boxes in those crops."""
        picture, boxes = sample.picture(WORKING_SIDE), _usable(sample)
        drawn = np.array([boxes[index].xyxy for index in torch.randint(len(boxes), (CROPS,)).tolist()])
        true = torch.from_numpy(to_unit(drawn, picture.size))
        size = (true[:, 2:] - true[:, :2]).repeat(1, 2)
        spread = JITTER[0] + (JITTER[1] - JITTER[0]) * torch.rand(CROPS, 1)
        wrong = (true + size * (spread * torch.randn(CROPS, 4)).clamp(-0.35, 0.35)).clamp(0, 1)
        origin, extent = surroundings(wrong)
        return crops_around(picture, wrong), (true - origin) / extent
