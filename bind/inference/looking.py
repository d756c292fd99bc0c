"""One search: the first answer, then a closer look wherever that answer gives reason for one."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from bind.data.pictures import to_pixels, to_unit
from bind.inference import naming, tiles, zoom
from bind.inference.answer import Answer, Finding
from bind.inference.edges import tighten
from bind.inference.encoding import SceneEncoder, crop_of
from bind.inference.examples import prompt_for, spared
from bind.inference.scene import Scene
from bind.inference.taught import TaughtWord
from bind.inference.tiles import Window
from bind.model.edges import EdgeNetwork
from bind.model.prompts import Prompts
from bind.model.search import SearchSettings, search

CONTEST_CROPS = 12  # a search


@dataclass(frozen=True, eq=False)
class Model:
    """All of a detector that a search uses."""

    encoder: SceneEncoder
    settings: SearchSettings
    rivals: Prompts
    edges: EdgeNetwork | None


@dataclass(eq=False)
class Track:
    """One query on its way through a search."""

    name: str
    text: Tensor | None
    word: Prompts | None
    taught: TaughtWord | None
    examples: Sequence[tuple[Scene, Tensor]]
    rejected: Sequence[tuple[Scene, Tensor]]
    looks: list[zoom.Look] = field(default_factory=list)
    boxes: zoom.Boxes = zoom.NO_BOXES


def look(model: Model, scene: Scene, tracks: Sequence[Track], closer: bool | None) -> Iterator[Answer]:
    alignment, threshold = model.encoder.network.alignment, model.settings.threshold

    def search_in(level: int, window: Window, asking: Sequence[Track]) -> None:
        cuts = [[s.cut(box, s.windows, alignment) for s, box in t.examples] for t in asking]
        here = [any(s.shows_same(scene) for s, _ in t.examples) for t in asking]
        prompts = Prompts.join(
            [prompt_for(alignment, t.word, c, h) for t, c, h in zip(asking, cuts, here, strict=True)]
        )
        traces = search(model.encoder.network, scene.embeddings[window], prompts, model.rivals, model.settings)
        for track, trace, cut, same in zip(asking, traces, cuts, here, strict=True):
            if track.taught:
                trace = track.taught.adjust(trace, scene.embeddings[window], window, model.settings)
            confidence = trace.confidence
            if cut:
                offset = model.settings.example_offsets[same] / (1 + (track.word is not None))
                confidence = (confidence.logit() + offset).sigmoid()
            if track.rejected:
                rejected = [s.cut(box, s.windows, alignment) for s, box in track.rejected]
                confidence = confidence * spared(alignment, scene.pooled(window, trace.steps[-1]), cut, rejected)
            track.looks.append(zoom.Look(level, window, dataclasses.replace(trace, confidence=confidence)))

    def findings() -> tuple[Finding, ...]:
        return tuple(
            Finding(
                t.name,
                to_pixels(t.boxes.xyxy.numpy(), scene.size),
                t.boxes.logit.sigmoid().numpy(),
                t.boxes.origin.numpy(),
                tuple(look.window for look in t.looks),
                tuple(look.trace for look in t.looks),
                subjects=tuple(tuple(to_pixels(box.numpy(), s.size).tolist()) for s, box in t.examples),
            )
            for t in tracks
        )

    def answer(progress: float) -> Answer:
        found = findings()
        return Answer(
            found, naming.name_objects(found, naming.group_claims(found), threshold, {}), progress == 1, progress
        )

    for window in scene.windows:
        search_in(0, window, tracks)
    for track in tracks:
        track.boxes = zoom.first_boxes(track.looks)
    yield (latest := answer(1 if closer is False else 0.1))
    if closer is False:
        return
    for level, candidates in enumerate(tiles.zoom_levels(scene.size)[:2], 1):
        zooming = [t for t in tracks if t.looks[-1].level == level - 1]
        chosen = {
            t: candidates if closer and level == 1 else zoom.next_tiles(t.looks, t.boxes, candidates) for t in zooming
        }
        for window in candidates:
            if asking := [track for track in zooming if window in chosen[track]]:
                yield from (latest for _ in model.encoder.windows([(scene, window)]))
                search_in(level, window, asking)
        for track in zooming:
            track.boxes = zoom.fuse(track.looks)
        yield (latest := answer(0.3 * level))
    for track in tracks:
        if model.edges and len(track.boxes.xyxy) and (not track.taught or track.taught.tighten):
            track.boxes = track.boxes._replace(xyxy=tighten(model.edges, scene.picture, track.boxes.xyxy))
    found = findings()
    groups = naming.group_claims(found)
    contested = [
        g for g in groups if naming.is_contested(g, threshold) and all(tracks[c.query].text is not None for c in g)
    ]
    contested = contested[:CONTEST_CROPS] if model.encoder.reads_crops else []
    crops = [crop_of(to_unit(found[g[0].query].xyxy[g[0].row], scene.size).tolist()) for g in contested]
    yield from (latest for _ in model.encoder.crops(scene, crops))
    cosines = {
        group[0]: (
            torch.stack([t for c in group if (t := tracks[c.query].text) is not None]).cpu() @ scene.crops[crop]
        ).numpy()
        for group, crop in zip(contested, crops, strict=True)
    }
    yield Answer(found, naming.name_objects(found, groups, threshold, cosines), True, 1, tuple(crops))
