"""Queries as the network takes them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Prompts(NamedTuple):
    """The same whether they came from text or from examples."""

    query: Tensor  # (..., S, meaning): the paper's Q
    weight: Tensor  # (..., S, patch): its product with a patch, plus the bias, is the similarity
    bias: Tensor  # (..., S)

    def similarity(self, patches: Tensor) -> Tensor:
        """QCᵀ of Eq. 6, or RWᵀ of Eq. 1 for pooled patches: (..., N, patch) -> logits (..., S, N)."""
        return (self.weight @ patches.mT).float() + self.bias[..., None]

    def rows(self, index: slice | list[int] | Tensor) -> "Prompts":
        return Prompts(*(part[index] for part in self))

    @staticmethod
    def join(many: Sequence["Prompts"], dim: int = 0) -> "Prompts":
        return Prompts(*(torch.cat(parts, dim) for parts in zip(*many, strict=True)))
