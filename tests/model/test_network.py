"""The maths, on a tiny network."""

import pytest
import torch

from bind.model.discriminant import Discriminant, Whitening
from bind.model.features import Features, Widths
from bind.model.matching import focal_loss, match
from bind.model.network import Network
from bind.model.search import SearchSettings, search


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = Network(width=32, layers=2, widths=Widths()).eval()
    for parameter in network.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    return network


@pytest.fixture
def features():
    return Features(torch.randn(2, 12, 12, 1536), torch.nn.functional.normalize(torch.randn(2, 6, 6, 768), dim=-1))


def test_a_photos_view_ignores_the_rest_of_its_batch(network, features):
    together, alone = network.embed(features), network.embed(Features(*(part[1:] for part in features)))
    for a, b in zip(together, alone, strict=True):
        torch.testing.assert_close(a[1:], b, atol=1e-4, rtol=0)


def test_reading_some_patches_equals_reading_all(network, features):
    at = torch.tensor([[0, 17], [143, 5]])
    every = network.alignment(features)[0]
    torch.testing.assert_close(network.alignment(features, at)[0], every.take_along_dim(at[..., None], 1))


def test_each_query_has_its_own_cap_and_only_real_peaks_are_anchors(network, features):
    view = network.embed(Features(*(part[:1] for part in features)))
    rivals = network.alignment.words(torch.randn(3, 768) / 28)
    prompts = rivals._replace(bias=torch.tensor([20.0, 20.0, -20.0]))
    capped = list(search(network, view, prompts, rivals, SearchSettings(anchor_cap=4)))
    assert [len(trace.patch) for trace in capped] == [4, 4, 0]
    trace = next(search(network, view, prompts, rivals, SearchSettings()))
    assert sorted(trace.patch.tolist()) == trace.positional_filter.flatten().nonzero()[:, 0].tolist()
    assert len(trace.patch) > 4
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


def test_the_positional_filter_holds_the_best_peaks_above_the_floor_and_nothing_else(network):
    logits = torch.full((6, 6), -9.0)
    logits[2, 3], logits[2, 4], logits[0, 0], logits[5, 5] = -1.5, -1.6, -2, -4
    chosen = network.apn.positional_filter(logits, floor=0.05, cap=10)
    assert chosen.nonzero().tolist() == [[0, 0], [2, 3]]
    assert chosen[2, 3] == logits[2, 3].sigmoid()
    assert network.apn.positional_filter(logits, floor=0.05, cap=1).nonzero().tolist() == [[2, 3]]


def test_a_discriminant_gives_a_region_and_its_backdrop_the_logits_asked_for():
    torch.manual_seed(0)
    regions, backdrop = 3 * torch.randn(4, 12), torch.randn(12)
    prompts = Discriminant.fit(Whitening(torch.randn(12), torch.randn(12, 12), 8), regions, backdrop).prompts(1, -6)
    torch.testing.assert_close(prompts.similarity(regions).diag(), torch.ones(4))
    torch.testing.assert_close(prompts.similarity(backdrop[None]), torch.full((4, 1), -6.0))


def test_matching_takes_the_greatest_total_and_not_the_greedy_pair():
    assert match(torch.tensor([[9.0, 8], [8, 1]]))[1].tolist() == [1, 0]


def test_focal_loss_at_even_odds():
    assert focal_loss(torch.zeros(1), torch.ones(1)).item() == pytest.approx(0.25 * 0.693147)
