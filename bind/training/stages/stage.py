"""What the loop needs of a stage."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from torch import Tensor, nn

from bind.towers.hardware import Hardware
from bind.training.config import Schedule


class Stage(nn.Module, ABC):
    schedule: Schedule
    hardware: Hardware
    average: nn.ParameterList  # of the trained parameters, if the schedule asks for it
    progress: float = 0  # the share of its steps that is done

    @abstractmethod
    def trained(self) -> nn.Module:
        """The part whose parameters change."""

    @abstractmethod
    def batches(self, seed: int) -> Iterator[list[int]]:
        """Endless, and the same for one seed."""

    @abstractmethod
    def forward(self, batch: list[int]) -> dict[str, Tensor]:
        """The losses, by name."""
