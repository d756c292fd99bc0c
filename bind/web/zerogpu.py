"""On a ZeroGPU Space, the image towers borrow the GPU for each photo that is searched. All else stays on the CPU.

A GPU exists there only in a forked worker, for a limited time, and what goes in and out is pickled.
"""

import copy
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from bind.data.pictures import Picture
from bind.inference.detector import Detector
from bind.towers.encoders import Grids, PictureEncoder
from bind.towers.hardware import Hardware
from bind.towers.transformer import Features

SECONDS = 10  # asked of the visitor's quota for one pass; it covers the worker's start too
log = logging.getLogger(__name__)


class BorrowingEncoder(PictureEncoder):
    def __init__(self, cpu: PictureEncoder, gpu: PictureEncoder, lend: Callable[[Callable[..., Any]], Any]) -> None:
        """`lend` is the decorator that runs a function in the worker."""

        def in_worker(pictures: list[Picture], grids: Grids) -> list[NDArray[np.float32]]:
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork, and waiting for them would hang
            return [part.float().cpu().numpy() for part in gpu(pictures, grids)]

        self.hardware, self.cpu, self.borrow = cpu.hardware, cpu, lend(in_worker)

    def __call__(self, pictures: Sequence[Picture], grids: Grids) -> Features:
        try:
            parts = self.borrow(list(pictures), grids)
        except Exception as error:  # the visitor's quota is spent, or no GPU is free
            log.warning("No GPU, so the CPU encodes this photo: %s", error)
            return self.cpu(pictures, grids)
        return Features(*(torch.from_numpy(part).to(self.hardware.dtype) for part in parts))


def borrowing(detector: Detector) -> Detector:
    """Call it in the main thread before the server starts, which is when ZeroGPU packs what was put on `cuda`."""
    import spaces

    detector.phrases.encoder()
    gpu = PictureEncoder(Hardware.choose("cuda", torch.bfloat16))
    borrower = copy.copy(detector)
    borrower.pictures = BorrowingEncoder(detector.pictures, gpu, spaces.GPU(duration=SECONDS))
    return borrower
