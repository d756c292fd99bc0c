"""On a ZeroGPU Space, the image towers borrow the GPU for each photo that is searched. All else stays on the CPU.

A GPU exists there only in a forked worker, for a limited time, and what goes in and out is pickled.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bind.inference.detector import Detector
from bind.model.features import Features
from bind.towers.description import Grids
from bind.towers.encoders import ImageEncoder, PictureEncoder, Pixels, loader
from bind.towers.hardware import Hardware

SECONDS = 10  # asked of the visitor's quota for one pass; it covers the worker's start too
log = logging.getLogger(__name__)


class BorrowingEncoder:
    def __init__(self, cpu: ImageEncoder, gpu: ImageEncoder, dtype: torch.dtype, lend: Callable[..., Any]) -> None:
        """`dtype` is that of the CPU's features, and `lend` the decorator that runs a function in the worker."""

        def in_worker(pictures: list[Pixels], grids: Grids) -> list[NDArray[np.float32]]:
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork, and waiting for them would hang
            return [part.float().cpu().numpy() for part in gpu(pictures, grids)]

        self.cpu, self.dtype, self.borrow = cpu, dtype, lend(in_worker)

    def __call__(self, pictures: Sequence[Pixels], grids: Grids) -> Features:
        try:
            parts = self.borrow(list(pictures), grids)
        except Exception as error:  # the visitor's quota is spent, or no GPU is free
            log.warning("No GPU, so the CPU encodes this photo: %s", error)
            return self.cpu(pictures, grids)
        return Features(*(torch.from_numpy(part).to(self.dtype) for part in parts))

    def embed(self, pictures: Sequence[Pixels], grid: int) -> Tensor:
        return self.cpu.embed(pictures, grid)


def borrowing(detector: Detector) -> Detector:
    """Call it in the main thread before the server starts, which is when ZeroGPU packs what was put on `cuda`."""
    import spaces

    detector.phrases.encoder()
    gpu = PictureEncoder(detector.config.towers, loader(Hardware.choose("cuda", torch.bfloat16), {}))
    encoder = BorrowingEncoder(detector.encoder, gpu, detector.hardware.dtype, spaces.GPU(duration=SECONDS))
    return Detector(detector.checkpoint, detector.hardware, encoder)
