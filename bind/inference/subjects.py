"""What an example picture shows: its subject's box, and a word for it if the model has one."""

from dataclasses import dataclass

import torch
from torch import Tensor

from bind.inference import tiles, zoom
from bind.inference.encoding import crop_of
from bind.inference.model import Model
from bind.inference.scene import Scene
from bind.model.boxes import area, iou

GUESSES = 4  # known words tried, those that fit the picture best
FITS = 0.25  # the confidence with which a word must box the subject to be a name for it
SALIENT = 0.25  # a guessed subject's confidence times its side, as a share of the picture's
FRAME = torch.tensor(tiles.WHOLE, dtype=torch.float32)


@dataclass(frozen=True, eq=False)
class Subject:
    xyxy: Tensor  # (4,) in its picture's unit square
    text: (
        Tensor | None
    )  # (meaning,) the embedding of the example's name if that fits it, or else of a known word that fits
    crop: Tensor | None  # (meaning,) SigLIP's embedding of its crop


def subject_of(model: Model, scene: Scene, name: Tensor, xyxy: Tensor | None, *, guess: bool) -> Subject:
    """`name` is the embedding of the example's name. Without `guess`, no crop is embedded and no other word tried."""
    key = name.cpu().numpy().tobytes(), None if xyxy is None else tuple(xyxy.tolist()), guess
    if key not in scene.subjects:
        box = _locate(model, scene, name) if xyxy is None else xyxy
        scene.subjects[key] = _describe(model, scene, name.cpu(), box, guess and model.encoder.reads_crops)
    return scene.subjects[key]


def _boxes(model: Model, scene: Scene, words: Tensor) -> list[zoom.Boxes]:
    traces = model.search(scene.whole, model.prompts(words))
    return [zoom.Look(0, tiles.WHOLE, trace).boxes(0) for trace in traces]


def _guesses(model: Model, crop: Tensor) -> Tensor:
    """Of two words that fit alike, the everyday one comes first."""
    familiar = 0.01 * torch.linspace(1, 0, len(model.vocabulary)) ** 8
    return model.vocabulary[(model.vocabulary @ crop + familiar).topk(min(GUESSES, len(familiar))).indices]


def _locate(model: Model, scene: Scene, name: Tensor) -> Tensor:
    """The most prominent thing that the name finds, or else that the picture is of; failing both, all of it."""
    [boxes] = _boxes(model, scene, name[None])
    boxes, least = boxes.rows(boxes.logit.sigmoid() >= FITS), 0.0
    if not len(boxes.logit) and model.encoder.reads_crops:
        [picture] = model.encoder.crop_embeddings(scene, [tiles.WHOLE])
        boxes, least = zoom.Boxes.join(_boxes(model, scene, _guesses(model, picture))), SALIENT
    prominence = boxes.logit.sigmoid() * area(boxes.xyxy).sqrt()
    return boxes.xyxy[prominence.argmax()] if (prominence > least).any() else FRAME


def _describe(model: Model, scene: Scene, name: Tensor, xyxy: Tensor, guess: bool) -> Subject:
    crop = model.encoder.crop_embeddings(scene, [crop_of(xyxy.tolist())])[0] if guess else None
    words = name[None] if crop is None else torch.cat([name[None], _guesses(model, crop)])
    for index, boxes in enumerate(_boxes(model, scene, words)):
        if ((iou(boxes.xyxy, xyxy) > 0.4) & (boxes.logit.sigmoid() >= FITS)).any():
            return Subject(xyxy, words[index], crop)
    return Subject(xyxy, None, crop)
