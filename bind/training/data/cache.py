"""Tower features and word embeddings on disk, so that each is computed once across runs."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor
from tqdm import tqdm

from bind.checkpoint.config import Part
from bind.files import write_atomically
from bind.model.features import Features
from bind.towers.description import Grids, Towers
from bind.towers.encoders import PictureEncoder, loader
from bind.towers.hardware import Hardware
from bind.training.data.images import TrainingImage


def feature_bytes(towers: Towers, grids: Grids) -> int:
    """With the aligned patches that the second stage keeps, the scales and the headers."""
    widths, (dino, siglip) = towers.widths, towers.at(grids).grids
    return (dino**2 + 4) * widths.look * widths.taps + (siglip**2 + dino**2 + 8) * widths.meaning + 512


def tuned_key(parts: Mapping[Part, dict[str, Tensor]]) -> str:
    """Tells features of tuned layers from those of the published ones."""
    return hashlib.sha1(safetensors.torch.save(parts["look"])).hexdigest()[:12] if "look" in parts else ""


class FeatureCache:
    """One file for an image and a tower, in 8 bits with a scale for each channel. Runs that share a tower share it."""

    def __init__(
        self, folder: Path, towers: Towers, hardware: Hardware, parts: Mapping[Part, dict[str, Tensor]]
    ) -> None:
        """`parts` are those of the checkpoint to be."""
        self.folder, self.towers, self.hardware = folder, towers, hardware
        self.load = loader(hardware, parts.get("int8", {}), parts.get("look", {}))
        self.keys = [tower.key for tower in (towers.look, towers.meaning) if tower]
        self.keys[0] += tuned_key(parts)
        self.words = folder / f"words-{towers.text.key}.safetensors"

    def paths(self, photo: TrainingImage) -> list[Path]:
        pairs = zip(self.keys, photo.grids, strict=False)
        return [self.folder / f"tower-{key}-{grid}" / f"{photo.key}.safetensors" for key, grid in pairs]

    def holds(self, photo: TrainingImage) -> bool:
        return all(path.exists() for path in self.paths(photo))

    def fill(self, photos: Sequence[TrainingImage]) -> None:
        missing = sorted((photo for photo in photos if not self.holds(photo)), key=lambda photo: photo.grids)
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
                        for path, part in zip(self.paths(photo), features, strict=False):
                            store(path, part[index])
                    progress.update(len(batch))

    def read(self, photos: Sequence[TrainingImage]) -> Features:
        """A batch of photos that share their grids."""
        by_tower = zip(*map(self.paths, photos), strict=True)
        dino, *siglip = (restore(paths, self.hardware) for paths in by_tower)
        return Features(dino, siglip[0] if siglip else dino.new_zeros(len(dino), 0, 0, self.towers.text.width))


def store(path: Path, values: Tensor) -> None:
    """One image's map (h, w, channels)."""
    values = values.float()
    scale = values.abs().amax((0, 1)).clamp_min(1e-8) / 127
    tensors = {"values": (values / scale).round_().to(torch.int8).cpu(), "scale": scale.cpu()}
    write_atomically(path, safetensors.torch.save(tensors))


def restore(paths: Sequence[Path], hardware: Hardware, cuts: Sequence[Callable[[Tensor], Tensor]] = ()) -> Tensor:
    """A batch of maps, or of each the part that its cut takes."""
    files = [safetensors.torch.load_file(path) for path in paths]
    maps = [file["values"] for file in files]
    values = torch.stack([cut(whole) for cut, whole in zip(cuts, maps, strict=True)] if cuts else maps)
    scale = torch.stack([file["scale"] for file in files])
    return values.to(hardware.device).to(hardware.dtype).mul_(hardware.place(scale)[:, None, None])


def computed_once(path: Path, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    if not path.exists():
        write_atomically(path, safetensors.torch.save({k: v.cpu().contiguous() for k, v in compute().items()}))
    return safetensors.torch.load_file(path)


def embed_once(
    path: Path, phrases: Sequence[str], encoder: Callable[[], Callable[[str], Tensor]], unit: str = "word"
) -> Tensor:
    """The phrases' embeddings, kept in one file. `encoder` is called only if some are not there yet."""
    # Read and not mapped, because Windows refuses to replace a mapped file.
    known = safetensors.torch.load(path.read_bytes()) if path.exists() else {}
    keys = [hashlib.sha1(phrase.encode()).hexdigest() for phrase in phrases]
    missing = {key: phrase for key, phrase in zip(keys, phrases, strict=True) if key not in known}
    if missing:
        embed = encoder()
        for key, phrase in tqdm(missing.items(), desc=f"Embedding {unit}s", unit=unit):
            known[key] = embed(phrase).cpu()
        write_atomically(path, safetensors.torch.save(known))
    return torch.stack([known[key] for key in keys])
