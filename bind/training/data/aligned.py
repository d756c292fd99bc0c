"""The second stage's input. The alignment is frozen by then, so each image goes through it once."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.alignment import Alignment
from bind.training.data.cache import FeatureCache, restore, store
from bind.training.data.images import TrainingImage
from bind.training.data.windows import PatchWindow


class AlignedPatches:
    def __init__(self, features: FeatureCache, alignment: Alignment) -> None:
        self.features, self.alignment = features, alignment
        digest = hashlib.sha1("".join(features.keys).encode())
        for parameter in alignment.parameters():
            digest.update(parameter.detach().cpu().numpy().tobytes())
        self.folder = features.folder / f"aligned-{digest.hexdigest()[:12]}"

    def read(self, photos: Sequence[TrainingImage], windows: Sequence[PatchWindow]) -> tuple[Tensor, Tensor]:
        """-> DINOv2's features (B, side, side, taps * look), and the aligned patches (B, side * side, patch)."""
        hardware, cuts = self.features.hardware, [window.of_map for window in windows]
        dino = restore([self.features.paths(photo)[0] for photo in photos], hardware, cuts)
        meaning = restore([self._stored(photo) for photo in photos], hardware, cuts)
        look = F.normalize(dino[..., -self.alignment.widths.look :], dim=-1).to(dino.dtype)
        return dino, torch.cat([meaning, look], -1).flatten(1, 2)

    @torch.no_grad()
    def _stored(self, photo: TrainingImage) -> Path:
        path = self.folder / f"{photo.key}-{photo.grids.dino}-{photo.grids.siglip}.safetensors"
        if not path.exists():
            with self.features.hardware.autocast():
                patches = self.alignment(self.features.read([photo]))[0][0]
            store(path, patches[:, : self.alignment.widths.meaning].unflatten(0, (photo.grids.dino, -1)))
        return path

    def delete(self) -> None:
        """No other alignment can use them."""
        shutil.rmtree(self.folder, ignore_errors=True)
