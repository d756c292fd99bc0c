"""The frozen encoders: DINOv2 for where things are, SigLIP 2 for what they are and for text."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import Dinov2Model, SiglipTextModel, SiglipVisionModel

TAPS = (2, 5, 8, 11)  # the DINOv2 layers whose outputs are concatenated
LOOK, MEANING = 384, 768  # the widths of DINOv2 and of SigLIP 2
DINO_PATCH, SIGLIP_PATCH = 14, 16  # pixels
TEXT_TOKENS = 64  # SigLIP 2 pads every phrase to this length and reads the last position


class Features(NamedTuple):
    """What the image towers see in a batch of pictures."""

    dino: Tensor  # (B, h, w, 4 * 384)
    siglip: Tensor  # (B, g, g, 768), unit length, in the text's space


class ImageTowers(nn.Module):
    def __init__(self, dino: Dinov2Model, siglip: SiglipVisionModel) -> None:
        super().__init__()
        self.dino, self.siglip = dino, siglip

    def forward(self, for_dino: Tensor, for_siglip: Tensor) -> Features:
        """The same pictures at two sizes, uint8 (B, side, side, 3), each side a multiple of its tower's patch."""
        return Features(self._where(for_dino), self._what(for_siglip))

    def _where(self, pixels: Tensor) -> Tensor:
        mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=pixels.device)
        x = self.dino.embeddings(((pixels / 255 - mean) / std).permute(0, 3, 1, 2).to(self.dino.dtype))
        taps = []
        for index, layer in enumerate(self.dino.encoder.layer):
            x = layer(x)
            if index in TAPS:
                taps.append(self.dino.layernorm(x[:, 1:]))
        return torch.cat(taps, -1).unflatten(1, (pixels.shape[1] // DINO_PATCH, -1))

    def _what(self, pixels: Tensor) -> Tensor:
        x = self.siglip.embeddings((pixels / 127.5 - 1).permute(0, 3, 1, 2).to(self.siglip.dtype), True)
        x = self.siglip.post_layernorm(self.siglip.encoder(x).last_hidden_state)
        # Each token goes through the pooling head alone, so its attention reduces to the value projection.
        head = self.siglip.head
        x = F.linear(x, head.attention.in_proj_weight.chunk(3)[2], head.attention.in_proj_bias.chunk(3)[2])
        x = head.attention.out_proj(x)
        x = F.normalize((x + head.mlp(head.layernorm(x))).float(), dim=-1)
        return x.unflatten(1, (pixels.shape[1] // SIGLIP_PATCH, -1))


class TextTower(nn.Module):
    def __init__(self, siglip: SiglipTextModel) -> None:
        super().__init__()
        self.siglip = siglip

    def move(self, device: torch.device, dtype: torch.dtype) -> None:
        """Moves all but the embedding table."""
        for part in (self.siglip.encoder, self.siglip.final_layer_norm, self.siglip.head):
            part.to(device, dtype)

    def forward(self, tokens: Tensor) -> Tensor:
        """Token ids (B, 64) -> unit embeddings (B, 768)."""
        x = self.siglip.encoder(self.siglip.embeddings(tokens).to(self.siglip.head.weight)).last_hidden_state
        return F.normalize(self.siglip.head(self.siglip.final_layer_norm(x[:, -1])).float(), dim=-1)
