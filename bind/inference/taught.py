"""All that a tuning does in a search."""

from dataclasses import dataclass, replace

import torch

from bind.checkpoint.tuning import Head, Word
from bind.inference.heads import corrected, cues_of, ranked
from bind.inference.tiles import Window
from bind.model.boxes import roi_pool
from bind.model.network import ImageEmbedding
from bind.model.prompts import Prompts
from bind.model.search import SearchSettings, Trace


@dataclass(frozen=True, eq=False)
class TaughtWord:
    """Its name means nothing to SigLIP, so no crop rescores it."""

    prompt: Prompts
    head: Head | None

    @classmethod
    def of(cls, word: Word, device: torch.device) -> "TaughtWord":
        return cls(Prompts(*(part.to(device) for part in word.prompt)), word.head)

    def adjust(self, trace: Trace, embedding: ImageEmbedding, window: Window, settings: SearchSettings) -> Trace:
        """One window's boxes, as the lesson would have them."""
        if self.head is None or not len(trace.patch):
            return trace
        cues, pooled = cues_of(trace, window, self.head.size), roi_pool(embedding.patches[0], trace.steps[-1]).cpu()
        xyxy, confidence = corrected(self.head, trace.steps[-1], trace.confidence, cues, pooled)
        order, kept = ranked(xyxy, confidence, settings)
        steps = torch.cat([trace.steps[:-1], xyxy[None]])[:, order]
        return replace(trace, patch=trace.patch[order], steps=steps, confidence=confidence[order], kept=kept)
