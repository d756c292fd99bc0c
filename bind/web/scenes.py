"""Encoded photos, kept for their visitors while there is room."""

import dataclasses
import threading
import time
from typing import TYPE_CHECKING

from bind.web.decoding import ROOM
from bind.web.uploads import KEPT_MINUTES

if TYPE_CHECKING:
    from bind.inference.scene import Scene

MAX_CACHED_BYTES = 1_000_000_000  # and less while huge pictures are decoded
Key = tuple[str, str]  # whose it is, and the hash of the file


class Scenes:
    """A scene grows with its tiles and crops while it is cached, so sizes are taken anew each time."""

    def __init__(self) -> None:
        self._kept: dict[Key, tuple[Scene, float]] = {}  # with the time of its last use, the longest unused first
        self._examples: dict[str, Scene] = {}
        self._lock = threading.RLock()
        ROOM.caches.add(self)

    def offer(self, content: str, scene: "Scene") -> None:
        """One of the page's own photos: whoever sends that file starts from a copy of this scene."""
        self._examples[content] = scene

    def get(self, key: Key) -> "Scene | None":
        with self._lock:
            if key in self._kept:
                return self.add(key, self._kept[key][0])
            if example := self._examples.get(key[1]):
                return self.add(key, dataclasses.replace(example, embeddings=dict(example.embeddings), crops={}))
            return None

    def add(self, key: Key, scene: "Scene") -> "Scene":
        """Returns the scene that is kept, which is an earlier one if there is one."""
        with self._lock:
            scene, _ = self._kept.pop(key, (scene, 0))
            self._kept[key] = scene, time.monotonic()
            self.sweep()
            return scene

    def sweep(self) -> None:
        with self._lock:
            size, oldest = 0, time.monotonic() - 60 * KEPT_MINUTES
            for newer, (key, (scene, used)) in enumerate(reversed(list(self._kept.items()))):
                size += scene.nbytes
                if used < oldest or (newer and size > min(MAX_CACHED_BYTES, ROOM.spare)):
                    del self._kept[key]
