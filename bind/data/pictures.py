"""Any picture -> upright RGB, and the one place that maps between its pixels and the model's unit square."""

import io
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from bind.data.colour import to_srgb
from bind.errors import InputError

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".gif", ".bmp"}
)
MAX_PIXELS = 260_000_000  # above the 200 MP of the largest phone cameras
WORKING_SIDE = 1024  # detail that the towers can use; a picture is read no larger than it takes to keep this
TILED_SIDE = 2 * WORKING_SIDE  # the same for a closer look

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit would refuse a 200 MP photo

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_TURNS[orientation] for orientation in (5, 6, 7, 8)}


@dataclass(frozen=True, eq=False)
class Picture:
    """An upright RGB picture. `image` may be smaller than `size`, the upright original's width and height."""

    image: Image.Image
    size: tuple[int, int]
    name: str
    left_out: str | None = None  # a sentence, where the file holds further pages or frames

    def square(self, side: int) -> NDArray[np.uint8]:
        """Squashed to (side, side, 3), never cropped, so that the unit square covers the whole picture."""
        return np.array(self.image.resize((side, side), Image.Resampling.BILINEAR, reducing_gap=3))

    def part(self, unit_xyxy: ArrayLike) -> "Picture":
        """What lies in a box of the unit square."""
        left, top, right, bottom = to_pixels(unit_xyxy, self.image.size).round().astype(int).tolist()
        left, top = min(left, self.image.width - 1), min(top, self.image.height - 1)
        box = left, top, max(right, left + 1), max(bottom, top + 1)
        image = self.image if box == (0, 0, *self.image.size) else self.image.crop(box)
        return Picture(image, image.size, self.name)


PictureSource = str | os.PathLike[str] | Image.Image | Picture


def to_pixels(unit_xyxy: ArrayLike, size: tuple[int, int]) -> NDArray[np.float32]:
    """Boxes in the unit square -> the upright original's pixels, clipped to the picture."""
    return (np.clip(unit_xyxy, 0, 1) * np.tile(size, 2)).astype(np.float32)


def to_unit(pixel_xyxy: ArrayLike, size: tuple[int, int]) -> NDArray[np.float32]:
    """Boxes in the upright original's pixels -> the unit square, clipped to the picture."""
    return np.clip(np.divide(pixel_xyxy, np.tile(size, 2)), 0, 1).astype(np.float32)


def load_picture(source: PictureSource, *, name: str | None = None, keep: int | None = None) -> Picture:
    """Read a file or a PIL image, by its content and not its extension.

    With `keep`, a large picture is reduced as it is read, with both sides at least that long.
    Raises `InputError`, naming the file and the cause.
    """
    if isinstance(source, Picture):
        return source
    if not isinstance(source, str | os.PathLike | Image.Image):
        raise InputError(f"A picture must be a path or a PIL image, not {type(source).__name__}.")
    name, left_out = name or ("the picture" if isinstance(source, Image.Image) else Path(source).name), None
    with _naming_faults(name):
        if isinstance(source, Image.Image):
            _check_size(source, name)
            source.load()
            image, size = source, source.size
        else:
            image, size, left_out = _decode(Path(source), name, keep)
        turn = _turn(image)
        # Each step drops the one before, so that a huge picture is held at full size at most twice.
        image = to_srgb(image, max(1, min(image.size) // keep) if keep else 1)
    if turn is not None:
        image, size = image.transpose(turn), size[::-1] if turn in _SIDEWAYS else size
    elif image is source:
        image = image.copy()
    image.info = {}  # no orientation to apply twice, and no GPS position to pass on
    return Picture(image, size, name, left_out)


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"Cannot read {name}: there is no such file.") from None
    except IsADirectoryError:
        raise InputError(f"Cannot read {name}: it is a folder, not a picture.") from None
    except PermissionError:
        raise InputError(f"Cannot read {name}: permission was denied.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"Cannot read {name}: it is not a JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP picture, or is cut short."
        ) from None
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each decoder has its own kind
        raise InputError(f"Cannot read {name}: the file is damaged or cut short.") from error


def upright_size(path: Path, name: str) -> tuple[int, int]:
    """From the header alone."""
    with _naming_faults(name), path.open("rb") as file:
        image = _open(file, name)
        sideways = image.format != "TIFF" and _turn(image) in _SIDEWAYS  # Pillow gives a TIFF's size upright
        return image.size[::-1] if sideways else image.size


def _too_large(name: str) -> InputError:
    return InputError(f"Cannot read {name}: it has more than {MAX_PIXELS // 10**6} million pixels.")


def _check_size(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    if not image.width * image.height:
        raise InputError(f"Cannot read {name}: it has no pixels.")


def _open(file: BinaryIO, name: str) -> Image.Image:
    if not file.read(1):
        raise InputError(f"Cannot read {name}: the file is empty.")
    file.seek(0)
    image = Image.open(file, formats=FORMATS)
    _check_size(image, name)
    return image


def _decode(path: Path, name: str, keep: int | None) -> tuple[Image.Image, tuple[int, int], str | None]:
    """-> the decoded picture, its size before any reduction, and what else the file holds."""
    with path.open("rb") as file:
        image = _open(file, name)
        if image.format not in ("JPEG", "MPO"):
            left_out = _further_pages(path, name) if getattr(image, "is_animated", False) else None
            image.load()
            return image, image.size, left_out
        size = image.size
        try:
            return _decode_jpeg(image, keep), size, None
        except OSError:
            # Given the end marker that it lacks, the decoder finishes, and paints what was lost flat grey.
            image = _decode_jpeg(Image.open(io.BytesIO(path.read_bytes() + b"\xff\xd9"), formats=["JPEG"]), keep)
            tolerated = max(17, image.height // 50)  # rows: one line of JPEG blocks, or 2%
            foot = np.asarray(image.crop((0, max(0, image.height - tolerated), image.width, image.height)))
            if np.isin(foot, (127, 128)).all():
                raise
            return image, size, None


def _further_pages(path: Path, name: str) -> str | None:
    """A TIFF's thumbnails and masks are no pages."""
    with Image.open(path, formats=FORMATS) as image:
        if image.format != "TIFF":
            return f"Only the first frame of {name} was read."
        with suppress(OSError, ValueError, SyntaxError, TypeError):  # a damaged page is left out too
            later = itertools.islice(ImageSequence.Iterator(image), 1, None)
            if all(page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 0b101 for page in later):
                return None
    return f"Only the first page of {name} was read. Save the other pages as pictures of their own."


def _decode_jpeg(image: Image.Image, keep: int | None) -> Image.Image:
    if keep:
        image.draft(None, (keep, keep))
    image.load()
    return image


def _turn(image: Image.Image) -> Image.Transpose | None:
    """What makes the picture upright. `ImageOps.exif_transpose` rewrites the EXIF block, and fails on a damaged one."""
    try:  # PNG's own method would decode the pixels to look behind them
        return _TURNS.get(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF fails in many ways, and a viewer shows such a photo unturned too
        return None
