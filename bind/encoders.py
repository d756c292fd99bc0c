"""Loads the towers from the Hub, and feeds them pictures and phrases."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor
from transformers import AutoTokenizer, Dinov2Model, SiglipTextModel, SiglipVisionModel

from bind.errors import InputError
from bind.model.hardware import Hardware
from bind.model.towers import DINO_PATCH, SIGLIP_PATCH, TEXT_TOKENS, Features, ImageTowers, TextTower
from bind.pictures import Picture

DINO, SIGLIP = "facebook/dinov2-small", "google/siglip2-base-patch16-224"


class Grids(NamedTuple):
    """Patches along each side of the square that a tower sees."""

    dino: int
    siglip: int


def load_frozen(kind: Any, name: str, hardware: Hardware, **options: Any) -> Any:
    """A pretrained `transformers` model, from safetensors only."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # half of SigLIP is loaded on purpose; the other half is no news
    transformers.logging.disable_progress_bar()
    try:
        model = kind.from_pretrained(name, use_safetensors=True, dtype=hardware.dtype, **options)
    finally:
        transformers.logging.set_verbosity(verbosity)
    return model.to(hardware.device).eval().requires_grad_(False)


class PictureEncoder:
    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.towers = ImageTowers(
            load_frozen(Dinov2Model, DINO, hardware, attn_implementation=hardware.attention),
            load_frozen(SiglipVisionModel, SIGLIP, hardware, attn_implementation=hardware.attention),
        )

    @torch.no_grad()
    def __call__(self, pictures: Sequence[Picture], grids: Grids) -> Features:
        sides = (grids.dino * DINO_PATCH, grids.siglip * SIGLIP_PATCH)
        batches = [torch.from_numpy(np.stack([p.square(side) for p in pictures])) for side in sides]
        return self.towers(*(batch.to(self.hardware.device) for batch in batches))


class TextEncoder:
    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.tokenizer = AutoTokenizer.from_pretrained(SIGLIP)
        self.tower = TextTower(load_frozen(SiglipTextModel, SIGLIP, hardware))

    @torch.no_grad()
    def __call__(self, phrase: str) -> Tensor:
        """-> its unit embedding (768,). One phrase a pass, so that rounding never depends on the others."""
        tokens = self.tokenizer(phrase.lower(), padding="max_length", max_length=TEXT_TOKENS).input_ids
        if len(tokens) > TEXT_TOKENS:
            raise InputError(f"“{phrase[:40]}…” is too long. Use a short phrase, and put commas between things.")
        return self.tower(torch.tensor([tokens], device=self.hardware.device))[0]
