"""DETR ResNet-50, the second teacher. It knows only COCO's classes, and boxes them better than OWL-ViT does.

It has no way to say "something else", and calls a wolf a dog, so it speaks only of words that OWL-ViT found in a photo.
"""

import dataclasses
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessorPil

from bind.data.pictures import Picture
from bind.model.boxes import cxcywh_to_xyxy, inside, iou
from bind.towers.description import Published
from bind.towers.download import WEIGHTS, on_disk
from bind.towers.hardware import Hardware
from bind.training.data.labels import Labels

MODEL = Published(hub_id="facebook/detr-resnet-50", revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")
NEVER_LABELLED = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}  # ids to which COCO gave a name and no box
DOUBTFUL, FOUND, WEIGHT = 0.5, 0.9, 0.9  # two of its scores, and the weight of a box that it found


class Boxes(NamedTuple):
    xyxy: Tensor  # (100, 4)
    score: Tensor  # (100,)
    category: Tensor  # (100,) COCO's id


def classes() -> dict[int, str]:
    """By COCO's id."""
    names = DetrConfig.from_json_file(on_disk(MODEL, "config.json")).id2label or {}
    return {int(number): name for number, name in names.items() if int(number) not in NEVER_LABELLED}


class Detr:
    def __init__(self, hardware: Hardware, side: int = 800) -> None:
        """`side` is the picture's shorter one, as DETR is shown it."""
        on_disk(MODEL, WEIGHTS)
        self.hardware = hardware
        self.model = DetrForObjectDetection.from_pretrained(MODEL.hub_id, revision=MODEL.revision, use_safetensors=True)
        self.model.to(hardware.device, memory_format=torch.channels_last).eval()
        self.processor = DetrImageProcessorPil(size={"shortest_edge": side, "longest_edge": side * 5 // 3})

    @torch.no_grad()
    def look(self, picture: Picture) -> Boxes:
        pixels = self.processor(picture.image, return_tensors="pt").pixel_values.to(self.hardware.device)
        with self.hardware.autocast():
            decoded = (
                self.model.model(pixels.contiguous(memory_format=torch.channels_last)).last_hidden_state[0].float()
            )
        score, category = self.model.class_labels_classifier(decoded).softmax(-1)[:, :-1].max(-1)
        xyxy = cxcywh_to_xyxy(self.model.bbox_predictor(decoded).sigmoid()).clamp(0, 1)
        return Boxes(xyxy.cpu(), score.cpu(), category.cpu())


def redrawn(labels: Labels, found: Boxes, words: dict[int, int]) -> Labels:
    """`words` are the pseudo-labelled ones, by COCO's id. Where DETR finds one too, its boxes replace OWL-ViT's."""
    xyxy, word, weight = labels.xyxy, labels.word, labels.weight
    for category, index in words.items():
        rows = (found.category == category) & (found.score > DOUBTFUL)
        boxes, sure = found.xyxy[rows], found.score[rows] > FOUND
        if not sure.any():
            continue
        same = (iou(xyxy[:, None], boxes) > 0.3) | (inside(xyxy[:, None], boxes) > 0.8)
        kept = (word != index) | ~same.any(1)
        weight = weight * (word != index)  # what only OWL-ViT saw is neither right nor wrong
        xyxy, weight = torch.cat([xyxy[kept], boxes]), torch.cat([weight[kept], WEIGHT * sure])
        word = torch.cat([word[kept], word.new_full((len(boxes),), index)])
    return dataclasses.replace(labels, xyxy=xyxy, word=word, weight=weight)
