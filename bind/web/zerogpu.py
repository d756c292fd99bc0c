"""On a ZeroGPU Space, a search borrows the GPU once, for its photo and that photo's tiles. All else stays on the CPU.

A GPU exists there only in a forked worker, for a limited time, and what goes in and out is pickled.
"""

import copy
import dataclasses
import itertools
import logging
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from bind.data.pictures import Picture
from bind.inference import tiles
from bind.inference.detector import Detector
from bind.inference.encoding import SceneEncoder
from bind.inference.scene import Scene
from bind.model.network import ImageEmbedding
from bind.towers.encoders import PictureEncoder
from bind.towers.hardware import Hardware
from bind.web.calls import Call

SECONDS = 10  # asked of the visitor's quota; it covers the worker's start too
LEVELS = 2  # of zoom, 13 tiles; the few searches that go deeper do so on the CPU
log = logging.getLogger(__name__)


class Borrower:
    def __init__(self, detector: Detector, gpu: SceneEncoder, lend: Callable[..., Any]) -> None:
        """`lend` is the decorator that runs a function in the worker."""

        def in_worker(picture: Picture) -> dict[tiles.Window, list[NDArray[np.float32]]]:
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork, and waiting for them would hang
            scene = Scene.of(picture, detector.fingerprint)
            windows = itertools.chain(scene.windows, *tiles.zoom_levels(scene.size)[:LEVELS])
            list(gpu.windows([(scene, window) for window in windows]))
            return {
                window: [part.float().cpu().numpy() for part in embedding]
                for window, embedding in scene.embeddings.items()
            }

        self._borrow = lend(in_worker)
        self._dtypes = [part.dtype for part in detector.encode(Image.new("RGB", (32, 32))).whole]
        self._asked = WeakSet[Call | Scene]()
        self._places = WeakKeyDictionary[Scene, threading.Semaphore]()

    @classmethod
    def on_space(cls, detector: Detector) -> "Borrower":
        """Call it in the main thread before the server starts, which is when ZeroGPU packs what was put on `cuda`."""
        import spaces

        detector.phrases.encoder()
        hardware = Hardware(torch.device("cuda"), torch.bfloat16)
        towers = PictureEncoder(detector.config.towers, detector.checkpoint.loader(hardware))
        network = copy.deepcopy(detector.network).to(hardware.device)
        gpu = dataclasses.replace(detector.scenes, encoder=towers, network=network, hardware=hardware)
        return cls(detector, gpu, spaces.GPU(duration=SECONDS))

    def __call__(self, scene: Scene, call: Call) -> None:
        """Fills the scene if a GPU is granted. It waits on the request's thread, so the scheduler goes on meanwhile."""
        with call.holding(self._places.setdefault(scene, threading.Semaphore())):
            if call in self._asked or scene in self._asked:
                return
            self._asked.update((call, scene))
            try:
                embeddings = self._borrow(scene.picture)
            except Exception as error:  # the visitor's quota is spent, or no GPU is free
                log.warning("No GPU, so the CPU encodes this photo: %s", error)
                return
            for window, parts in embeddings.items():
                tensors = (torch.from_numpy(part).to(dtype) for part, dtype in zip(parts, self._dtypes, strict=True))
                scene.embeddings[window] = ImageEmbedding(*tensors)
