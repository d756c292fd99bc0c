import multiprocessing
import pickle

import pytest
import torch.nn.functional as F
from known import photo

from bind.inference import tiles
from bind.web.calls import Call
from bind.web.engine import Engine
from bind.web.uploads import Upload, Uploads
from bind.web.zerogpu import Borrower


def forked(function, arguments):
    """What ZeroGPU does to a function, without the GPU."""
    context, sent = multiprocessing.get_context("fork"), pickle.dumps(arguments)
    answers = context.Queue()
    context.Process(target=lambda: answers.put(function(*pickle.loads(sent))), daemon=True).start()
    return answers.get(timeout=300)


def spent(function, arguments):
    raise RuntimeError("You have exceeded your quota.")


@pytest.mark.parametrize(("run", "granted"), [(forked, True), (spent, False)])
def test_a_search_asks_once_for_its_photo_and_tiles_or_else_uses_the_cpu(detector, scenes, monkeypatch, run, granted):
    monkeypatch.setattr("bind.web.zerogpu.LEVELS", 1)
    asked = []

    def lend(function):
        def borrow(*arguments):
            asked.append(Call(engine.scheduler).run(lambda: "the worker is free"))
            return run(function, arguments)

        return borrow

    engine = Engine(Uploads(photo("cat").parent), lambda: detector, Borrower(detector, detector.scenes, lend))
    monkeypatch.setattr(engine.uploads, "find", lambda upload: photo(upload.name))
    call = Call(engine.scheduler)
    scene = engine.scene(Upload(path="", name="coffee"), call)
    engine.scene(Upload(path="", name="cat"), call)  # as an example would be
    assert asked == ["the worker is free"]
    assert set(scene.embeddings) == {tiles.WHOLE, *(tiles.zoom_levels(scene.size)[0] if granted else ())}
    for borrowed, expected in zip(scene.whole, scenes["coffee"].whole, strict=True):
        assert borrowed.dtype == expected.dtype
        assert F.cosine_similarity(borrowed.flatten().float(), expected.flatten().float(), 0) > 0.97
