"""Loads the towers, and feeds them pictures and phrases."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from bind.errors import InputError
from bind.model.features import Features
from bind.towers.description import Grids, Published, Tower, Towers
from bind.towers.download import TOKENIZER, on_disk, reader
from bind.towers.hardware import Hardware
from bind.towers.transformer import TEXT_TOKENS, DinoTower, Parts, SiglipTower, TextTower

Loader = Callable[[Published], Parts]


class Pixels(Protocol):
    def square(self, side: int) -> NDArray[np.uint8]:
        """(side, side, 3)."""


class ImageEncoder(Protocol):
    """The image towers, wherever they run."""

    def __call__(self, pictures: Sequence[Pixels], grids: Grids) -> Features:
        """Each picture's patches."""

    def embed(self, pictures: Sequence[Pixels], grid: int) -> Tensor:
        """Each picture as one unit vector in the text's space (B, meaning). It takes a meaning tower."""


def loader(hardware: Hardware, int8_statistics: Mapping[str, Tensor], tuned: Mapping[str, Tensor] = {}) -> Loader:
    """Where int8 is chosen, a layer without statistics runs in float32. `tuned` tensors replace the published ones."""

    def load(model: Published) -> Parts:
        read = reader(model)
        return Parts(lambda name: tuned[name].float() if name in tuned else read(name), hardware, int8_statistics)

    return load


class PictureEncoder:
    def __init__(self, towers: Towers, load: Loader) -> None:
        self.towers, self.dino = towers, DinoTower(load(towers.look), towers.look)
        self.siglip = SiglipTower(load(towers.meaning), towers.meaning) if towers.meaning else None

    def __call__(self, pictures: Sequence[Pixels], grids: Grids) -> Features:
        dino = self.dino(stacked(pictures, grids.dino * self.dino.patches.patch))
        if self.siglip is None:
            return Features(dino, dino.new_zeros(len(pictures), 0, 0, self.towers.text.width))
        return Features(dino, self.siglip(stacked(pictures, grids.siglip * self.siglip.patches.patch)))

    def embed(self, pictures: Sequence[Pixels], grid: int) -> Tensor:
        assert self.siglip
        return self.siglip.pooled(stacked(pictures, grid * self.siglip.patches.patch))


def stacked(pictures: Sequence[Pixels], side: int) -> Tensor:
    return torch.from_numpy(np.stack([picture.square(side) for picture in pictures]))


class TextEncoder:
    def __init__(self, tower: Tower, load: Loader) -> None:
        self.tokenizer = SentencePieceProcessor(str(on_disk(tower, TOKENIZER)))
        self.tower = TextTower(load(tower), tower, reader(tower)("text_model.embeddings.token_embedding.weight"))

    @torch.inference_mode()
    def __call__(self, phrase: str) -> Tensor:
        """-> its unit embedding. One phrase a pass, so that rounding never depends on the others."""
        tokens = self.tokenizer.encode(phrase, add_eos=True)
        if len(tokens) > TEXT_TOKENS:
            raise InputError(f"“{phrase[:40]}…” is too long. Use a short phrase, and put commas between things.")
        return self.tower(torch.tensor([tokens + [self.tokenizer.pad_id()] * (TEXT_TOKENS - len(tokens))]))[0]
