"""Windows refuses to replace a file that is mapped into memory. Linux lists such files."""

import sys
from pathlib import Path

import pytest
import torch

from bind.training import loop
from bind.training.data.cache import embed_once

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def replaced_while_mapped(monkeypatch):
    mapped, replace = [], Path.replace

    def watched(draft, path):
        mapped.append(str(path) in Path("/proc/self/maps").read_text())
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", watched)
    return mapped


def test_the_words_file_grows(tmp_path, replaced_while_mapped):
    for phrases in (["a"], ["a", "bb"]):
        embeddings = embed_once(tmp_path / "words", phrases, lambda: lambda phrase: torch.ones(2) * len(phrase))
    assert (embeddings.tolist(), replaced_while_mapped) == ([[1, 1], [2, 2]], [False, False])


def test_a_resumed_stage_is_saved_again(tmp_path, replaced_while_mapped):
    stage = torch.nn.Linear(2, 2)
    optimizer = torch.optim.AdamW(stage.parameters())
    stage(torch.ones(2)).sum().backward()
    optimizer.step()
    loop._save(tmp_path / "state", stage, optimizer, 1)
    loop._save(tmp_path / "state", stage, optimizer, 1 + loop._restore(tmp_path / "state", stage, optimizer))
    assert replaced_while_mapped == [False, False]
