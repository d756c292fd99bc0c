import pytest
import torch
import torch.nn.functional as F

from bind.cli.main import main
from bind.files import ASSETS
from bind.towers.hardware import Hardware
from bind.towers.linear import Int8Linear, kernel_works

needs_onednn = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 is used on x86 only")


def test_a_card_that_this_pytorch_cannot_run_gives_way_to_the_cpu(monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nmore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert Hardware.choose() == Hardware.choose("cpu")
    assert "uses the CPU: CUDA error: no kernel image" in caplog.text


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_device_that_cannot_be_used_is_refused_by_name(capsys, device):
    assert main(["detect", str(ASSETS / "cat.jpg"), "--find", "cat", "--device", device]) == 1
    assert f"The device “{device}” cannot be used" in capsys.readouterr().err


def gone(*_):
    raise RuntimeError("qlinear_pointwise() expected at most 12 arguments")


def changed(x, *_):
    return torch.zeros(*x.shape[:-1], 32)


@needs_onednn
@pytest.mark.parametrize("kernel", [None, gone, changed])
def test_a_onednn_call_that_fails_or_computes_otherwise_gives_way_to_plain_products(monkeypatch, request, kernel):
    request.addfinalizer(kernel_works.cache_clear)
    kernel_works.cache_clear()
    if kernel:
        monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", kernel)
    weight, bias, x = torch.randn(32, 64), torch.randn(32), torch.randn(1, 5, 64)
    layer = Hardware.choose("cpu", torch.int8).linear(weight, bias, torch.stack([torch.zeros(64), torch.ones(64)]))
    assert isinstance(layer, Int8Linear) == (kernel is None)
    torch.testing.assert_close(layer(x.clone()), F.linear(x, weight, bias), atol=1, rtol=0)
