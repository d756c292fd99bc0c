"""A training photo: the files that it is drawn from, and all that its sources say of it."""

from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageOps

from bind.data.coco import check_size, report
from bind.data.pictures import WORKING_SIDE, Picture, load_picture, to_pixels
from bind.errors import InputError
from bind.towers.encoders import Grids

Corners = tuple[float, ...]  # xyxy in the unit square
WHOLE: Corners = (0, 0, 1, 1)


@dataclass(frozen=True, slots=True)
class Box:
    xyxy: Corners
    word: str | None  # None where the source is nameless
    crowd: bool  # neither right nor wrong


@dataclass(frozen=True, slots=True)
class Piece:
    """The `crop` of a file, shown at `place`."""

    path: Path
    labelled_size: tuple[int, int] | None = None
    crop: Corners = WHOLE
    place: Corners = WHOLE
    mirrored: bool = False

    def picture(self) -> Picture:
        part = load_picture(self.path, keep=WORKING_SIDE).part(self.crop)
        return Picture(ImageOps.mirror(part.image), part.size, part.name) if self.mirrored else part


@dataclass(slots=True)
class Photo:
    """One file, or a collage of several. Two sources that hold the same file share one."""

    pieces: tuple[Piece, ...]
    key: str  # a hash of what it shows, which names its files in the cache
    grids: Grids
    weight: float
    taught: bool = False
    boxes: list[Box] = field(default_factory=list)
    judged: frozenset[str] = frozenset()  # the classes of which every instance is boxed
    captions: list[list[str]] = field(default_factory=list)  # each caption's noun phrases

    def picture(self) -> Picture:
        if len(self.pieces) == 1:
            return self.pieces[0].picture()
        page = Image.new("RGB", (WORKING_SIDE, WORKING_SIDE))
        for piece in self.pieces:
            left, top, right, bottom = to_pixels(piece.place, page.size).round().astype(int).tolist()
            page.paste(piece.picture().image.resize((right - left, bottom - top)), (left, top))
        return Picture(page, page.size, self.key)


def check_readable(photos: list[Photo]) -> None:
    faults = []
    for path, labelled_size in {piece.path: piece.labelled_size for own in photos for piece in own.pieces}.items():
        try:
            size = load_picture(path, name=str(path), keep=32).size
            check_size(str(path), size, labelled_size or size)
        except InputError as error:
            faults.append(str(error))
    report("The training data", faults)
