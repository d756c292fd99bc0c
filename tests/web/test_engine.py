import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from known import photo
from PIL import Image

from bind.errors import InputError
from bind.inference.scene import Scene
from bind.web import decoding
from bind.web.calls import Call
from bind.web.engine import Engine
from bind.web.scenes import Scenes
from bind.web.uploads import Upload, Uploads


def send(engine, name):
    with photo(name).open("rb") as file:
        [path] = engine.uploads.store([(name, file)])
    return Upload(path=str(path), name=name)


def test_a_failed_download_is_tried_again_by_the_next_request(tmp_path, detector):
    outcomes = [InputError("Check the network."), detector]

    def load():
        if isinstance(outcome := outcomes.pop(0), InputError):
            raise outcome
        return outcome

    engine = Engine(Uploads(tmp_path), load)
    with pytest.raises(InputError, match="could not be loaded. Check the network."):
        engine.detector(Call(engine.scheduler))
    assert [engine.detector(Call(engine.scheduler)) for _ in range(2)] == [detector] * 2


def test_a_photo_is_encoded_once_for_its_visitor_and_again_for_a_stranger(engine):
    def scene(visitor):
        return engine.scene(send(engine, "cat"), Call(engine.scheduler, visitor))

    with ThreadPoolExecutor() as pool:
        first, again, strangers = pool.map(scene, ["one", "one", "another"])
    assert first is again
    assert strangers.whole.patches is not first.whole.patches


def test_scenes_that_grow_push_the_longest_unused_out(scenes, monkeypatch):
    picture, whole = scenes["cat"].picture, scenes["cat"].whole
    cache, kept = Scenes(), {name: Scene.of(picture, "") for name in "abc"}
    monkeypatch.setattr(
        "bind.web.scenes.MAX_CACHED_BYTES",
        2 * kept["a"].nbytes + sum(part.nbytes for part in whole) + kept["a"].nbytes // 2,
    )
    for name, scene in kept.items():
        cache.add((name, ""), scene)
    assert cache.get(("a", "")) is kept["a"]
    kept["c"].embeddings[0, 0, 1, 1] = whole
    cache.sweep()
    assert [name for name in kept if cache.get((name, ""))] == ["a", "c"]


def test_huge_pictures_are_decoded_one_at_a_time_while_others_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "ROOM_BYTES", 8 * 500)
    Image.new("RGB", (20, 20)).save(huge := tmp_path / "huge.png")
    Image.new("RGB", (9, 9)).save(small := tmp_path / "small.png")
    with ThreadPoolExecutor() as pool:
        with decoding.room_for([small, huge]):
            second = pool.submit(decoding.small_picture, huge, "huge", 5)
            assert pool.submit(decoding.small_picture, small, "small", 5).result(60).size == (9, 9)
            threading.Event().wait(0.1)
            assert not second.done()
        assert (second.result(60).size, second.result().image.size) == ((20, 20), (5, 5))


def test_cached_scenes_give_way_to_a_huge_picture(scenes):
    cache = Scenes()
    for name, scene in scenes.items():
        cache.add((name, ""), scene)
    with decoding.ROOM.taking(decoding.ROOM_BYTES):
        assert [name for name in scenes if cache.get((name, ""))] == list(scenes)[-1:]


def test_a_picture_whose_decoder_would_take_too_much_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "ROOM_BYTES", 8 * 500)
    Image.new("RGB", (20, 20)).save(path := tmp_path / "photo", "WEBP")
    with pytest.raises(InputError, match="Cannot read wide.webp: in its format, the server takes"):
        decoding.small_picture(path, "wide.webp", 5)
