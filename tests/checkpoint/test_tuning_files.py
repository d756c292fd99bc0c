import dataclasses

import pytest
import safetensors.torch
import torch
from known import STORED, TOYS, overlap, photo

from bind import InputError
from bind.checkpoint.tuning import CUES, KEY, Head, Tuning, Word
from bind.model.prompts import Prompts


def word(name, value=1.0, spellings=()):
    prompt = Prompts(torch.full((1, 3), value), torch.ones(1, 5), torch.zeros(1))
    head = Head(torch.zeros(2), torch.ones(5), torch.ones(CUES), torch.ones(CUES, 4))
    return Word(name, spellings, "0" * 16, prompt, head, frozenset({"ab", "cd"}))


def test_tunings_merge_filter_and_name_their_clashes():
    old, new = Tuning((word("rex"), word("ball"), word("hat"))), Tuning((word("rex", 2), word("ball"), word("cup")))
    assert old.clashes(new) == ["rex"]
    both = old.merged(new)
    assert both.words == ("rex", "ball", "hat", "cup")
    assert not both.clashes(new)
    assert both.only(["Cup", "nothing"]).words == ("cup",)
    assert both.without(["REX", "hat"]).words == ("ball", "cup")


def test_a_name_wins_over_another_words_plural():
    tuning = Tuning((word("glasses"), word("glass", spellings=("glasses",)), word("cup", spellings=("cups",))))
    assert [tuning.find(phrase).name for phrase in ("glasses", "the Cups")] == ["glasses", "cup"]
    assert tuning.find("red cup") is None


@pytest.mark.parametrize("count", [0, 12])
def test_a_saved_tuning_comes_back_whole(tmp_path, count):
    tuning = Tuning(tuple(word(f"wörd {n}", float(n), (f"wörd {n}s",)) for n in range(count)))
    tuning.save(tmp_path / "a")
    loaded = Tuning.load(tmp_path / "a")
    assert loaded.words == tuning.words
    assert not loaded.clashes(tuning)
    assert all(
        a.photos == b.photos and a.spellings == b.spellings for a, b in zip(loaded.entries, tuning.entries, strict=True)
    )


def test_a_newer_file_and_a_damaged_one_are_refused_by_name(tmp_path):
    path = tmp_path / "rex.safetensors"
    safetensors.torch.save_file({"x": torch.zeros(1)}, path, {KEY: '{"format_version": 3}'})
    with pytest.raises(InputError, match="rex.safetensors was made by a newer BIND"):
        Tuning.load(path)
    misshapen = dataclasses.replace(word("pip"), head=word("pip").head._replace(score=torch.ones(3)))
    damaged = [b"", safetensors.torch.save({"x": torch.zeros(1)})]
    damaged += [Tuning((each,)).as_bytes() for each in (misshapen, word("pip", float("nan")))]
    for whole in (Tuning((word("klank"),)).as_bytes(), (STORED / "0.3.0.tuning.safetensors").read_bytes()):
        flipped = whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:]
        damaged += [whole[:-1], flipped, whole.replace(b"klank", b"klonk")]
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(InputError, match="rex.safetensors is damaged"):
            Tuning.load(path)


def test_one_word_from_other_weights_refuses_the_tuning(detector):
    good = Tuning.load(STORED / "0.3.0.tuning.safetensors")
    foreign = dataclasses.replace(good.entries[0], name="rex", checkpoint="0" * 16)
    with pytest.raises(InputError, match="rex.safetensors belongs to another checkpoint"):
        detector.with_tuning(good.merged(Tuning((foreign,))), name="rex.safetensors")


def test_a_file_from_each_release_opens_and_survives_saving(detector, tmp_path):
    scene, files = detector.encode(photo("toys")), sorted(STORED.glob("*.tuning.safetensors"))
    assert len(files) >= 2
    for path in files:
        Tuning.load(path).save(tmp_path / "again")
        found, again = (detector.with_tuning(p).detect(scene, "pips", closer=False) for p in (path, tmp_path / "again"))
        assert overlap(found.xyxy, TOYS["pip"]).item() > 0.6
        assert found == again
