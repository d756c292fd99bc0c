"""Queries -> the network's prompts: words through the text tower, examples through their pooled patches."""

import functools
import threading
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.checkpoint.weights import Vocabulary
from bind.model.alignment import Alignment, Cutout
from bind.model.prompts import Prompts
from bind.text import normal_form
from bind.towers.encoders import TextEncoder
from bind.towers.hardware import Hardware

REMEMBERED = 20_000  # phrases, 3 KB each
ALIKE = 0.45  # the likeness above which a box counts as a look-alike of a rejected one


class Phrases:
    """Text embeddings. The checkpoint's own words need no tower, so it is loaded for the first phrase that does."""

    def __init__(self, vocabulary: Vocabulary, hardware: Hardware, load: Callable[[], TextEncoder]) -> None:
        self._known = dict(zip(vocabulary.words, vocabulary.embeddings.to(hardware.device), strict=True))
        self._load = functools.cache(load)
        self._loading = threading.Lock()
        self._embed = functools.lru_cache(REMEMBERED)(lambda phrase: self.encoder()(phrase))

    def encoder(self) -> TextEncoder:
        with self._loading:
            return self._load()

    def __call__(self, phrase: str) -> Tensor:
        phrase = normal_form(phrase)
        return self._known[phrase] if phrase in self._known else self._embed(phrase)


def prompt_for(alignment: Alignment, text: Prompts | None, examples: Sequence[Cutout], same_picture: bool) -> Prompts:
    """One prompt from a phrase's own, from examples' pooled patches, or halfway between the two."""
    parts = [] if text is None else [text]
    if parts and not examples:
        return parts[0]
    if examples:
        region, backdrop = (torch.stack(part).mean(0, keepdim=True) for part in zip(*examples, strict=True))
        parts.append(alignment.examples(region, torch.tensor([same_picture], device=region.device), backdrop))
    return Prompts(*(part.mean(0, keepdim=True) for part in Prompts.join(parts)))


def spared(alignment: Alignment, regions: Tensor, wanted: Sequence[Cutout], rejected: Sequence[Cutout]) -> Tensor:
    """The share of its confidence that each region keeps: none if it is a rejected one, all if it is unlike them.

    A region that is more like a wanted example than like any rejected one keeps all of it.
    """
    origin = alignment.whiten(torch.stack([cutout.backdrop for cutout in rejected]).mean(0))

    def direction(pooled: Tensor) -> Tensor:
        return F.normalize(alignment.whiten(pooled) - origin, dim=-1)

    def likeness(others: Sequence[Cutout]) -> Tensor:
        return (direction(regions) @ direction(torch.stack([other.region for other in others])).T).amax(1)

    unwanted = likeness(rejected)
    level = likeness(wanted).clamp(ALIKE, 0.99) if wanted else torch.full_like(unwanted, ALIKE)
    return (1 - (unwanted - level) / (0.8 * (1 - level))).clamp(0, 1).cpu()
