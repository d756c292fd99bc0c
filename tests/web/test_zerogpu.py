import multiprocessing
import pickle

import pytest
import torch.nn.functional as F
from known import photo

from bind.data.pictures import load_picture
from bind.towers.description import Grids
from bind.web.zerogpu import BorrowingEncoder

GRIDS = Grids(8, 6)


def forked(function):
    """What ZeroGPU does to a function, without the GPU."""

    def call(*arguments):
        context, sent = multiprocessing.get_context("fork"), pickle.dumps(arguments)
        answers = context.Queue()
        worker = context.Process(target=lambda: answers.put(function(*pickle.loads(sent))), daemon=True)
        worker.start()
        return answers.get(timeout=60)

    return call


def spent(function):
    def call(*arguments):
        raise RuntimeError("You have exceeded your quota.")

    return call


@pytest.mark.parametrize(("lend", "on_cpu"), [(forked, False), (spent, True)])
def test_a_photo_is_encoded_in_the_worker_or_else_on_the_cpu(detector, caplog, lend, on_cpu):
    pictures = [load_picture(photo("cat"))]
    expected = detector.encoder(pictures, GRIDS)
    features = BorrowingEncoder(detector.encoder, detector.encoder, detector.hardware.dtype, lend)(pictures, GRIDS)
    for own, other in zip(features, expected, strict=True):
        assert F.cosine_similarity(own.float(), other.float(), -1).mean() > 0.97
    assert ("No GPU" in caplog.text) == on_cpu
