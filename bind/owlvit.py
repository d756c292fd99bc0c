"""OWL-ViT B/32, which labels training photos over a wide vocabulary and is the peer in the benchmarks."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from transformers import AutoTokenizer, OwlViTForObjectDetection
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from bind.encoders import load_frozen
from bind.model.hardware import Hardware
from bind.pictures import Picture

NAME = "google/owlvit-base-patch32"
SIDE, TOKENS = 768, 16


class Sighting(NamedTuple):
    """All that OWL-ViT makes of a photo, before any word."""

    boxes: Tensor  # (576, 4) cxcywh
    embeddings: Tensor  # (576, 512), already scaled
    bias: Tensor  # (576,)

    def logits(self, words: Tensor) -> Tensor:
        """(V, 512) -> (576, V)."""
        return (self.embeddings.float() @ words.T).float() + self.bias[:, None]


class OwlViT:
    """Its image transformer runs in the hardware's number format, and its heads in float32."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.model = load_frozen(OwlViTForObjectDetection, NAME, Hardware(hardware.device, torch.float32))
        self.tokenizer = AutoTokenizer.from_pretrained(NAME)
        self.model.set_attn_implementation({"vision_config": hardware.attention})
        hardware.pack(self.model.owlvit.vision_model.encoder.to(hardware.dtype))

    @torch.no_grad()
    def embed(self, phrase: str) -> Tensor:
        tokens = self.tokenizer(phrase, truncation=True, max_length=TOKENS, return_tensors="pt")
        clip = self.model.owlvit
        pooled = clip.text_model(**tokens.to(self.hardware.device)).pooler_output
        return F.normalize(clip.text_projection(pooled), dim=-1)[0]

    @torch.no_grad()
    def look(self, picture: Picture) -> Sighting:
        pixels = torch.from_numpy(np.array(picture.image.resize((SIDE, SIDE), Image.Resampling.BICUBIC))) / 255
        pixels = (pixels - torch.tensor(OPENAI_CLIP_MEAN)) / torch.tensor(OPENAI_CLIP_STD)
        vision, head = self.model.owlvit.vision_model, self.model.class_head
        x = vision.pre_layernorm(vision.embeddings(pixels.permute(2, 0, 1)[None].to(self.hardware.device)))
        x = vision.post_layernorm(vision.encoder(x.to(self.hardware.dtype)).last_hidden_state.float())[0]
        x = self.model.layer_norm(x[1:] * x[:1])
        scale = F.elu(head.logit_scale(x)) + 1
        boxes = (self.model.box_head(x) + self.model.box_bias.to(x.device)).sigmoid().reshape(-1, 4)
        embeddings = F.normalize(head.dense0(x), dim=-1) * scale
        return Sighting(boxes.cpu(), embeddings.half().cpu(), (head.logit_shift(x) * scale)[:, 0].cpu())
