"""The towers' matrix products on a CPU, by oneDNN's fastest kernels."""

import functools
import logging

import torch
from torch import Tensor

ROUNDER = 2.0**23  # added to a float32, it leaves the nearest whole number in the lowest bits
WEIGHT_STEPS = 63  # 7 bits, because AVX2 sums two products in 16 bits and 8 would overflow them
MOST_EXACT, LOUD = 48, 5  # input channels kept in float32: those that sway the output so many times the median
SMOOTHING = 0.5  # how much of the input channels' imbalance the weights take over
HEADROOM, UNSATURATED = 64, 0.004  # taken from attention's logits; the sigmoid up to which it equals exp in bfloat16
MANY_TOKENS = 256  # from which attention is quicker a head at a time
log = logging.getLogger(__name__)


class PackedLinear:
    """bfloat16. `F.linear` would rebuild the layout at every call."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight, 512), bias

    def __call__(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, "none", [], "")


def attend_in_bfloat16(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Three (B, heads, N, d) -> (B, N, heads, d), three times as fast as PyTorch's fused kernel.

    Far below zero a sigmoid is an exponential, and oneDNN can apply it within the product. That spares the softmax.
    """
    # A softmax ignores the shift, and after it every row has a logit of zero or more, so that no row underflows.
    key = ((key - key.mean(2, keepdim=True)) * key.shape[-1] ** -0.5).contiguous()
    if key.shape[2] < MANY_TOKENS:
        return ((query @ key.mT).softmax(-1) @ value).transpose(1, 2)
    query, lowered = query.contiguous(), key.new_full(key.shape[2:3], -HEADROOM)
    attended = []
    for queries, keys, values in zip(*(part.flatten(0, 1) for part in (query, key, value)), strict=True):
        weights = torch.ops.mkldnn._linear_pointwise(queries, keys, lowered, "sigmoid", [], "")
        total = weights.sum(-1, keepdim=True)
        if total.max() > UNSATURATED:  # about one head in a hundred
            attended.append((queries @ keys.T).softmax(-1) @ values)
        else:
            attended.append((weights @ values).div_(total))
    return torch.stack(attended).unflatten(0, query.shape[:2]).transpose(1, 2)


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
        self.gain, mean = (1 / balance).index_fill(0, self.exact, 0), mean.index_fill(0, self.exact, 0)
        self.offset, self.bias = -mean * self.gain, bias + weight @ mean
        weight = weight * balance.index_fill(0, self.exact, 0)
        self.steps = _reach(weight)[:, 0] / WEIGHT_STEPS
        self.packed = torch.ops.onednn.qlinear_prepack(_low_bytes(weight, self.steps[:, None]).view(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        """Overwrites `x`: fresh memory costs as much as the arithmetic around the product."""
        exact = x.index_select(-1, self.exact)
        step = _reach(torch.addcmul(self.offset, x, self.gain, out=x)) / 127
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
        torch.addcmul(self.bias, product, step, out=product)
        if len(self.exact):
            product.flatten(0, -2).addmm_(exact.flatten(0, -2), self.exact_weight)
        return product


@functools.cache
def kernel_works(precision: torch.dtype) -> bool:
    """Tries that format's layer once. Its calls are undocumented, so any release of PyTorch may change or drop them."""
    seeded = torch.Generator().manual_seed(0)
    weight, bias, x = (torch.randn(shape, generator=seeded) for shape in [(32, 64), (32,), (1, MANY_TOKENS, 64)])
    expected = x @ weight.T + bias
    try:
        if precision == torch.int8:
            got = Int8Linear(weight, bias, torch.zeros(64), torch.ones(64))(x)
        else:
            got = PackedLinear(weight.to(precision), bias.to(precision))(x.to(precision))
            attended = attend_in_bfloat16(*[x[None].to(precision)] * 3)[:, :, 0].float()
            torch.testing.assert_close(attended, (x @ x.mT / 8).softmax(-1) @ x, rtol=0, atol=0.3)
        torch.testing.assert_close(got.float(), expected, rtol=0, atol=0.1 * expected.std().item())
    except Exception as error:
        log.warning("This PyTorch's oneDNN kernels are not as expected, so BIND uses slower ones: %s", error)
        return False
    return True


def _reach(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min_(1e-12)


def _low_bytes(scratch: Tensor, step: Tensor, zero: int = 0) -> Tensor:
    """round(scratch / step) + zero, modulo 256. It overwrites `scratch`, and is five times faster than `round`."""
    rounder = scratch.new_full(scratch.shape[-1:], ROUNDER + 256 + zero)
    return torch.addcmul(rounder, scratch, 1 / step, out=scratch).view(torch.int32).to(torch.uint8)
