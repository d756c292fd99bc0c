"""Records what int8 must know of each tower layer's input, then compares int8 with float32 on other photos and words.

python -m scripts.int8 data/train-coco
"""

import argparse
import random
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from bind.checkpoint.weights import Checkpoint
from bind.data.coco import read_coco
from bind.data.pictures import load_picture
from bind.files import write_atomically
from bind.towers.encoders import USUAL_INPUTS, PictureEncoder, TextEncoder, parts_of, reader
from bind.towers.hardware import Hardware, Linear
from bind.towers.transformer import Parts

PHOTOS, WORDS, CHECKED = 16, 60, 4
EXACT = ("patch_embedding", "text_model.head")  # they cost little, and their errors reach everything
SAMPLED = 200  # tokens a pass


@dataclass(frozen=True)
class Recording(Parts):
    inputs: dict[str, list[Tensor]] = field(default_factory=dict)

    def linear(self, *names: str, gain: str | None = None) -> Linear:
        layer = super().linear(*names, gain=gain)

        def record(x: Tensor) -> Tensor:
            tokens = x.flatten(0, -2)
            self.inputs[names[0]].append(tokens[torch.randperm(len(tokens))[:SAMPLED]].half())
            return layer(x)

        return layer if any(part in names[0] for part in EXACT) else record


def usual(inputs: Tensor) -> Tensor:
    """(tokens, n) -> mean and spread (2, n). The fourth power minds a channel's rare large values."""
    mean = inputs.mean(0)
    return torch.stack([mean, (inputs - mean).pow(4).mean(0).pow(0.25)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a COCO-format training set")
    args = parser.parse_args()
    torch.manual_seed(0)
    checkpoint, chance = Checkpoint.load(), random.Random(0)
    paths = chance.sample(sorted(read_coco(args.folder, strict_boxes=False).paths.values()), PHOTOS + CHECKED)
    words = chance.sample(checkpoint.vocabulary.words, WORDS + 5 * CHECKED)
    words = [word if index % 3 else f"a {word} beside the {words[index - 1]}" for index, word in enumerate(words)]
    pictures, grids = [load_picture(path) for path in paths], checkpoint.config.grids

    inputs: dict[str, list[Tensor]] = defaultdict(list)
    exact = Hardware.choose("cpu", torch.float32)

    def recording(name: str, hardware: Hardware) -> Parts:
        return Recording(reader(name), hardware, {}, inputs=inputs)

    see, read = PictureEncoder(exact, recording), TextEncoder(exact, recording)
    for picture in pictures[:PHOTOS]:
        see([picture], grids)
    for word in words[:WORDS]:
        read(word)
    layers = {name: usual(torch.cat(own).float()).half() for name, own in inputs.items()}
    write_atomically(USUAL_INPUTS, safetensors.torch.save(layers))

    rounded = Hardware.choose("cpu", torch.int8)
    see_int8, read_int8 = PictureEncoder(rounded, parts_of), TextEncoder(rounded, parts_of)
    for picture in pictures[PHOTOS:]:
        a, b = see([picture], grids), see_int8([picture], grids)
        dino, siglip = (F.cosine_similarity(*pair, -1).mean() for pair in zip(a, b, strict=True))
        print(f"{picture.name}: mean cosine, DINOv2 {dino:.4f}, SigLIP 2 {siglip:.4f}")
    mean = checkpoint.network.alignment.word_mean
    cosines = torch.stack([F.cosine_similarity(read(word) - mean, read_int8(word) - mean, 0) for word in words[WORDS:]])
    print(f"words: mean cosine {cosines.mean():.4f}, least {cosines.min():.4f}")


if __name__ == "__main__":
    main()
