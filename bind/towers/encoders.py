"""Loads the towers, and feeds them pictures and phrases."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from bind.data.pictures import Picture
from bind.errors import InputError
from bind.towers.download import DINO, SIGLIP, TOKENIZER, WEIGHTS, on_disk
from bind.towers.hardware import Hardware
from bind.towers.transformer import (
    DINO_PATCH,
    SIGLIP_PATCH,
    TEXT_TOKENS,
    DinoTower,
    Features,
    Parts,
    SiglipTower,
    TextTower,
)

USUAL_INPUTS = Path(__file__).parent.with_name("usual_inputs.safetensors")  # written by scripts/int8.py


class Grids(NamedTuple):
    """Patches along each side of the square that a tower sees."""

    dino: int
    siglip: int


def reader(name: str) -> Callable[[str], Tensor]:
    """Maps a model's file. Its pages leave memory once the reader and all that it gave are dropped."""
    path = on_disk(name, WEIGHTS)
    try:
        return safetensors.safe_open(path, "pt").get_tensor
    except safetensors.SafetensorError:
        raise InputError(
            f"The model {name} is damaged or cut short. Delete {path.resolve()}, and it will be downloaded again."
        ) from None


def parts_of(name: str, hardware: Hardware) -> Parts:
    usual = {layer: value.float() for layer, value in safetensors.torch.load_file(USUAL_INPUTS).items()}
    return Parts(reader(name), hardware, usual)


class PictureEncoder:
    def __init__(self, hardware: Hardware, parts: Callable[[str, Hardware], Parts] = parts_of) -> None:
        self.hardware = hardware
        self.dino, self.siglip = DinoTower(parts(DINO, hardware)), SiglipTower(parts(SIGLIP, hardware))

    def __call__(self, pictures: Sequence[Picture], grids: Grids) -> Features:
        def pixels(side: int) -> Tensor:
            return torch.from_numpy(np.stack([picture.square(side) for picture in pictures])).to(self.hardware.device)

        return Features(self.dino(pixels(grids.dino * DINO_PATCH)), self.siglip(pixels(grids.siglip * SIGLIP_PATCH)))


class TextEncoder:
    def __init__(self, hardware: Hardware, parts: Callable[[str, Hardware], Parts] = parts_of) -> None:
        self.tokenizer = SentencePieceProcessor(str(on_disk(SIGLIP, TOKENIZER)))
        self.tower = TextTower(parts(SIGLIP, hardware), reader(SIGLIP)("text_model.embeddings.token_embedding.weight"))

    @torch.inference_mode()
    def __call__(self, phrase: str) -> Tensor:
        """-> its unit embedding (768,). One phrase a pass, so that rounding never depends on the others."""
        tokens = self.tokenizer.encode(phrase, add_eos=True)
        if len(tokens) > TEXT_TOKENS:
            raise InputError(f"“{phrase[:40]}…” is too long. Use a short phrase, and put commas between things.")
        return self.tower(torch.tensor([tokens + [self.tokenizer.pad_id()] * (TEXT_TOKENS - len(tokens))]))[0]
