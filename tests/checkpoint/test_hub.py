import os
import re
import threading
import time

import pytest
from hub import TOKEN, Hub
from huggingface_hub import SpaceCard, constants, hf_api

from bind import Detector, InputError
from bind.checkpoint import publishing
from bind.checkpoint.config import Config
from bind.checkpoint.weights import Checkpoint, Vocabulary
from bind.cli.main import main
from bind.files import ROOT, SHIPPED
from bind.model.network import Network
from bind.towers.description import DEFAULT_TOWERS
from bind.towers.download import TOKENIZER, WEIGHTS, on_disk, reader

DINO, SIGLIP = DEFAULT_TOWERS.look, DEFAULT_TOWERS.text


@pytest.fixture
def hub(monkeypatch, tmp_path, detector):
    """The real client, with an empty cache, talking to a Hub on loopback."""
    detector.phrases.encoder()
    towers = [on_disk(name, WEIGHTS).parents[2] for name in (DINO, SIGLIP)]
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        hub.cache, hub.towers = tmp_path / "cache", towers
        hub.cache.mkdir()
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
        settings = {"ENDPOINT": hub.url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_CACHE": str(hub.cache)}
        for name, value in (settings | {"HF_HUB_DISABLE_XET": True, "HF_HUB_OFFLINE": False}).items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between the client's retries
        yield hub
        hub.shutdown()


@pytest.fixture
def tiny(tmp_path, detector):
    vocabulary = Vocabulary(("cat",), detector.vocabulary.embeddings[:1])
    Checkpoint(Config(width=32, layers=1), Network(32, 1, DEFAULT_TOWERS.widths), vocabulary).save(tmp_path / "tiny")
    (tmp_path / "tiny" / "private notes.txt").touch()
    return tmp_path / "tiny"


def test_a_checkpoint_goes_up_and_comes_down_by_revision_and_offline(hub, tiny, detector):
    assert main(["publish", "me/bind"]) == 0
    first, files = hub.revisions["me/bind", "main"]
    assert files == {name: (SHIPPED / name).read_bytes() for name in os.listdir(SHIPPED)}
    assert hub.created["me/bind"].get("private") or hub.created["me/bind"]["visibility"] == "private"
    assert main(["publish", "me/bind", "--checkpoint", str(tiny)]) == 0
    assert set(hub.revisions["me/bind", "main"][1]) == {"config.json", "model.safetensors", "README.md"}

    for folder in hub.towers:
        (hub.cache / folder.name).symlink_to(folder)
    assert Detector.from_pretrained("me/bind", revision=first).fingerprint == detector.fingerprint
    assert Checkpoint.load(f"me/bind@{first}").fingerprint() == detector.fingerprint
    assert Checkpoint.load("me/bind").config.width == 32
    with pytest.raises(InputError, match="no revision v9"):
        Checkpoint.load("me/bind@v9")
    hub.shutdown()
    hub.server_close()
    assert Detector.from_pretrained("me/bind").detect(ROOT / "assets/cat.jpg", "a word for the text tower", 0)


def test_a_cut_off_download_says_what_to_do_and_the_next_try_works(hub, tiny):
    main(["publish", "me/tiny", "--checkpoint", str(tiny)])
    hub.cut_off = True
    with pytest.raises(InputError, match="network.*try again"):
        Checkpoint.load("me/tiny")
    hub.cut_off = False
    assert Checkpoint.load("me/tiny").config.width == 32


def test_a_missing_model_and_no_network_say_what_to_do(hub):
    with pytest.raises(InputError, match="neither a folder here nor a model.*hf auth login"):
        Checkpoint.load("me/nothing")
    hub.shutdown()
    hub.server_close()
    with pytest.raises(InputError, match="Check the name, the network"):
        Checkpoint.load("me/nothing")
    with pytest.raises(InputError, match=f"{DINO.hub_id} is not on this computer.*Check the network"):
        Detector.from_pretrained()


def test_a_damaged_tower_is_named(hub):
    hub.revisions[DINO.hub_id, DINO.revision] = DINO.revision, {WEIGHTS: b"half a file"}
    with pytest.raises(InputError, match="damaged or cut short. Delete"):
        reader(DINO)


def test_a_dry_run_and_a_wrong_token_send_nothing(hub, capsys, monkeypatch):
    assert main(["publish", "me/bind", "--space", "--dry-run"]) == 0
    assert "checkpoints/model.safetensors" in capsys.readouterr().out
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    assert main(["publish", "me/bind"]) == 1
    assert "hf auth login" in capsys.readouterr().err
    assert not hub.created


def test_a_space_is_uploaded_as_it_is_staged(hub, tmp_path):
    assert main(["publish", "me/app", "--space", "--public"]) == 0
    assert main(["publish", "--space", "--stage", str(folder := tmp_path / "space")]) == 0
    staged = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    assert hub.revisions["me/app", "main"][1] == staged
    assert hub.created["me/app"]["sdk"] == "gradio"
    assert main(["publish", "--space", "--stage", str(folder)]) == 1

    card = SpaceCard(staged["README.md"].decode()).data
    assert card.preload_from_hub == [
        f"{DINO.hub_id} {WEIGHTS} {DINO.revision}",
        f"{SIGLIP.hub_id} {WEIGHTS},{TOKENIZER} {SIGLIP.revision}",
    ]
    assert card.app_file in staged
    assert {"bind/inference/language/lexicon.txt", "bind/web/static/styles/base.css"} <= set(staged)
    assert not [name for name in staged if name.endswith(".pyc")]
    assert len(card.short_description) <= 60
    requirements = staged["requirements.txt"].decode()
    assert publishing.SPACE_TORCH in requirements
    assert card.sdk_version.startswith(re.search("gradio>=([0-9.]+)", requirements)[1])
    binary = {name.rpartition(".")[2] for name, content in staged.items() if b"\0" in content}
    assert binary == set(publishing.LARGE)


def test_a_free_account_is_told_to_use_zerogpu_and_then_gets_it(hub, tiny, capsys):
    hub.free, command = True, ["publish", "me/app", "--space", "--checkpoint", str(tiny)]
    assert main(command) == 1
    assert "only on ZeroGPU (--hardware zero-a10g)" in capsys.readouterr().err
    assert not hub.created
    assert main([*command, "--hardware", "zero-a10g"]) == 0
    assert hub.created["me/app"]["hardware"] == hub.hardware["me/app"] == "zero-a10g"
    assert main(["publish", "me/model", "--hardware", "zero-a10g"]) == 1
    assert "Only a Space has hardware" in capsys.readouterr().err
