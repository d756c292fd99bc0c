"""Loads the towers from the Hub, and feeds them pictures and phrases."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from transformers import Dinov2Model, SiglipTextModel, SiglipVisionModel

from bind.errors import InputError
from bind.model.hardware import Hardware
from bind.model.towers import DINO_PATCH, SIGLIP_PATCH, TEXT_TOKENS, Features, ImageTowers, TextTower
from bind.pictures import Picture

DINO, SIGLIP = "facebook/dinov2-small", "google/siglip2-base-patch16-224"
TOKENIZER = "tokenizer.model"


class Grids(NamedTuple):
    """Patches along each side of the square that a tower sees."""

    dino: int
    siglip: int


def _on_disk(name: str, file: str) -> Path:
    """A file of a Hub model. The network is used only if it is not in the local cache."""
    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(name, file))
    except Exception as error:  # the client raises its own errors, its HTTP library's, and the disk's
        raise InputError(
            f"The model {name} is not on this computer, and downloading it from huggingface.co failed. "
            "Check the network and the free disk space, then try again. Once downloaded, it works offline."
        ) from error


def load_frozen(kind: Any, name: str, hardware: Hardware, **options: Any) -> Any:
    """A pretrained `transformers` model, from safetensors only."""
    for file in ("config.json", "model.safetensors"):
        _on_disk(name, file)
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # half of SigLIP is loaded on purpose; the other half is no news
    transformers.logging.disable_progress_bar()
    try:
        model = kind.from_pretrained(name, use_safetensors=True, local_files_only=True, dtype=hardware.dtype, **options)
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
        hardware.pack(self.towers.dino.encoder)
        hardware.pack(self.towers.siglip.encoder)

    @torch.no_grad()
    def __call__(self, pictures: Sequence[Picture], grids: Grids) -> Features:
        sides = (grids.dino * DINO_PATCH, grids.siglip * SIGLIP_PATCH)
        batches = [torch.from_numpy(np.stack([p.square(side) for p in pictures])) for side in sides]
        return self.towers(*(batch.to(self.hardware.device) for batch in batches))


class TextEncoder:
    def __init__(self, hardware: Hardware) -> None:
        self.tokenizer = SentencePieceProcessor(str(_on_disk(SIGLIP, TOKENIZER)))
        # Loaded as stored, the table of 256,000 embeddings stays memory-mapped, and only the rows in use are read.
        self.tower = TextTower(load_frozen(SiglipTextModel, SIGLIP, Hardware(torch.device("cpu"), torch.float32)))
        self.tower.move(hardware.device, hardware.dtype)
        hardware.pack(self.tower.siglip.encoder)

    @torch.no_grad()
    def __call__(self, phrase: str) -> Tensor:
        """-> its unit embedding (768,). One phrase a pass, so that rounding never depends on the others."""
        tokens = self.tokenizer.encode(phrase, add_eos=True)
        if len(tokens) > TEXT_TOKENS:
            raise InputError(f"“{phrase[:40]}…” is too long. Use a short phrase, and put commas between things.")
        return self.tower(torch.tensor([tokens + [self.tokenizer.pad_id()] * (TEXT_TOKENS - len(tokens))]))[0]
