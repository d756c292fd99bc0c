"""Small layers that the parts of the network share."""

from itertools import pairwise
from typing import TypeVar

from torch import nn

Layer = TypeVar("Layer", nn.Linear, nn.Conv2d)


def zeroed(layer: Layer) -> Layer:
    """A layer that starts by adding nothing."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def mlp(*widths: int, start_at_zero: bool = False) -> nn.Sequential:
    linears = [nn.Linear(a, b) for a, b in pairwise(widths)]
    if start_at_zero:
        zeroed(linears[-1])
    return nn.Sequential(*[layer for linear in linears for layer in (linear, nn.ReLU())][:-1])
