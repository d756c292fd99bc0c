"""The detector behind the page: loaded while the page is already up, with a bounded cache of encoded photos."""

import hashlib
import logging
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import TTLCache

from bind.errors import InputError
from bind.files import ASSETS
from bind.web.calls import Progress, unwatched
from bind.web.uploads import KEPT_MINUTES

if TYPE_CHECKING:
    from bind.inference.detector import Detector
    from bind.inference.scene import Scene

CACHED_VIEWS = 48  # 7 MB each
EXAMPLES = {
    "coffee.jpg": "cup, spoon, saucer",
    "astronaut.jpg": "face, helmet, flag",
    "cat.jpg": "cat, eye, nose",
    "photographer.jpg": "man, camera, tripod",
    "rocket.jpg": "rocket, tower",
}
log = logging.getLogger(__name__)


class Engine:
    def __init__(self) -> None:
        self.status = "Starting up…"
        self._detector: Future[Detector] = Future()
        self._scenes: TTLCache[tuple[str, bool], Scene] = TTLCache(
            CACHED_VIEWS, 60 * KEPT_MINUTES, getsizeof=lambda scene: len(scene.embeddings)
        )
        self._examples: dict[tuple[str, bool], Scene] = {}  # never evicted, so that a click shows them at once
        self._cache_lock, self._encoding = threading.Lock(), threading.Lock()

    def load(self, checkpoint: str | None, fast: bool = False) -> None:
        """Slow: run it in a thread."""
        try:
            from bind.inference.detector import Detector

            self.status = "Loading the models. The first time, this downloads 1.6 GB…"
            self.use(detector := Detector.from_pretrained(checkpoint, fast=fast))
        except Exception as error:
            log.error("The models could not be loaded: %s", error, exc_info=not isinstance(error, InputError))
            self._detector.set_exception(error)
            return
        detector.phrases.encoder()
        for name in EXAMPLES:
            self._examples[_key(ASSETS / name), False] = self.scene(ASSETS / name, name)

    def use(self, detector: "Detector", encoder: "Detector | None" = None) -> None:
        """`encoder` encodes the photos that are searched, if another detector than the one that does the rest."""
        self._encoder = encoder or detector
        self._detector.set_result(detector)

    def detector(self, progress: Progress = unwatched) -> "Detector":
        while True:
            try:
                return self._detector.result(timeout=0.5)
            except TimeoutError:
                progress(self.status, None)

    def scene(self, path: Path, name: str, closer: bool = False, progress: Progress = unwatched) -> "Scene":
        self.detector(progress)
        key = _key(path), closer
        if scene := self._cached(key):
            return scene
        progress("Looking at the photo…", None)
        with self._encoding:  # one at a time: it bounds memory, and a second call for this photo finds it done
            if scene := self._cached(key):
                return scene
            progress("Looking at the photo…", None)  # ends here if the visitor left while waiting
            scene = self._encoder.encode(
                path,
                name=name,
                closer=closer,
                progress=lambda done, total: (
                    progress(f"Looking closer: part {done} of {total}…", done / total) if total > 1 else None
                ),
            )
            with self._cache_lock:
                self._scenes[key] = scene
        return scene

    def sweep(self) -> None:
        with self._cache_lock:
            self._scenes.expire()

    def _cached(self, key: tuple[str, bool]) -> "Scene | None":
        with self._cache_lock:
            return self._examples.get(key) or self._scenes.get(key)


def _key(path: Path) -> str:
    """Visitors share the cache, so it takes a hash for which nobody can make two files alike."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
