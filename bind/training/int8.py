"""Records what int8 must know of each tower layer's input."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from bind.towers.description import Published
from bind.towers.encoders import PictureEncoder, TextEncoder
from bind.towers.hardware import Hardware, Linear
from bind.towers.transformer import Parts
from bind.training.data.cache import FeatureCache
from bind.training.data.images import TrainingImage

PHOTOS, WORDS = 16, 60
EXACT = ("patch_embedding", "text_model.head")  # they cost little, and their errors reach everything
SAMPLED = 200  # tokens a pass


@dataclass(frozen=True)
class Recording(Parts):
    inputs: dict[str, list[Tensor]] = field(default_factory=dict)

    def linear(self, *names: str, gain: str | None = None) -> Linear:
        layer = super().linear(*names, gain=gain)

        def record(x: Tensor) -> Tensor:
            tokens = x.flatten(0, -2)
            self.inputs[names[0]].append(tokens[torch.randperm(len(tokens))[:SAMPLED]].half())
            return layer(x)

        return layer if any(part in names[0] for part in EXACT) else record


def _statistics(inputs: Tensor) -> Tensor:
    """(tokens, n) -> mean and spread (2, n). The fourth power minds a channel's rare large values."""
    mean = inputs.mean(0)
    return torch.stack([mean, (inputs - mean).pow(4).mean(0).pow(0.25)])


def record_statistics(
    features: FeatureCache, images: Sequence[TrainingImage], words: Sequence[str]
) -> dict[str, Tensor]:
    """By each linear layer's name, from a few of the images and words, in float32 on the CPU."""
    inputs: dict[str, list[Tensor]] = defaultdict(list)

    def load(model: Published) -> Parts:
        return Recording(features.load(model).read, Hardware.choose("cpu", torch.float32), {}, inputs=inputs)

    see, read = PictureEncoder(features.towers, load), TextEncoder(features.towers.text, load)
    for image in images[:: max(1, len(images) // PHOTOS)]:
        see([image.picture()], image.grids)
    words = words[:: max(1, len(words) // WORDS)]
    for index, word in enumerate(words):
        read(word if index % 3 else f"a {word} beside the {words[index - 1]}")
    return {name: _statistics(torch.cat(tokens).float()).half() for name, tokens in inputs.items()}
