"""The frozen encoders: DINOv2 for where things are, SigLIP 2 for what they are and for text.

All three are the same pre-norm transformer, written once here so that each number format runs the same definition
and start-up need not import `transformers`. The tests compare them with that library's.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.errors import InputError
from bind.towers.description import HEAD_WIDTH, ImageTower, Tower
from bind.towers.hardware import Hardware, Linear

TEXT_TOKENS = 64  # SigLIP 2 pads every phrase to this length and reads the last position
GELU = torch.ops.aten.gelu_  # in place


@dataclass(frozen=True)
class Parts:
    """Makes layers for some hardware from a published model's tensors, by their names there."""

    read: Callable[[str], Tensor]
    hardware: Hardware
    int8_statistics: Mapping[str, Tensor]  # by a linear layer's first name: what int8 must know of its input
    epsilon: float = 1e-6  # of the layer norms

    def linear(self, *names: str, gain: str | None = None) -> Linear:
        """One layer that gives the outputs of all `names`, times the tensor `gain`."""
        weight, bias = (_join([self.read(f"{name}.{part}") for name in names]) for part in ("weight", "bias"))
        if gain:
            weight, bias = weight * self.read(gain)[:, None], bias * self.read(gain)
        statistics = self.int8_statistics.get(names[0])
        return self.hardware.linear(weight.flatten(1), bias, None if statistics is None else statistics.float())

    def norm(self, name: str) -> Linear:
        weight, bias = (self.hardware.place(self.read(f"{name}.{part}")) for part in ("weight", "bias"))
        # Not a closure over `self`, which would keep the model's file in memory.
        return functools.partial(
            F.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias, eps=self.epsilon
        )


def _join(tensors: list[Tensor]) -> Tensor:
    return torch.cat(tensors) if len(tensors) > 1 else tensors[0]


class FeedForward(NamedTuple):
    norm: Linear
    widen: Linear
    narrow: Linear
    activation: Linear

    def __call__(self, x: Tensor) -> Tensor:
        return self.narrow(self.activation(self.widen(self.norm(x)))).add_(x)

    @classmethod
    def of_siglip(cls, parts: Parts, norm: str, mlp: str) -> "FeedForward":
        # SigLIP's tanh form takes a CPU three times as long, and differs by less than int8 or bfloat16 round away.
        gelu = functools.partial(GELU, approximate="tanh") if parts.hardware.precision == torch.float32 else GELU
        return cls(parts.norm(norm), parts.linear(f"{mlp}.fc1"), parts.linear(f"{mlp}.fc2"), gelu)


class Layer(NamedTuple):
    norm: Linear
    qkv: Linear
    out: Linear
    feed_forward: FeedForward
    hardware: Hardware

    def __call__(self, x: Tensor, kept: slice = slice(None)) -> Tensor:
        """(B, N, width) -> the same, for the tokens `kept`."""
        query, key, value = self.qkv(self.norm(x)).unflatten(-1, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        return self.feed_forward(self.out(self.hardware.attend(query[:, :, kept], key, value)).add_(x[:, kept]))

    @classmethod
    def of_dino(cls, parts: Parts, at: str) -> "Layer":
        qkv = parts.linear(*(f"{at}.attention.attention.{name}" for name in ("query", "key", "value")))
        out = parts.linear(f"{at}.attention.output.dense", gain=f"{at}.layer_scale1.lambda1")
        narrow = parts.linear(f"{at}.mlp.fc2", gain=f"{at}.layer_scale2.lambda1")
        feed_forward = FeedForward(parts.norm(f"{at}.norm2"), parts.linear(f"{at}.mlp.fc1"), narrow, GELU)
        return cls(parts.norm(f"{at}.norm1"), qkv, out, feed_forward, parts.hardware)

    @classmethod
    def of_siglip(cls, parts: Parts, at: str) -> "Layer":
        qkv = parts.linear(*(f"{at}.self_attn.{name}_proj" for name in "qkv"))
        out = parts.linear(f"{at}.self_attn.out_proj")
        feed_forward = FeedForward.of_siglip(parts, f"{at}.layer_norm2", f"{at}.mlp")
        return cls(parts.norm(f"{at}.layer_norm1"), qkv, out, feed_forward, parts.hardware)


def _check_width(positions: Tensor, tower: Tower) -> None:
    if positions.shape[-1] != tower.width:
        raise InputError(f"{tower.hub_id} has the width {positions.shape[-1]}, and the config says {tower.width}.")


class Patches:
    """Normalised pixels (B, side, side, 3) -> tokens (B, N, width), with positions stretched to their grid."""

    def __init__(self, project: Linear, positions: Tensor, tower: ImageTower, hardware: Hardware) -> None:
        _check_width(positions, tower)
        self.project, self.patch, self.dtype, self.device = project, tower.patch, hardware.dtype, hardware.device
        self.positions = positions.T.unflatten(1, (round(len(positions) ** 0.5), -1)).to(hardware.device, copy=True)
        self.stretched: dict[int, Tensor] = {}

    def __call__(self, pixels: Tensor) -> Tensor:
        grid = pixels.shape[1] // self.patch
        if grid not in self.stretched:
            positions = F.interpolate(self.positions[None], (grid, grid), mode="bicubic")
            self.stretched[grid] = positions.flatten(2).mT.contiguous().to(self.dtype)
        cells = pixels.reshape(-1, grid, self.patch, grid, self.patch, 3).permute(0, 1, 3, 5, 2, 4)
        return self.project(cells.reshape(len(pixels), grid * grid, -1).to(self.dtype)) + self.stretched[grid]


class DinoTower:
    def __init__(self, parts: Parts, tower: ImageTower) -> None:
        positions, project = parts.read("embeddings.position_embeddings")[0], "embeddings.patch_embeddings.projection"
        self.patches = Patches(parts.linear(project), positions[1:], tower, parts.hardware)
        self.summary = parts.hardware.place(parts.read("embeddings.cls_token") + positions[0])
        self.layers = [Layer.of_dino(parts, f"encoder.layer.{index}") for index in range(tower.taps[-1] + 1)]
        self.taps = tower.taps
        self.norm = parts.norm("layernorm")

    def tokens(self, pixels: Tensor) -> Tensor:
        """uint8 (B, side, side, 3) -> the first layer's input (B, 1 + h * w, width)."""
        pixels = pixels.to(self.patches.device)
        mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=pixels.device)
        return torch.cat([self.summary.expand(len(pixels), -1, -1), self.patches((pixels / 255 - mean) / std)], 1)

    def __call__(self, pixels: Tensor) -> Tensor:
        """The same -> (B, h, w, taps * width)."""
        x, taps = self.tokens(pixels), []
        for index, layer in enumerate(self.layers):
            x = layer(x)
            if index in self.taps:
                taps.append(self.norm(x[:, 1:]))
        return torch.cat(taps, -1).unflatten(1, (pixels.shape[1] // self.patches.patch, -1))


class SiglipTower:
    def __init__(self, parts: Parts, tower: ImageTower) -> None:
        at, read = "vision_model", parts.read
        positions, project = read(f"{at}.embeddings.position_embedding.weight"), f"{at}.embeddings.patch_embedding"
        self.patches = Patches(parts.linear(project), positions, tower, parts.hardware)
        self.layers = [Layer.of_siglip(parts, f"{at}.encoder.layers.{index}") for index in range(tower.layers)]
        self.norm = parts.norm(f"{at}.post_layernorm")
        # The pooling head has one learned query, so its keys reduce to a score for each of its heads.
        weights, biases = (read(f"{at}.head.attention.in_proj_{part}").chunk(3) for part in ("weight", "bias"))
        out, out_bias = (read(f"{at}.head.attention.out_proj.{part}") for part in ("weight", "bias"))
        query = F.linear(read(f"{at}.head.probe").flatten(), weights[0], biases[0]).view(-1, HEAD_WIDTH, 1)
        self.scores = parts.hardware.place(
            (query * weights[1].view(len(query), HEAD_WIDTH, -1)).sum(1) / HEAD_WIDTH**0.5
        )
        self.value, self.out = parts.hardware.linear(weights[2], biases[2]), parts.hardware.linear(out, out_bias)
        # A token that goes through the head alone needs no scores, and its two projections are joined.
        self.alone = parts.hardware.linear(out @ weights[2], out @ biases[2] + out_bias)
        self.head = FeedForward.of_siglip(parts, f"{at}.head.layernorm", f"{at}.head.mlp")

    def _tokens(self, pixels: Tensor) -> Tensor:
        x = self.patches(pixels.to(self.patches.device) / 127.5 - 1)
        for layer in self.layers:
            x = layer(x)
        return self.norm(x)

    def __call__(self, pixels: Tensor) -> Tensor:
        """uint8 (B, side, side, 3) -> each patch's unit embedding (B, g, g, width)."""
        x = F.normalize(self.head(self.alone(self._tokens(pixels))).float(), dim=-1)
        return x.unflatten(1, (pixels.shape[1] // self.patches.patch, -1))

    def pooled(self, pixels: Tensor) -> Tensor:
        """The same -> SigLIP's own unit embedding of each whole picture (B, width)."""
        tokens = self._tokens(pixels)
        attention = (tokens @ self.scores.T).softmax(1)  # (B, N, heads)
        values = self.value(attention.mT @ tokens).unflatten(-1, (-1, HEAD_WIDTH))  # (B, heads, heads, d)
        joined = values.diagonal(dim1=1, dim2=2).mT.flatten(1)
        return F.normalize(self.head(self.out(joined)).float(), dim=-1)


class TextTower:
    def __init__(self, parts: Parts, tower: Tower, table: Tensor) -> None:
        """`table` holds the 256,000 token embeddings. It is never copied, so it may stay memory-mapped."""
        at, self.table, self.hardware = "text_model", table, parts.hardware
        self.positions = parts.read(f"{at}.embeddings.position_embedding.weight").clone()
        _check_width(self.positions, tower)
        self.layers = [Layer.of_siglip(parts, f"{at}.encoder.layers.{index}") for index in range(tower.layers)]
        self.norm, self.head = parts.norm(f"{at}.final_layer_norm"), parts.linear(f"{at}.head")

    def __call__(self, tokens: Tensor) -> Tensor:
        """Token ids (B, 64) -> unit embeddings (B, width)."""
        x = self.hardware.place(self.table[tokens] + self.positions)
        for layer in self.layers[:-1]:
            x = layer(x)
        return F.normalize(self.head(self.norm(self.layers[-1](x, slice(-1, None))[:, 0])).float(), dim=-1)
