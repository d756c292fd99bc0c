"""OWL-ViT B/32, which labels training photos over a wide vocabulary and is the peer in the benchmarks."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from transformers import AutoTokenizer, OwlViTForObjectDetection
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from bind.data.pictures import Picture
from bind.towers.description import Tower
from bind.towers.download import WEIGHTS, on_disk, reader
from bind.towers.hardware import Hardware
from bind.towers.transformer import Layer, Parts

MODEL = Tower(hub_id="google/owlvit-base-patch32", revision="cbc355fb364588351c5d51c7f74465e8e7ec6f72", width=768)
SIDE, TOKENS = 768, 16


class Prediction(NamedTuple):
    """All that OWL-ViT makes of a photo, before any word."""

    boxes: Tensor  # (576, 4) cxcywh
    embeddings: Tensor  # (576, 512), already scaled
    bias: Tensor  # (576,)

    def logits(self, words: Tensor) -> Tensor:
        """(V, 512) -> (576, V)."""
        return (self.embeddings.float() @ words.T).float() + self.bias[:, None]


def _quick_gelu(x: Tensor) -> Tensor:
    return F.silu(1.702 * x, inplace=True).div_(1.702)


class OwlViT:
    """Its image transformer runs in half precision where that is fast, and the rest in float32."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        on_disk(MODEL, WEIGHTS)
        self.model = (
            OwlViTForObjectDetection.from_pretrained(MODEL.hub_id, revision=MODEL.revision, use_safetensors=True)
            .to(hardware.device)
            .eval()
        )
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL.hub_id, revision=MODEL.revision)
        del self.model.owlvit.vision_model.encoder
        parts = Parts(reader(MODEL), hardware, {}, 1e-5)  # its layers are SigLIP's but for the activation
        layers = (
            Layer.of_siglip(parts, f"owlvit.vision_model.encoder.layers.{index}") for index in range(MODEL.layers)
        )
        self.layers = [
            layer._replace(feed_forward=layer.feed_forward._replace(activation=_quick_gelu)) for layer in layers
        ]

    @torch.no_grad()
    def embed(self, phrase: str) -> Tensor:
        tokens = self.tokenizer(phrase, truncation=True, max_length=TOKENS, return_tensors="pt")
        clip = self.model.owlvit
        pooled = clip.text_model(**tokens.to(self.hardware.device)).pooler_output
        return F.normalize(clip.text_projection(pooled), dim=-1)[0]

    @torch.no_grad()
    def look(self, picture: Picture) -> Prediction:
        pixels = torch.from_numpy(np.array(picture.image.resize((SIDE, SIDE), Image.Resampling.BICUBIC))) / 255
        pixels = (pixels - torch.tensor(OPENAI_CLIP_MEAN)) / torch.tensor(OPENAI_CLIP_STD)
        vision, head = self.model.owlvit.vision_model, self.model.class_head
        x = vision.pre_layernorm(vision.embeddings(pixels.permute(2, 0, 1)[None].to(self.hardware.device)))
        for layer in self.layers:
            x = layer(x.to(self.hardware.dtype))
        x = vision.post_layernorm(x.float())[0]
        x = self.model.layer_norm(x[1:] * x[:1])
        scale = F.elu(head.logit_scale(x)) + 1
        boxes = (self.model.box_head(x) + self.model.box_bias.to(x.device)).sigmoid().reshape(-1, 4)
        embeddings = F.normalize(head.dense0(x), dim=-1) * scale
        return Prediction(boxes.cpu(), embeddings.half().cpu(), (head.logit_shift(x) * scale)[:, 0].cpu())
