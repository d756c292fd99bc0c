"""The public entry point: load a checkpoint, encode a picture once, and search it."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence

import supervision as sv
import torch

from bind import tiles
from bind.checkpoint import Checkpoint
from bind.encoders import PictureEncoder
from bind.errors import InputError
from bind.model.alignment import Cutout, Prompts
from bind.model.boxes import patch_at
from bind.model.hardware import Hardware
from bind.model.network import View
from bind.model.search import search
from bind.model.towers import Features
from bind.pictures import WORKING_SIDE, PictureSource, load_picture
from bind.prompts import Phrases, prompt_for, spared
from bind.queries import Example, Queries, gather
from bind.scene import THUMBNAIL, Finding, Scene, to_detections
from bind.suggestions import suggest

TILED_SIDE = 2 * WORKING_SIDE  # detail kept for a closer look


class Detector:
    """Holds no state that a call changes, so threads and visitors can share one."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self.config, self.vocabulary, self.hardware = checkpoint.config, checkpoint.vocabulary, hardware
        self.fingerprint = checkpoint.fingerprint()
        self.network = checkpoint.network.to(hardware.device).eval().requires_grad_(False)
        self.pictures, self.phrases = PictureEncoder(hardware), Phrases(checkpoint.vocabulary, hardware)
        self.known = self.network.alignment.words(checkpoint.vocabulary.embeddings.to(hardware.device))

    @classmethod
    def from_pretrained(
        cls,
        source: str | os.PathLike[str] | None = None,
        *,
        revision: str | None = None,
        device: str | None = None,
        dtype: torch.dtype | None = None,
    ) -> "Detector":
        """The shipped checkpoint, a folder or a Hub id. The device and number format are chosen unless given."""
        return cls(Checkpoint.load(source, revision), Hardware.choose(device, dtype))

    @property
    def threshold(self) -> float:
        """The default confidence."""
        return self.config.search.threshold

    def encode(
        self,
        photo: PictureSource,
        *,
        closer: bool = False,
        name: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Scene:
        """Runs the towers. `closer` adds tiles, for small things; a very long picture gets them anyway.

        `name` is what an error calls the photo. `progress` is told how many passes are done, and of how many.
        """
        picture = load_picture(photo, name=name, keep=TILED_SIDE if closer else WORKING_SIDE)
        windows, views = tiles.windows(picture.size, closer), []
        for window in windows:
            views.append(self.see(self.pictures([picture.part(window)], self.config.grids)))
            if progress:
                progress(len(views), len(windows))
        return Scene(picture.size, picture.square(THUMBNAIL), self.fingerprint, tuple(windows), tuple(views))

    def see(self, features: Features) -> View:
        with self.hardware.autocast():
            return self.network.see(features)

    def detect(
        self, photo: PictureSource | Scene, queries: Queries, threshold: float | None = None, *, closer: bool = False
    ) -> sv.Detections:
        """Boxes in the upright photo's pixels, best first, with each query's name in `data["class_name"]`."""
        threshold = self.threshold if threshold is None else threshold
        if not 0 <= threshold <= 1:
            raise InputError(f"The confidence must be between 0 and 1, and {threshold:g} is not.")
        return to_detections(self.explain(photo, queries, closer=closer), threshold)

    def explain(self, photo: PictureSource | Scene, queries: Queries, *, closer: bool = False) -> Iterator[Finding]:
        """For each query, every box at any confidence, with its maps, anchors and decoder steps."""
        asked = gather(queries)
        texts = [self.phrases(query.name) if query.typed else None for query in asked]  # fails before the long work
        scene = self._scene(photo, closer)
        sources = {id(photo): scene}  # so that a picture given several times is encoded once
        for example in (example for query in asked for example in (*query.examples, *query.rejected)):
            if id(example.picture) not in sources:
                sources[id(example.picture)] = self._scene(example.picture)

        def cutouts(examples: Sequence[Example]) -> list[Cutout]:
            return [sources[id(e.picture)].cut(e.box, e.name, self.network.alignment) for e in examples]

        here = [any(sources[id(e.picture)].shows_same(scene) for e in query.examples) for query in asked]
        wanted = [cutouts(query.examples) for query in asked]
        prompts = Prompts.join(
            [prompt_for(self.network.alignment, *own) for own in zip(texts, wanted, here, strict=True)]
        )
        searches = [search(self.network, view, prompts, self.known, self.config.search) for view in scene.views]
        for query, same_picture, examples, *traces in zip(asked, here, wanted, *searches, strict=True):
            offset = self.config.search.example_offsets[same_picture] / (1 + query.typed) if examples else 0
            rejected = cutouts(query.rejected)
            for window, trace in enumerate(traces):
                confidence = (trace.confidence.logit() + offset).sigmoid()
                if rejected:
                    regions = scene.pooled(window, trace.steps[-1])
                    confidence = confidence * spared(self.network.alignment, regions, examples, rejected)
                traces[window] = dataclasses.replace(trace, confidence=confidence)
            yield Finding.collect(query.name, scene, traces)

    def suggest(self, photo: PictureSource | Scene, most: int = 12) -> list[str]:
        """Names for the things in the photo, from the checkpoint's vocabulary, surest first."""
        scene = self._scene(photo)
        return suggest(scene, self.vocabulary.words, self.known, self.explain, self.threshold)[:most]

    def words_at(self, scene: Scene, x: float, y: float, window: int = 0, most: int = 5) -> list[tuple[str, float]]:
        """The vocabulary's best words, with their similarity, for the patch at a point of a window's unit square."""
        patches, memory = scene.views[window]
        patch = patches[0, patch_at(patches.new_tensor([[x, y]]), memory.shape[-1])]
        best = self.known.similarity(patch)[:, 0].sigmoid().topk(min(most, len(self.vocabulary.words)))
        return [(self.vocabulary.words[i], value) for value, i in zip(*(part.tolist() for part in best), strict=True)]

    def _scene(self, photo: PictureSource | Scene, closer: bool = False) -> Scene:
        if not isinstance(photo, Scene):
            return self.encode(photo, closer=closer)
        if photo.weights != self.fingerprint:
            raise InputError("This scene was encoded with another checkpoint. Encode the photo again.")
        if closer and len(photo.windows) < len(tiles.windows(photo.size, closer)):
            raise InputError("This scene has no tiles. For a closer look, use encode(photo, closer=True).")
        return photo
