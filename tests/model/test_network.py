"""The maths, on a tiny network."""

import dataclasses
import json

import pytest
import torch

from bind import InputError
from bind.checkpoint.weights import Checkpoint, Config, Vocabulary
from bind.files import SHIPPED, write_atomically
from bind.model.anchors import positional_filter
from bind.model.matching import focal_loss, match
from bind.model.network import Network
from bind.model.search import SearchSettings, search
from bind.towers.transformer import Features


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = Network(width=32, layers=2).eval()
    for parameter in network.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    return network


@pytest.fixture
def features():
    return Features(torch.randn(2, 12, 12, 1536), torch.nn.functional.normalize(torch.randn(2, 6, 6, 768), dim=-1))


def test_a_photos_view_ignores_the_rest_of_its_batch(network, features):
    together, alone = network.see(features), network.see(Features(*(part[1:] for part in features)))
    for a, b in zip(together, alone, strict=True):
        torch.testing.assert_close(a[1:], b, atol=1e-4, rtol=0)


def test_reading_some_patches_equals_reading_all(network, features):
    at = torch.tensor([[0, 17], [143, 5]])
    every = network.alignment(features)[0]
    torch.testing.assert_close(network.alignment(features, at)[0], every.take_along_dim(at[..., None], 1))


def test_each_query_has_its_own_cap_and_only_real_peaks_are_anchors(network, features):
    view = network.see(Features(*(part[:1] for part in features)))
    rivals = network.alignment.words(torch.randn(3, 768) / 28)
    prompts = rivals._replace(bias=torch.tensor([20.0, 20.0, -20.0]))
    capped = list(search(network, view, prompts, rivals, SearchSettings(anchor_cap=4)))
    assert [len(trace.patch) for trace in capped] == [4, 4, 0]
    trace = next(search(network, view, prompts, rivals, SearchSettings()))
    peaks = network.apn.peaks(trace.anchor_map).isfinite()
    assert sorted(trace.patch.tolist()) == peaks.flatten().nonzero()[:, 0].tolist()
    assert trace.steps.shape == (3, len(trace.patch), 4)


@pytest.mark.parametrize(
    ("level", "second", "count"), [(-2, (3, 4), 2), (-2, (2, 4), 1), (1, (2, 4), 2), (1, (3, 3), 2)]
)
def test_a_neighbour_is_a_peak_too_if_it_is_diagonal_or_strong(network, level, second, count):
    logits = torch.full((6, 6), -9.0)
    logits[2, 3], logits[second] = level, level - 0.1
    assert (network.apn.peaks(logits) > -9).sum() == count


def test_the_middle_of_a_strong_hill_is_a_peak_but_not_its_corners(network):
    steps = (torch.arange(5.0) - 2).square()
    peaks = network.apn.peaks(3 - 0.1 * (steps[:, None] + steps)).isfinite()
    assert peaks[2, 2]
    assert not peaks[1::2, 1::2].any()


def test_the_positional_filter_is_nonzero_around_a_peak_only():
    logits = torch.full((6, 6), -9.0)
    logits[2, 3] = 0
    chosen = positional_filter(logits, 0.05)
    assert chosen[1:4, 2:5].eq(0.5).all()
    assert chosen.count_nonzero() == 9


def test_matching_takes_the_greatest_total_and_not_the_greedy_pair():
    assert match(torch.tensor([[9.0, 8], [8, 1]]))[1].tolist() == [1, 0]


def test_focal_loss_at_even_odds():
    assert focal_loss(torch.zeros(1), torch.ones(1)).item() == pytest.approx(0.25 * 0.693147)


@pytest.fixture
def checkpoint(network, tmp_path):
    checkpoint = Checkpoint(Config(width=32, layers=2), network, Vocabulary(("cat", "猫"), torch.ones(2, 768)))
    checkpoint.save(tmp_path)
    return checkpoint


def test_a_checkpoint_comes_back_whole(checkpoint, tmp_path):
    loaded = Checkpoint.load(tmp_path)
    assert (loaded.config, loaded.vocabulary.words) == (checkpoint.config, ("cat", "猫"))
    assert loaded.fingerprint() == checkpoint.fingerprint()
    assert dataclasses.replace(loaded, network=Network(32, 2)).fingerprint() != checkpoint.fingerprint()


def test_a_checkpoint_of_format_1_opens(checkpoint, tmp_path):
    search = {"anchor_floor": 0.1, "anchor_cap": 100, "overlap": 0.5, "exponents": [0.25, 0.15, 0.1, 0.4, 0.1]}
    search |= {"slope": 5.422, "intercept": 3.348, "example_offsets": [0.152, 2.361], "threshold": 0.4}
    fields = {"format_version": 1, "width": 32, "layers": 2, "grids": [36, 20], "search": search, "training": {}}
    (tmp_path / "config.json").write_text(json.dumps(fields))
    loaded = Checkpoint.load(tmp_path)
    assert loaded.config.model_dump(mode="json") == fields | {"parent": None}
    assert loaded.fingerprint() == checkpoint.fingerprint()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "config.json").write_text(json.dumps({"format_version": 99})), "newer BIND"),
        (lambda folder: (folder / "config.json").write_text("{}"), "damaged"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"half"), "damaged"),
        (lambda folder: (folder / "model.safetensors").unlink(), "needs config.json and model.safetensors"),
    ],
)
def test_an_unusable_checkpoint_is_refused(checkpoint, tmp_path, spoil, message):
    spoil(tmp_path)
    with pytest.raises(InputError, match=message):
        Checkpoint.load(tmp_path)


def test_the_shipped_weights_are_under_25_megabytes():
    assert (SHIPPED / "model.safetensors").stat().st_size < 25e6


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
