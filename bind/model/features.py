"""What the image towers hand to the network, and its sizes."""

from typing import NamedTuple

from torch import Tensor


class Widths(NamedTuple):
    look: int = 384  # of one DINOv2 layer
    taps: int = 4  # how many of those layers are concatenated
    meaning: int = 768  # of the text's space
    one_tower: bool = False  # no image tower is in the text's space, so the network learns its way there

    @property
    def patch(self) -> int:
        """Of an aligned patch: what it is, then how it looks, each of unit length."""
        return self.meaning + self.look


class Features(NamedTuple):
    """What the image towers see in a batch of pictures."""

    dino: Tensor  # (B, h, w, taps * look)
    siglip: Tensor  # (B, g, g, meaning), unit length, in the text's space; g is 0 with one tower
