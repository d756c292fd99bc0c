"""One search: the first answer, then a closer look wherever that answer gives reason for one.

Up to the naming of objects no step mixes queries, so each finds what it would find alone. They share only the work:
a tile or a crop is encoded once.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bind.data.pictures import to_unit
from bind.inference import naming, tiles, zoom
from bind.inference.answer import Answer, Finding
from bind.inference.edges import LARGE, tighten
from bind.inference.encoding import crop_of
from bind.inference.model import Model
from bind.inference.scene import Scene
from bind.inference.tiles import Window
from bind.inference.track import Track
from bind.model.boxes import area, nms
from bind.model.prompts import Prompts

TIGHTENED = -3.0  # the logit from which a box's edges are worth the time
DOUBT, DOUBTFUL_CROPS = 1.0, 2  # a logit so near the threshold's is doubtful; crops a query
LEAD_SAY = 0.2  # what a hundredth of a crop's lead adds to its box's logit
LIKENESS_SAY, USUAL_LIKENESS = 4, 0.72  # the same for its cosine with an example's crop, above the usual one
SMALLEST_CROP = 28  # pixels a side; less shows SigLIP nothing
CONTESTED_CROPS = 16  # a search
UNIT = 64  # queries searched, or boxes tightened, between two answers


class Search:
    """Iterate for its answers. The steps are generators that yield after each small unit of work."""

    def __init__(self, model: Model, scene: Scene, tracks: Sequence[Track], closer: bool | None, shared: bool) -> None:
        self.model, self.scene, self.tracks, self.closer, self.shared = model, scene, tracks, closer, shared

    def __iter__(self) -> Iterator[Answer]:
        for _ in self._search(0, dict.fromkeys(self.tracks, self.scene.windows)):
            pass
        for track in self.tracks:
            track.boxes = zoom.first_boxes(track.looks)
        if self.closer is False:
            yield self._answer(1)
            return
        yield (latest := self._answer(0.1))
        for level, candidates in enumerate(tiles.zoom_levels(self.scene.size), 1):
            chosen = {track: windows for track in self.tracks if (windows := self._tiles(track, level, candidates))}
            if not chosen:
                break
            yield from (latest for _ in self._search(level, chosen))
            for track in chosen:
                track.boxes = zoom.fuse(track.boxes, track.looks)
            yield (latest := self._answer(1 - 0.6**level))
        for step in (self._tighten, self._judge_doubtful):
            yield from (latest for track in self.tracks if len(track.boxes.logit) for _ in step(track))
        findings = self._findings()
        groups = [] if self.shared else self._groups(findings)
        crops = self._contested(findings, groups)
        yield from (latest for _ in self.model.encoder.crops(self.scene, list(crops.values())))
        cosines = {group[0]: self._cosines(group, crops[group[0]]) for group in groups if group[0] in crops}
        objects = naming.name_objects(findings, self._phrases(), groups, self.model.settings.threshold, cosines)
        yield Answer(findings, objects, True, 1, tuple(crops.values()))

    def _tiles(self, track: Track, level: int, candidates: Sequence[Window]) -> Sequence[Window]:
        last = track.looks[-1]
        if last.level != level - 1:
            return []
        everywhere = self.closer and (level == 1 or (level == 2 and min(self.scene.size) >= zoom.DETAILED))
        if everywhere or (len(track.examples) and zoom.too_small(last, track.pointed_at())):
            return candidates
        return zoom.next_tiles(last, track.boxes, candidates) if len(track.boxes.logit) else []

    def _search(self, level: int, chosen: dict[Track, Sequence[Window]]) -> Iterator[None]:
        model, scene = self.model, self.scene
        windows = sorted({window for wanted in chosen.values() for window in wanted}, key=tiles.reading_order)
        yield from model.encoder.windows([(scene, window) for window in windows])
        prompts = {track: track.prompt(model, scene, wanted) for track, wanted in chosen.items()}
        for window, rescored in itertools.product(windows, (False, True)):
            asking = [track for track, wanted in chosen.items() if window in wanted and track.rescored == rescored]
            for start in range(0, len(asking), UNIT):
                some = asking[start : start + UNIT]
                joined = Prompts.join([prompts[track] for track in some])
                traces = model.search(
                    scene.embeddings[window], joined, [track.broad for track in some], rescored=rescored
                )
                for track, trace in zip(some, traces, strict=True):
                    track.add(model, scene, level, window, trace)
                yield

    def _tighten(self, track: Track) -> Iterator[None]:
        if not self.model.edges or track.rescored:  # it would undo what a head has learned of their size
            return
        xyxy = track.boxes.xyxy.clone()
        rows = ((track.boxes.logit > TIGHTENED) & (area(xyxy) < LARGE**2)).nonzero()[:, 0]
        for some in rows.split(UNIT) if len(rows) else ():
            xyxy[some] = tighten(self.model.edges, self.model.encoder.hardware, self.scene.picture, xyxy[some])
            yield
        track.boxes = track.boxes._replace(xyxy=xyxy).rows(nms(xyxy, zoom.SAME + 0.05))

    def _judge_doubtful(self, track: Track) -> Iterator[None]:
        """The best few boxes near the threshold gain or lose by how well their crops fit the word, or the examples."""
        model, boxes = self.model, track.boxes
        if (track.text is None and track.example_crop is None) or not model.encoder.reads_crops:
            return
        near = (boxes.logit - torch.tensor(model.settings.threshold).logit()).abs() < DOUBT
        rows = (near & self._legible(boxes.xyxy)).nonzero()[:DOUBTFUL_CROPS, 0]
        track.crops = tuple(crop_of(xyxy) for xyxy in boxes.xyxy[rows].tolist())
        if not track.crops:
            return
        yield from model.encoder.crops(self.scene, track.crops)
        crops = model.encoder.crop_embeddings(self.scene, track.crops)
        if track.text is not None:
            change = LEAD_SAY * model.lead(crops, track.text)
        else:
            assert track.example_crop is not None
            change = LIKENESS_SAY * (crops @ track.example_crop - USUAL_LIKENESS)
        track.boxes = boxes._replace(logit=boxes.logit.index_add(0, rows, change.clamp(-1.6, 1))).ranked()

    def _legible(self, xyxy: Tensor) -> Tensor:
        return area(xyxy) * self.scene.size[0] * self.scene.size[1] >= SMALLEST_CROP**2

    def _contested(
        self, findings: Sequence[Finding], groups: Sequence[Sequence[naming.Claim]]
    ) -> dict[naming.Claim, Window]:
        """By its best claim, the crop of each object that several words claim, best first."""
        crops: dict[naming.Claim, Window] = {}
        for group in groups if self.model.encoder.reads_crops else []:
            readable = all(self.tracks[claim.query].text is not None for claim in group)
            if readable and naming.is_contested(group, self.model.settings.threshold) and len(crops) < CONTESTED_CROPS:
                xyxy = torch.from_numpy(to_unit(findings[group[0].query].xyxy[group[0].row], self.scene.size))
                if self._legible(xyxy):
                    crops[group[0]] = crop_of(xyxy.tolist())
        return crops

    def _cosines(self, group: Sequence[naming.Claim], crop: Window) -> NDArray[np.float32]:
        texts = [text.cpu() for claim in group if (text := self.tracks[claim.query].text) is not None]
        return (torch.stack(texts) @ self.scene.crops[crop]).numpy()

    def _phrases(self) -> list[str]:
        return [track.phrase for track in self.tracks]

    def _findings(self) -> tuple[Finding, ...]:
        return tuple(track.finding(self.model, self.scene) for track in self.tracks)

    def _groups(self, findings: Sequence[Finding]) -> list[list[naming.Claim]]:
        queries = [None if track.word is None else track.word.query[0].cpu().numpy() for track in self.tracks]
        return naming.group_claims(findings, queries)

    def _answer(self, progress: float) -> Answer:
        findings = self._findings()
        groups = [] if self.shared else self._groups(findings)
        objects = naming.name_objects(findings, self._phrases(), groups, self.model.settings.threshold, {})
        return Answer(findings, objects, progress == 1, progress)
