"""SAM 2.1 tiny: a picture is encoded once, and each box then gives a map of where its object is."""

import functools
import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import binary_fill_holes
from torch import Tensor

from bind.data.pictures import Picture
from bind.towers.description import Published
from bind.towers.download import WEIGHTS, on_disk, reader
from bind.towers.hardware import Hardware

MODEL = Published(hub_id="facebook/sam2.1-hiera-tiny", revision="de431c4043854a71d8101e17995dfe596bf101a5")
LARGE_HOLE = 0.05  # of the object's area
SIDE = 672  # it was trained at 1024. At a multiple of 224, none of its attention windows is padded.
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Logits = NDArray[np.float32]  # (side / 4, side / 4), positive on the object
Progress = Callable[[str, float | None], None]  # what is being done, and its share if that is known


class Embedding(NamedTuple):
    """Each (1, channels, side / stride, side / stride)."""

    stride_4: Tensor
    stride_8: Tensor
    stride_16: Tensor

    @property
    def nbytes(self) -> int:
        return sum(level.nbytes for level in self)


class Sam:
    def __init__(self, hardware: Hardware, progress: Progress, side: int = SIDE) -> None:
        settings = json.loads(on_disk(MODEL, "config.json").read_bytes())
        on_disk(MODEL, WEIGHTS, lambda share: progress("Downloading the model for outlines (156 MB)…", share))
        progress("Loading the model for outlines…", None)
        from transformers import Sam2Config, Sam2Model  # takes seconds

        # The file is the video model's, whose picture parts are the same.
        parts = {name: settings[name] for name in ("vision_config", "prompt_encoder_config", "mask_decoder_config")}
        parts["prompt_encoder_config"]["image_size"] = side
        self.model, read = Sam2Model(Sam2Config(**parts)), reader(MODEL)
        self.model.load_state_dict({name: read(name) for name in self.model.state_dict()})
        self.model.to(hardware.device).eval().requires_grad_(False)
        # The rest stays float32, since bfloat16 cannot hold a box's corners.
        self.model.vision_encoder.to(torch.bfloat16 if hardware.dtype == torch.bfloat16 else torch.float32)
        self.side, self.device = side, hardware.device

    @torch.no_grad()
    def encode(self, picture: Picture) -> Embedding:
        pixels = torch.from_numpy(picture.square(self.side)).to(self.device) / 255
        pixels = (pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(STD)
        levels = self.model.vision_encoder(pixels.permute(2, 0, 1)[None]).fpn_hidden_states
        fine, middle, coarse = (level.float() for level in levels)
        decoder, no_memory = self.model.mask_decoder, self.model.no_memory_embedding.view(1, -1, 1, 1)
        return Embedding(decoder.conv_s0(fine), decoder.conv_s1(middle), (coarse + no_memory).contiguous())

    def in_box(self, embedding: Embedding, xyxy: NDArray[np.floating]) -> Logits:
        """The object of a box in the unit square.

        A large hole may be true, or SAM's doubt about what a cup holds. Its surest reading of the box then decides.
        """
        decode = functools.partial(self._decode, embedding, input_boxes=self._pixels(xyxy)[None, None])
        [logits] = decode(multimask_output=False)
        if binary_fill_holes(logits > 0).sum() <= (1 + LARGE_HOLE) * (logits > 0).sum():
            return logits
        return max(decode(multimask_output=True), key=lambda each: (each > 1).sum() / max(1, (each > -1).sum()))

    def at_point(self, embedding: Embedding, xy: NDArray[np.floating]) -> list[Logits]:
        """Three things of different sizes that a point in the unit square may mean, likeliest first."""
        return self._decode(embedding, input_points=self._pixels(xy)[None, None, None], multimask_output=True)

    def _pixels(self, unit: NDArray[np.floating]) -> Tensor:
        return torch.tensor(unit * self.side - 0.5, dtype=torch.float32, device=self.device)  # SAM adds the half back

    @torch.no_grad()
    def _decode(self, embedding: Embedding, **prompt: Tensor | bool) -> list[Logits]:
        output = self.model(image_embeddings=list(embedding), **prompt)
        return list(output.pred_masks[0, 0, output.iou_scores[0, 0].argsort(descending=True)].cpu().numpy())
