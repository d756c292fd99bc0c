"""Stage 0, caption-level alignment: DINOv2's last layers learn to agree with the text tower on whole captions.

Only the model with one image tower needs it.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import tqdm

from bind.data.sample import Sample
from bind.model.alignment import Alignment
from bind.towers.description import ImageTower
from bind.towers.download import names_in, reader
from bind.towers.encoders import TextEncoder, stacked
from bind.towers.hardware import Hardware
from bind.towers.transformer import DinoTower, Layer, Parts
from bind.training.config import CaptionSchedule
from bind.training.data.cache import FeatureCache, embed_once, restore, store
from bind.training.stages.stage import Stage

PACE = 0.1  # of the published layers' learning, against the new one's
FIRST_SCALE = 30.0
LONGEST = 30  # words of a caption that are read


def clip_loss(logits: Tensor, same: Tensor) -> Tensor:
    """Photos against captions (B, B), in both directions. Photos with the `same` caption share it."""
    target = F.normalize(same.float(), p=1, dim=1)
    return (F.cross_entropy(logits, target) + F.cross_entropy(logits.T, target)) / 2


class CaptionStage(Stage):
    schedule: CaptionSchedule

    def __init__(
        self,
        alignment: Alignment,
        pairs: Sequence[tuple[Sample, str]],
        features: FeatureCache,
        schedule: CaptionSchedule,
    ) -> None:
        super().__init__()
        self.alignment, self.schedule, self.hardware = alignment, schedule, features.hardware
        tower = features.towers.look
        self.frozen = max(0, tower.taps[-1] + 1 - schedule.layers)
        self.layers = [f"encoder.layer.{index}" for index in range(self.frozen, tower.taps[-1] + 1)]
        read, tuned = reader(tower), tuple(f"{layer}." for layer in self.layers)
        names = [name for name in names_in(tower) if name.startswith((*tuned, "layernorm."))]
        self.published = {name: read(name).to(self.hardware.device, copy=True) for name in names}
        self.changes = nn.ParameterDict(
            {name.replace(".", "/"): torch.zeros_like(self.published[name]) for name in names if name.startswith(tuned)}
        )
        self.tokens = self._encode([sample for sample, _ in pairs], tower, features)
        captions = [" ".join(caption.lower().split()[:LONGEST]) for _, caption in pairs]
        text = embed_once(features.words, captions, lambda: TextEncoder(features.towers.text, features.load), "caption")
        self.text = (text - text.mean(0)).to(self.hardware.device)
        nn.init.constant_(alignment.log_scale, math.log(FIRST_SCALE))

    @torch.no_grad()
    def _encode(self, samples: Sequence[Sample], tower: ImageTower, features: FeatureCache) -> list[Path]:
        """Stores what the frozen layers make of each photo."""
        folder = features.folder / f"tokens-{tower.key}-{self.frozen}-{self.schedule.grid}"
        paths = [folder / f"{sample.key}.safetensors" for sample in samples]
        if missing := {path: sample for path, sample in zip(paths, samples, strict=True) if not path.exists()}:
            dino, side = DinoTower(features.load(tower), tower), self.schedule.grid * tower.patch
            for path, sample in tqdm(missing.items(), "Encoding captioned photos", unit="photo"):
                x = dino.tokens(stacked([sample.picture(side)], side))
                for layer in dino.layers[: self.frozen]:
                    x = layer(x)
                store(path, x)
        return paths

    def trained(self) -> nn.Module:
        """The projection is the paper's adaptation layer, seen from the image's side."""
        return nn.ModuleList([self.changes, self.alignment.projection, nn.ParameterList([self.alignment.log_scale])])

    def tuned(self) -> dict[str, Tensor]:
        """By their published names."""
        changes = {name.replace("/", "."): change for name, change in self.changes.items()}
        return {name: self.published[name] + PACE * change for name, change in changes.items()}

    def batches(self, seed: int) -> Iterator[list[int]]:
        random = torch.Generator().manual_seed(seed)
        order = (torch.randperm(len(self.tokens), generator=random) for _ in itertools.count())
        return (
            batch.tolist() for epoch in order for batch in epoch.tensor_split(max(1, len(epoch) // self.schedule.batch))
        )

    def logits(self, batch: list[int]) -> Tensor:
        """(photos, captions)."""
        plain = Hardware(self.hardware.device, torch.float32)  # its layers pass gradients, unlike the packed ones
        parts = Parts((self.published | self.tuned()).__getitem__, plain, {})
        x = restore([self.tokens[index] for index in batch], plain)[:, 0]
        for layer in self.layers:
            x = Layer.of_dino(parts, layer)(x)
        photos = F.normalize(self.alignment.projection(parts.norm("layernorm")(x[:, 1:]).mean(1)), dim=-1)
        return self.alignment.log_scale.exp() * (photos @ self.text[batch].T).float()

    def forward(self, batch: list[int]) -> dict[str, Tensor]:
        return {"captions": clip_loss(self.logits(batch), (self.text[batch, None] == self.text[batch]).all(-1))}
