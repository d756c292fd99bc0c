import dataclasses
import json
import shutil

import pytest
import torch
from known import STORED

from bind import InputError
from bind.checkpoint.config import Config
from bind.checkpoint.weights import Checkpoint, Vocabulary
from bind.files import SHIPPED, write_atomically
from bind.model.features import Widths
from bind.model.network import Network
from bind.towers.description import DEFAULT_TOWERS


@pytest.fixture
def checkpoint(tmp_path):
    network, config = Network(32, 2, Widths()), Config(width=32, layers=2, parts=("bank",))
    checkpoint = Checkpoint(
        config, network, Vocabulary(("cat", "猫"), torch.ones(2, 768)), {"bank": {"pooled": torch.ones(3)}}
    )
    checkpoint.save(tmp_path)
    return checkpoint


def test_a_checkpoint_comes_back_whole(checkpoint, tmp_path):
    loaded = Checkpoint.load(tmp_path)
    assert (loaded.config, loaded.vocabulary.words) == (checkpoint.config, ("cat", "猫"))
    assert loaded.fingerprint() == checkpoint.fingerprint()
    torch.testing.assert_close(loaded.parts, checkpoint.parts)
    assert dataclasses.replace(loaded, network=Network(32, 2, Widths())).fingerprint() != checkpoint.fingerprint()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "config.json").write_text(json.dumps({"format_version": 99})), "newer BIND"),
        (lambda folder: (folder / "config.json").write_text("{}"), "damaged"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"half"), "damaged"),
        (lambda folder: (folder / "bank.safetensors").unlink(), "lacks bank.safetensors"),
        (lambda folder: (folder / "model.safetensors").unlink(), "needs config.json and model.safetensors"),
    ],
)
def test_an_unusable_checkpoint_is_refused(checkpoint, tmp_path, spoil, message):
    spoil(tmp_path)
    with pytest.raises(InputError, match=message):
        Checkpoint.load(tmp_path)


@pytest.mark.parametrize(("release", "ancestors"), [("0.1.0", ()), ("0.3.0", ("e0ddf44770284f24",))])
def test_a_checkpoint_of_each_released_format_opens_whole(tmp_path, release, ancestors):
    shutil.copy(STORED / f"{release}.config.json", tmp_path / "config.json")
    shutil.copy(SHIPPED / "model.safetensors", tmp_path)
    stored, loaded = json.loads((tmp_path / "config.json").read_text()), Checkpoint.load(tmp_path)
    config = loaded.config.model_dump(mode="json")
    assert (loaded.config.towers, loaded.config.ancestors) == (DEFAULT_TOWERS, ancestors)
    assert config["search"].items() >= stored["search"].items()
    assert config["training"] == stored["training"]
    assert set(loaded.parts) == {"int8", "bank"}


def test_the_shipped_weights_are_under_25_megabytes():
    assert (SHIPPED / "model.safetensors").stat().st_size < 25e6


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
