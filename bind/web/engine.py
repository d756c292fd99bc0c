"""The detector behind the page: loaded while the page is already up, with a bounded cache of encoded photos."""

import functools
import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from bind.data.pictures import TILED_SIDE, Picture, load_picture
from bind.errors import InputError
from bind.files import ASSETS, content_key
from bind.web.calls import PULSE, Call
from bind.web.decoding import room_for
from bind.web.refusals import is_disk_full
from bind.web.scenes import Key, Scenes
from bind.web.scheduler import Pace, Scheduler
from bind.web.uploads import Upload, Uploads

if TYPE_CHECKING:
    from bind.inference.detector import Detector
    from bind.inference.scene import Scene

EXAMPLES = {
    "coffee.jpg": "cup, spoon, saucer",
    "astronaut.jpg": "face, helmet, flag",
    "cat.jpg": "cat, eye, nose",
    "photographer.jpg": "man, camera, tripod",
    "rocket.jpg": "rocket, tower",
}
WAITING_PICTURES = 8  # decoded but not yet encoded, up to 50 MB each; a batch's have as many places again
log = logging.getLogger(__name__)


class Engine:
    def __init__(
        self, uploads: Uploads, load: Callable[[], "Detector"], borrow: Callable[["Scene", Call], None] | None = None
    ) -> None:
        """`load` is called by the first request that needs the models, and by the next one again if it fails.

        `borrow` is offered each new scene, to encode it elsewhere.
        """
        self.uploads, self.scheduler, self.scenes = uploads, Scheduler(), Scenes()
        self._load, self._borrow, self._starting, self._loaded = load, borrow, threading.Lock(), threading.Event()
        self._loading: Future[Detector] | None = None
        self._places = {background: threading.Semaphore(WAITING_PICTURES) for background in (False, True)}

    def detector(self, call: Call, tuning: Upload | None = None) -> "Detector":
        """Waits for the models. Use it only inside `call.run` and `call.steps`."""
        loading = self._start_loading()
        while True:
            try:
                error = loading.exception(timeout=PULSE)
                break
            except TimeoutError:
                call.progress("Loading the models. The first time, this downloads 1.6 GB…", None)
        if error:
            cause = "The server's disk is full." if is_disk_full(error) else "Please try again."
            raise InputError(f"The models could not be loaded. {error if isinstance(error, InputError) else cause}")
        detector = loading.result()
        return detector.with_tuning(self.uploads.find(tuning), name=tuning.name) if tuning else detector

    def scene(self, photo: Upload, call: Call) -> "Scene":
        """The photo, ready for a first answer. Each visitor has their own, so no quick answer tells of another's."""
        path = self.uploads.find(photo)
        detector, key = self.detector(call), _key(path, call)
        scene = self.scenes.get(key)
        if scene and _is_encoded(scene):
            return scene
        call.progress("Looking at the photo…", None)
        with call.holding(self._places[call.background]):
            # Cached before it is encoded, so that a second call for this photo shares the work.
            scene = self.scenes.get(key) or self.scenes.add(key, _decode(detector, path, photo.name))
            if self._borrow:
                self._borrow(scene, call)
            _encode(detector, scene, call)
        self.scenes.sweep()
        return scene

    def encoded(self, path: Path, call: Call) -> "Scene | None":
        """This visitor's scene of the photo, if it is at hand."""
        scene = self.scenes.get(_key(path, call))
        return scene if scene and _is_encoded(scene) else None

    def picture(self, photo: Upload, call: Call) -> Picture:
        """The scene's, without a pass of the towers where there is no scene."""
        path = self.uploads.find(photo)
        return (self.encoded(path, call) or _decode(self.detector(call), path, photo.name)).picture

    def read(self, phrases: Iterable[str], call: Call) -> None:
        """Embeds a long list of phrases ahead of its search, which would otherwise do them all in one unit."""
        detector = self.detector(call)
        for _ in call.steps((detector.phrases(phrase) for phrase in phrases), Pace.QUICK, Pace.QUICK):
            pass

    def warm_up(self) -> None:
        """Loads the models and encodes the example photos, so that a click shows them at once. It is slow."""
        call = Call(self.scheduler)
        call.background = True
        self._start_loading()
        self._loaded.wait()
        detector = self.detector(call)
        try:
            call.run(detector.phrases.encoder)
        except InputError as error:  # the first new word tries again
            log.error("%s", error)
        for name in () if self._borrow else EXAMPLES:  # a borrowed GPU brings their tiles too
            _encode(detector, scene := _decode(detector, ASSETS / name, name), call)
            self.scenes.offer(content_key(ASSETS / name), scene)

    def _start_loading(self) -> "Future[Detector]":
        def load(loading: "Future[Detector]") -> None:
            try:
                loading.set_result(self._load())
                self._loaded.set()
            except Exception as error:
                log.error("The models could not be loaded: %s", error, exc_info=not isinstance(error, InputError))
                loading.set_exception(error)

        with self._starting:
            if not self._loading or (self._loading.done() and self._loading.exception()):
                self._loading = Future()
                threading.Thread(target=load, args=[self._loading], daemon=True).start()
            return self._loading


def _key(path: Path, call: Call) -> Key:
    return str(path) if call.anonymous else call.visitor, content_key(path)


def _decode(detector: "Detector", path: Path, name: str) -> "Scene":
    from bind.inference.scene import Scene

    with room_for([path], name):
        return Scene.of(load_picture(path, name=name, keep=TILED_SIDE), detector.fingerprint)


def _is_encoded(scene: "Scene") -> bool:
    return all(window in scene.embeddings for window in scene.windows)


def _encode(detector: "Detector", scene: "Scene", call: Call) -> None:
    for done, window in enumerate(scene.windows):
        if done:
            call.progress("Looking at the photo…", done / len(scene.windows))
        call.run(functools.partial(list, detector.scenes.windows([(scene, window)])), Pace.FIRST)
