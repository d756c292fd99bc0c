"""Tower features and word embeddings on disk, so that each is computed once across runs."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from bind.files import write_atomically
from bind.model.features import Features
from bind.towers.description import Grids, Towers
from bind.towers.encoders import Loader, PictureEncoder
from bind.towers.hardware import Hardware
from bind.training.data.images import TrainingImage


def feature_bytes(towers: Towers, grids: Grids) -> int:
    """With the scales and the header."""
    widths, (dino, siglip) = towers.widths, towers.at(grids).grids
    return (dino**2 + 4) * widths.look * widths.taps + (siglip**2 + 4) * widths.meaning + 512


class FeatureCache:
    """One file an image, in 8 bits with a scale for each channel. Other towers get another folder."""

    def __init__(self, folder: Path, towers: Towers, hardware: Hardware, load: Loader) -> None:
        self.folder, self.towers, self.hardware, self.load = folder / f"towers-{towers.key}", towers, hardware, load

    def path(self, photo: TrainingImage) -> Path:
        return self.folder / f"features-{photo.grids.dino}-{photo.grids.siglip}" / f"{photo.key}.safetensors"

    def fill(self, photos: Sequence[TrainingImage]) -> None:
        missing = sorted((photo for photo in photos if not self.path(photo).exists()), key=lambda photo: photo.grids)
        if not missing:
            return
        encoder = PictureEncoder(self.towers, self.load)
        size = self.hardware.batch
        with tqdm(total=len(missing), desc="Encoding photos", unit="photo") as progress:
            for grids, group in groupby(missing, key=lambda photo: photo.grids):
                alike = list(group)
                for batch in (alike[start : start + size] for start in range(0, len(alike), size)):
                    features = encoder([photo.picture() for photo in batch], grids)
                    for index, photo in enumerate(batch):
                        self._store(photo, Features(*(part[index] for part in features)))
                    progress.update(len(batch))

    def _store(self, photo: TrainingImage, features: Features) -> None:
        tensors: dict[str, Tensor] = {}
        for name, values in features._asdict().items():
            scale = F.pad(values.float().abs().flatten(0, 1), (0, 0, 0, 1), value=1e-8).amax(0) / 127
            tensors |= {name: (values / scale).round().to(torch.int8).cpu(), f"{name}_scale": scale.cpu()}
        write_atomically(self.path(photo), safetensors.torch.save(tensors))

    def read(self, photos: Sequence[TrainingImage]) -> Features:
        """A batch of photos that share their grids."""
        files = [safetensors.torch.load_file(self.path(photo)) for photo in photos]

        def stack(name: str) -> Tensor:
            return torch.stack([file[name] for file in files]).to(self.hardware.device).to(self.hardware.dtype)

        return Features(*(stack(name).mul_(stack(f"{name}_scale")[:, None, None]) for name in Features._fields))


def embed_once(path: Path, phrases: Sequence[str], encoder: Callable[[], Callable[[str], Tensor]]) -> Tensor:
    """The phrases' embeddings, kept in one file. `encoder` is called only if some are not there yet."""
    # Read and not mapped, because Windows refuses to replace a mapped file.
    known = safetensors.torch.load(path.read_bytes()) if path.exists() else {}
    keys = [hashlib.sha1(phrase.encode()).hexdigest() for phrase in phrases]
    missing = {key: phrase for key, phrase in zip(keys, phrases, strict=True) if key not in known}
    if missing:
        embed = encoder()
        for key, phrase in tqdm(missing.items(), desc="Embedding words", unit="word"):
            known[key] = embed(phrase).cpu()
        write_atomically(path, safetensors.torch.save(known))
    return torch.stack([known[key] for key in keys])
