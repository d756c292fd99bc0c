"""The public entry point: load a checkpoint, encode a picture once, and search it."""

import copy
import dataclasses
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import supervision as sv
import torch

from bind.checkpoint.tuning import Tuning
from bind.checkpoint.weights import Checkpoint
from bind.data.pictures import TILED_SIDE, WORKING_SIDE, Picture, PictureSource, load_picture
from bind.errors import InputError
from bind.inference import tiles
from bind.inference.prompts import Phrases, prompt_for, spared
from bind.inference.queries import Example, Queries, gather
from bind.inference.scene import THUMBNAIL, Finding, Scene, to_detections
from bind.inference.suggestions import suggest
from bind.model.alignment import Cutout
from bind.model.boxes import patch_at
from bind.model.features import Features
from bind.model.network import ImageEmbedding
from bind.model.prompts import Prompts
from bind.model.search import search
from bind.towers.description import Grids
from bind.towers.encoders import ImageEncoder, PictureEncoder, TextEncoder, loader
from bind.towers.hardware import Hardware

FAST = Grids(28, 16)


def at_fast_grids(checkpoint: Checkpoint) -> Checkpoint:
    towers = checkpoint.config.towers.at(Grids(*map(min, FAST, checkpoint.config.grids)))
    return dataclasses.replace(checkpoint, config=checkpoint.config.model_copy(update={"towers": towers}))


class Detector:
    """Holds no state that a call changes, so threads and visitors can share one."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, encoder: ImageEncoder | None = None) -> None:
        """`encoder` runs the checkpoint's image towers, if not here on this hardware."""
        self.checkpoint, self.hardware, self.fingerprint = checkpoint, hardware, checkpoint.fingerprint()
        self.config, self.vocabulary = checkpoint.config, checkpoint.vocabulary
        self.network = checkpoint.network.to(hardware.device).eval().requires_grad_(False)
        load = loader(hardware, checkpoint.parts.get("int8", {}))
        self.encoder = encoder or PictureEncoder(self.config.towers, load)
        self.phrases = Phrases(
            checkpoint.vocabulary, hardware, lambda: TextEncoder(checkpoint.config.towers.text, load)
        )
        self.known = self.network.alignment.words(checkpoint.vocabulary.embeddings.to(hardware.device))
        self.tuning: Tuning | None = None

    @classmethod
    def from_pretrained(
        cls,
        source: str | os.PathLike[str] | None = None,
        *,
        revision: str | None = None,
        device: str | None = None,
        dtype: torch.dtype | None = None,
        fast: bool = False,
    ) -> "Detector":
        """The shipped checkpoint, a folder or a Hub id. The device and number format are chosen unless given.

        `fast` shows the towers a smaller picture, which costs small things.
        """
        checkpoint = Checkpoint.load(source, revision)
        return cls(at_fast_grids(checkpoint) if fast else checkpoint, Hardware.choose(device, dtype))

    def with_tuning(self, tuning: str | os.PathLike[str] | Tuning | None, *, name: str | None = None) -> "Detector":
        """A detector that shares these weights and knows this tuning's words, in place of any other's.

        `name` is what an error calls the file.
        """
        if isinstance(tuning, str | os.PathLike):
            name = name or Path(tuning).name
            tuning = Tuning.load(tuning, name)
        lineage = self.fingerprint, *self.config.ancestors
        if tuning and (
            tuning.checkpoint not in lineage or tuning.widths != (self.known.query.shape[1], self.known.weight.shape[1])
        ):
            raise InputError(
                f"{name or 'The tuning'} belongs to another checkpoint ({tuning.checkpoint[:16]}; this one is "
                f"{self.fingerprint}). Use that checkpoint, or teach the words again."
            )
        tuned = copy.copy(self)
        tuned.tuning = tuning
        return tuned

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
        return self._encode([picture], closer, progress)[0]

    def encode_many(self, photos: Iterable[PictureSource], *, closer: bool = False) -> Iterator[Scene]:
        """The same for each photo in turn, in batches where that is faster."""
        pictures = (load_picture(photo, keep=TILED_SIDE if closer else WORKING_SIDE) for photo in photos)
        while batch := list(itertools.islice(pictures, self.hardware.batch)):
            yield from self._encode(batch, closer)

    def _encode(
        self, pictures: list[Picture], closer: bool, progress: Callable[[int, int], None] | None = None
    ) -> list[Scene]:
        windows = [tuple(tiles.windows(picture.size, closer)) for picture in pictures]
        parts = (picture.part(window) for picture, own in zip(pictures, windows, strict=True) for window in own)
        embeddings: list[ImageEmbedding] = []
        while batch := list(itertools.islice(parts, self.hardware.batch)):
            patches, memory = self.embed(self.encoder(batch, self.config.grids))
            embeddings += map(ImageEmbedding, patches.split(1), memory.split(1))
            if progress:
                progress(len(embeddings), sum(map(len, windows)))
        left = iter(embeddings)
        return [
            Scene(picture.size, picture.square(THUMBNAIL), self.fingerprint, own, tuple(next(left) for _ in own))
            for picture, own in zip(pictures, windows, strict=True)
        ]

    def embed(self, features: Features) -> ImageEmbedding:
        with self.hardware.autocast():
            return self.network.embed(features)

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
        texts = [self._prompt(query.name) if query.typed else None for query in asked]  # fails before the long work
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
        searches = [
            search(self.network, embedding, prompts, self.known, self.config.search) for embedding in scene.embeddings
        ]
        for query, same_picture, examples, *traces in zip(asked, here, wanted, *searches, strict=True):
            offset = self.config.search.example_offsets[same_picture] / (1 + query.typed) if examples else 0
            rejected = cutouts(query.rejected)
            for window, trace in enumerate(traces):
                confidence = (trace.confidence.logit() + offset).sigmoid() if offset else trace.confidence
                if rejected:
                    regions = scene.pooled(window, trace.steps[-1])
                    confidence = confidence * spared(self.network.alignment, regions, examples, rejected)
                traces[window] = dataclasses.replace(trace, confidence=confidence)
            yield Finding.collect(query.name, scene, traces)

    def suggest(self, photo: PictureSource | Scene, most: int = 12) -> list[str]:
        """Names for the things in the photo, from the tuning and then the checkpoint's vocabulary, surest first."""
        scene = self._scene(photo)
        taught = self.detect(scene, self.tuning.words).data["class_name"] if self.tuning and self.tuning.words else []
        known = suggest(scene, self.vocabulary.words, self.known, self.explain, self.threshold)
        return list(dict.fromkeys([*map(str, taught), *known]))[:most]

    def words_at(self, scene: Scene, x: float, y: float, window: int = 0, most: int = 5) -> list[tuple[str, float]]:
        """The vocabulary's best words, with their similarity, for the patch at a point of a window's unit square."""
        patches, memory = scene.embeddings[window]
        patch = patches[0, patch_at(patches.new_tensor([[x, y]]), memory.shape[-1])]
        best = self.known.similarity(patch)[:, 0].sigmoid().topk(min(most, len(self.vocabulary.words)))
        return [(self.vocabulary.words[i], value) for value, i in zip(*(part.tolist() for part in best), strict=True)]

    def _prompt(self, phrase: str) -> Prompts:
        if self.tuning and (taught := self.tuning.prompt(phrase)):
            return Prompts(*(part.to(self.hardware.device) for part in taught))
        return self.network.alignment.words(self.phrases(phrase)[None])

    def _scene(self, photo: PictureSource | Scene, closer: bool = False) -> Scene:
        if not isinstance(photo, Scene):
            return self.encode(photo, closer=closer)
        if photo.weights != self.fingerprint:
            raise InputError("This scene was encoded with another checkpoint. Encode the photo again.")
        if closer and len(photo.windows) < len(tiles.windows(photo.size, closer)):
            raise InputError("This scene has no tiles. For a closer look, use encode(photo, closer=True).")
        return photo
