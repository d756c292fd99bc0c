"""The public entry point: load a checkpoint, encode a picture once, and search it."""

import copy
import dataclasses
import functools
import itertools
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import supervision as sv
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bind.checkpoint.tuning import Tuning
from bind.checkpoint.weights import Checkpoint
from bind.data.pictures import TILED_SIDE, PictureSource, load_picture, to_unit
from bind.errors import InputError
from bind.files import content_key
from bind.inference import tiles
from bind.inference.answer import Answer, Finding
from bind.inference.edges import load_edges
from bind.inference.encoding import SceneEncoder, crop_of
from bind.inference.language.resolution import resolve
from bind.inference.looking import Search
from bind.inference.model import Model
from bind.inference.outlines.outliner import Outliner
from bind.inference.phrases import Phrases
from bind.inference.queries import Example, Queries, gather
from bind.inference.scene import Scene
from bind.inference.suggestions import suggest
from bind.inference.taught import TaughtWord
from bind.inference.track import Track
from bind.model.boxes import patch_at
from bind.towers.description import Grids
from bind.towers.encoders import ImageEncoder, PictureEncoder, TextEncoder
from bind.towers.hardware import Hardware

FAST = Grids(28, 14)
EXAMPLE_FILES = 16  # that stay encoded, since the same examples come with photo after photo


def at_fast_grids(checkpoint: Checkpoint) -> Checkpoint:
    towers = checkpoint.config.towers.at(checkpoint.config.grids.at_most(FAST))
    return dataclasses.replace(checkpoint, config=checkpoint.config.model_copy(update={"towers": towers}))


class Detector:
    """No call changes what another answers, so threads and visitors can share one."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, encoder: ImageEncoder | None = None) -> None:
        """`encoder` runs the checkpoint's image towers, if not here on this hardware."""
        self.checkpoint, self.hardware, self.fingerprint = checkpoint, hardware, checkpoint.fingerprint()
        self.config, self.vocabulary = checkpoint.config, checkpoint.vocabulary
        self.network = checkpoint.network.to(hardware.device).eval().requires_grad_(False)
        load = checkpoint.loader(hardware)
        self.encoder = encoder or PictureEncoder(self.config.towers, load)
        self.phrases = Phrases(
            checkpoint.vocabulary, hardware, lambda: TextEncoder(checkpoint.config.towers.text, load)
        )
        self.known = self.network.alignment.words(checkpoint.vocabulary.embeddings.to(hardware.device))
        edges = load_edges(checkpoint.parts["edges"], hardware) if "edges" in checkpoint.parts else None
        self.scenes = SceneEncoder(self.encoder, self.network, self.config.towers, hardware)
        self.model = Model(self.scenes, self.phrases, self.config.search, self.vocabulary.embeddings, self.known, edges)
        self.outliner = Outliner(hardware)
        self._example = functools.lru_cache(EXAMPLE_FILES)(lambda path, content: self.encode(path))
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
        widths = self.known.query.shape[1], self.known.weight.shape[1]
        for word in tuning.entries if tuning else ():
            if word.checkpoint not in lineage or word.widths != widths:
                raise InputError(
                    f"{name or 'The tuning'} belongs to another checkpoint ({word.checkpoint[:16]}; this one is "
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
        """Runs the towers for the first answer, and with `closer` for a closer look everywhere too.

        `name` is what an error calls the photo. `progress` is told how many passes are done, and of how many.
        """
        scene = self._read(photo, closer, name)
        windows = _windows_of(scene)
        for _ in self.scenes.windows(windows):
            if progress:
                progress(len(scene.embeddings), len(windows))
        return scene

    def encode_many(self, photos: Iterable[PictureSource], *, closer: bool = False) -> Iterator[Scene]:
        """The same for each photo in turn, in batches where that is faster."""
        scenes = (self._read(photo, closer) for photo in photos)
        while batch := list(itertools.islice(scenes, self.hardware.batch)):
            deque(self.scenes.windows([window for scene in batch for window in _windows_of(scene)]), 0)
            yield from batch

    def detect(
        self,
        photo: PictureSource | Scene,
        queries: Queries,
        threshold: float | None = None,
        *,
        closer: bool | None = None,
        shared: bool = False,
        masks: bool = False,
    ) -> sv.Detections:
        """A row for each object, best first, in the upright photo's pixels. Its name is in `data["class_name"]`, and
        the other asked names that fit it are in `data["also"]`.

        One string is read as a request, such as "how many dogs?". The strings of a list are taken as they stand.
        `closer`: None looks closer where that helps, True everywhere, and False gives the first answer.
        `shared`: a row for every query that fits, each as if asked alone. `masks`: with outlines in `.mask`.
        """
        threshold = self.threshold if threshold is None else threshold
        if not 0 <= threshold <= 1:
            raise InputError(f"The confidence must be between 0 and 1, and {threshold:g} is not.")
        if isinstance(queries, str):
            found = deque(resolve(self, photo, queries, closer=closer, shared=shared), 1)[0].detections(threshold)
        else:
            found = deque(self.answers(photo, queries, closer=closer, shared=shared), 1)[0].detections(
                threshold, shared
            )
        return self.outliner.with_masks(photo, found) if masks else found

    def explain(
        self, photo: PictureSource | Scene, queries: Queries, *, closer: bool | None = None
    ) -> Iterator[Finding]:
        """For each query, every box at any confidence, with its maps, anchors and decoder steps."""
        yield from deque(self.answers(photo, queries, closer=closer, shared=True), 1)[0].findings

    def answers(
        self, photo: PictureSource | Scene, queries: Queries, *, closer: bool | None = None, shared: bool = False
    ) -> Iterator[Answer]:
        """The first answer, then the latest after each pass of the towers, and last the settled one.

        An answer that has not changed comes as the same object. With `shared`, the answers hold no objects.
        """
        asked = gather(queries)
        entries = [self.tuning.find(query.text) if self.tuning and query.text else None for query in asked]
        taught = [TaughtWord.of(entry, self.hardware.device) if entry else None for entry in entries]
        for query, word in zip(asked, taught, strict=True):
            if query.text and not word:
                self.phrases(query.text)  # one that is too long fails here, before the long work
        scene = self._scene(photo)
        sources = {id(photo): scene}  # so that a picture given several times is encoded once

        def source(example: Example) -> Scene:
            if id(picture := example.picture) not in sources:
                if isinstance(picture, str | os.PathLike) and os.path.isfile(picture):
                    sources[id(picture)] = self._example(Path(picture), content_key(Path(picture)))
                else:
                    sources[id(picture)] = self._scene(picture)
            return sources[id(picture)]

        tracks = [Track.of(self.model, scene, *pair, source) for pair in zip(asked, taught, strict=True)]
        yield from Search(self.model, scene, tracks, True if closer is None and scene.closer else closer, shared)

    def crop_similarity(self, scene: Scene, xyxy: ArrayLike, phrases: Sequence[str]) -> Tensor:
        """The cosine of each box's crop with each phrase (n, phrases). Boxes are in pixels."""
        crops = [crop_of(box) for box in to_unit(np.reshape(xyxy, (-1, 4)), scene.size).tolist()]
        if not self.scenes.reads_crops:
            raise InputError("This checkpoint has one image tower, and cannot judge a description. Use plain nouns.")
        return self.scenes.crop_embeddings(scene, crops) @ torch.stack(list(map(self.phrases, phrases))).cpu().T

    def suggest(self, photo: PictureSource | Scene, most: int = 12) -> list[str]:
        """Names for the things in the photo, from the tuning and then the checkpoint's vocabulary, surest first."""
        scene = self._scene(photo)
        words = self.tuning.words if self.tuning else ()
        taught = self.detect(scene, words, closer=False, shared=True).data["class_name"] if words else []
        explain = functools.partial(self.explain, closer=False)
        known = suggest(scene, self.vocabulary.words, self.known, explain, self.threshold)
        return list(dict.fromkeys([*map(str, taught), *known]))[:most]

    def words_at(self, scene: Scene, x: float, y: float, most: int = 5) -> list[tuple[str, float]]:
        """The vocabulary's best words, with their similarity, for the patch at a point of the unit square."""
        patches, memory = scene.whole
        patch = patches[0, patch_at(patches.new_tensor([[x, y]]), memory.shape[-1])]
        best = self.known.similarity(patch)[:, 0].sigmoid().topk(min(most, len(self.vocabulary.words)))
        return [(self.vocabulary.words[i], value) for value, i in zip(*(part.tolist() for part in best), strict=True)]

    def _read(self, photo: PictureSource, closer: bool, name: str | None = None) -> Scene:
        picture = load_picture(photo, name=name, keep=TILED_SIDE)
        if picture.left_out and picture is not photo:  # whoever loaded a picture has that sentence already
            warnings.warn(picture.left_out, stacklevel=3)
        return Scene.of(picture, self.fingerprint, closer)

    def _scene(self, photo: PictureSource | Scene) -> Scene:
        if not isinstance(photo, Scene):
            return self.encode(photo)
        if photo.weights != self.fingerprint:
            raise InputError("This scene was encoded with another checkpoint. Encode the photo again.")
        return photo


def _windows_of(scene: Scene) -> list[tuple[Scene, tiles.Window]]:
    closer = tiles.zoom_levels(scene.size)[: int(scene.closer)]
    return [(scene, window) for window in itertools.chain(scene.windows, *closer)]
