"""Which published models a checkpoint sits on."""

import hashlib
from typing import NamedTuple

import pydantic
from pydantic import NonNegativeInt, PositiveInt

from bind.model.features import Widths

HEAD_WIDTH = 64


class Grids(NamedTuple):
    """Patches along each side of the square that each image tower sees."""

    dino: int
    siglip: int

    def at_most(self, limit: "Grids") -> "Grids":
        return Grids(*map(min, self, limit))


class Published(pydantic.BaseModel, frozen=True, extra="forbid"):
    hub_id: str
    revision: str = pydantic.Field(pattern="^[0-9a-f]{40}$")  # a commit, since a branch may move


class Tower(Published, frozen=True):
    width: int = pydantic.Field(gt=0, multiple_of=HEAD_WIDTH)
    layers: PositiveInt = 12

    @property
    def key(self) -> str:
        """The same for towers that give the same features at any one grid."""
        return hashlib.sha1(self.model_dump_json(exclude={"grid"}).encode()).hexdigest()[:12]


class ImageTower(Tower, frozen=True):
    patch: PositiveInt  # pixels a side
    grid: PositiveInt
    taps: tuple[NonNegativeInt, ...] = pydantic.Field(min_length=1)  # the layers that are read, counted from 0

    @pydantic.model_validator(mode="after")
    def _taps_exist(self) -> "ImageTower":
        if list(self.taps) != sorted(set(self.taps)) or self.taps[-1] >= self.layers:
            raise ValueError(f"taps must rise, and stay below {self.layers}")
        return self


class Towers(pydantic.BaseModel, frozen=True, extra="forbid"):
    look: ImageTower  # a DINOv2: where things are
    meaning: ImageTower | None = None  # a SigLIP: what they are. The paper's own model has none
    text: Tower  # a SigLIP 2

    @pydantic.model_validator(mode="after")
    def _share_a_space(self) -> "Towers":
        if self.meaning and (self.meaning.width != self.text.width or self.meaning.taps != (self.meaning.layers - 1,)):
            raise ValueError("the meaning tower must have the text tower's width, and tap its last layer alone")
        return self

    @property
    def widths(self) -> Widths:
        return Widths(self.look.width, len(self.look.taps), self.text.width, one_tower=self.meaning is None)

    @property
    def grids(self) -> Grids:
        return Grids(self.look.grid, self.meaning.grid if self.meaning else 0)

    @property
    def key(self) -> str:
        """The same for towers that give the same features at any one grid."""
        return hashlib.sha1(self.at(Grids(1, 1)).model_dump_json().encode()).hexdigest()[:12]

    def at(self, grids: Grids) -> "Towers":
        look = self.look.model_copy(update={"grid": grids.dino})
        meaning = self.meaning and self.meaning.model_copy(update={"grid": grids.siglip})
        return Towers(look=look, meaning=meaning, text=self.text)


_SIGLIP, _SIGLIP_REVISION = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
# What a training config gets if it names none, and what every checkpoint of formats 1 and 2 was made on.
DEFAULT_TOWERS = Towers(
    look=ImageTower(
        hub_id="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        width=384,
        patch=14,
        grid=36,
        taps=(2, 5, 8, 11),
    ),
    meaning=ImageTower(hub_id=_SIGLIP, revision=_SIGLIP_REVISION, width=768, patch=16, grid=20, taps=(11,)),
    text=Tower(hub_id=_SIGLIP, revision=_SIGLIP_REVISION, width=768),
)
