"""Frozen linear layers for CPUs, which hold their weights in the layout of oneDNN's fastest kernels."""

import functools
import logging

import torch
from torch import Tensor

ROUNDER = 2.0**23  # added to a float32, it leaves the nearest whole number in the lowest bits
WEIGHT_STEPS = 63  # 7 bits, because AVX2 sums two products in 16 bits and 8 would overflow them
MOST_EXACT, LOUD = 48, 5  # input channels kept in float32: those that sway the output so many times the median
SMOOTHING = 0.5  # how much of the input channels' imbalance the weights take over
log = logging.getLogger(__name__)


class PackedLinear:
    """bfloat16. `F.linear` would rebuild the layout at every call."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight, 512), bias

    def __call__(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, "none", [], "")


class Int8Linear:
    """Integer products, with float32 in and out.

    A few input channels of the towers are far larger than the rest, and a few tokens too. So each channel is centred
    and scaled by its usual mean and spread, which the weights and bias undo, and each token gets its own step.
    """

    def __init__(self, weight: Tensor, bias: Tensor, mean: Tensor, spread: Tensor) -> None:
        size = torch.linalg.vector_norm(weight, dim=0).clamp_min(1e-8)
        sway = spread * size
        loudest = sway.topk(MOST_EXACT)
        self.exact = loudest.indices[loudest.values > LOUD * sway.median()]
        self.exact_weight = weight[:, self.exact].T.contiguous()
        balance = (spread + 0.05 * spread.median()) ** SMOOTHING / size ** (1 - SMOOTHING)
        self.mean, self.gain, self.bias = mean, (1 / balance).index_fill(0, self.exact, 0), bias + weight @ mean
        weight = weight * balance.index_fill(0, self.exact, 0)
        self.steps = _reach(weight)[:, 0] / WEIGHT_STEPS
        self.packed = torch.ops.onednn.qlinear_prepack(_low_bytes(weight, self.steps[:, None]).view(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        """Overwrites `x`: fresh memory costs as much as the arithmetic around the product."""
        x = x.sub_(self.mean)
        exact = x[..., self.exact]
        step = _reach(x.mul_(self.gain)) / 127
        product = torch.ops.onednn.qlinear_pointwise(
            _low_bytes(x, step, 128),
            1.0,
            128,
            self.packed,
            self.steps,
            self.zeros,
            None,
            1.0,
            0,
            x.dtype,
            "none",
            [],
            "",
        )
        product.mul_(step).add_(self.bias)
        if len(self.exact):
            product.flatten(0, -2).addmm_(exact.flatten(0, -2), self.exact_weight)
        return product


@functools.cache
def kernel_works(precision: torch.dtype) -> bool:
    """Tries that format's layer once. Its calls are undocumented, so any release of PyTorch may change or drop them."""
    seeded = torch.Generator().manual_seed(0)
    weight, bias, x = (torch.randn(shape, generator=seeded) for shape in [(32, 64), (32,), (1, 8, 64)])
    expected = x @ weight.T + bias
    try:
        if precision == torch.int8:
            got = Int8Linear(weight, bias, torch.zeros(64), torch.ones(64))(x)
        else:
            got = PackedLinear(weight.to(precision), bias.to(precision))(x.to(precision))
        torch.testing.assert_close(got.float(), expected, rtol=0, atol=0.1 * expected.std().item())
    except Exception as error:
        log.warning("This PyTorch's oneDNN kernels are not as expected, so BIND uses slower ones: %s", error)
        return False
    return True


def _reach(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min_(1e-12)


def _low_bytes(scratch: Tensor, step: Tensor, zero: int = 0) -> Tensor:
    """round(scratch / step) + zero, modulo 256. It overwrites `scratch`, and is five times faster than `round`."""
    return scratch.mul_(1 / step).add_(ROUNDER + 256 + zero).view(torch.int32).to(torch.uint8)
