"""All that a tuning does in a search."""

from dataclasses import dataclass

import torch

from bind.checkpoint.tuning import Tuning
from bind.model.network import ImageEmbedding
from bind.model.prompts import Prompts
from bind.model.search import Trace


@dataclass(frozen=True, eq=False)
class TaughtWord:
    """Its name means nothing to SigLIP, so no crop rescores it."""

    prompt: Prompts
    tighten: bool = True  # whether the edge network may move its boxes

    @classmethod
    def of(cls, tuning: Tuning | None, phrase: str, device: torch.device) -> "TaughtWord | None":
        prompt = tuning and tuning.prompt(phrase)
        return cls(Prompts(*(part.to(device) for part in prompt))) if prompt else None

    def adjust(self, trace: Trace, embedding: ImageEmbedding) -> Trace:
        """One window's boxes, as the lesson would have them."""
        return trace
