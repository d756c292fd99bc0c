"""Any picture -> upright RGB, and the one place that maps between its pixels and the model's unit square."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from bind.errors import InputError

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".gif", ".bmp"}
)
MAX_PIXELS = 260_000_000  # above the 200 MP of the largest phone cameras
WORKING_SIDE = 1024  # detail that the towers can use; a JPEG is decoded no larger than it takes to keep this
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

    `keep` lets a large JPEG be decoded at reduced size, with both sides at least that long.
    Raises `InputError`, naming the file and the cause.
    """
    if isinstance(source, Picture):
        return source
    if not isinstance(source, str | os.PathLike | Image.Image):
        raise InputError(f"A picture must be a path or a PIL image, not {type(source).__name__}.")
    name = name or ("the picture" if isinstance(source, Image.Image) else Path(source).name)
    try:
        if isinstance(source, Image.Image):
            _check_size(source, name)
            source.load()
            image, size = source, source.size
        else:
            image, size = _decode(Path(source), name, keep)
        turn = _turn(image)
        upright = _rgb(image)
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
    if turn is not None:
        upright = upright.transpose(turn)
        size = size[::-1] if turn in _SIDEWAYS else size
    upright.info = {}  # no orientation to apply twice, and no GPS position to pass on
    return Picture(upright, size, name)


def pictures_in(folder: Path) -> list[Path]:
    """The folder's own picture files, by name, without the hidden copies that macOS leaves."""
    paths = sorted(p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and not p.name.startswith("."))
    if not paths:
        raise InputError(f"The folder {folder} holds no pictures.")
    return paths


def _too_large(name: str) -> InputError:
    return InputError(f"Cannot read {name}: it has more than {MAX_PIXELS // 10**6} million pixels.")


def _check_size(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    if not image.width * image.height:
        raise InputError(f"Cannot read {name}: it has no pixels.")


def _decode(path: Path, name: str, keep: int | None) -> tuple[Image.Image, tuple[int, int]]:
    """-> the decoded picture, and its size before any reduction."""
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"Cannot read {name}: the file is empty.")
    with path.open("rb") as file:
        image: Image.Image = Image.open(file, formats=FORMATS)
        _check_size(image, name)
        if image.format not in ("JPEG", "MPO"):
            image.load()
            return image, image.size
        size = image.size
        try:
            return _decode_jpeg(image, keep), size
        except OSError:
            # Given the end marker that it lacks, the decoder finishes, and paints what was lost flat grey.
            image = _decode_jpeg(Image.open(io.BytesIO(path.read_bytes() + b"\xff\xd9"), formats=["JPEG"]), keep)
            tolerated = max(17, image.height // 50)  # rows: one line of JPEG blocks, or 2%
            foot = np.asarray(image.crop((0, max(0, image.height - tolerated), image.width, image.height)))
            if np.isin(foot, (127, 128)).all():
                raise
            return image, size


def _decode_jpeg(image: Image.Image, keep: int | None) -> Image.Image:
    if keep:
        image.draft(None, (keep, keep))
    image.load()
    return image


def _turn(image: Image.Image) -> Image.Transpose | None:
    """What makes the picture upright. `ImageOps.exif_transpose` rewrites the EXIF block, and fails on a damaged one."""
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF fails in many ways, and a viewer shows such a photo unturned too
        return None


def _rgb(image: Image.Image) -> Image.Image:
    """A new 8-bit RGB image, with anything transparent on white."""
    if image.mode.startswith("I") or image.mode == "F":
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
        whites = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
        white = next((w for w in whites if values.max() <= w), values.max())
        grey = (values.clip(0) * (255 / white)).round().astype(np.uint8)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey).convert("RGB")
    if image.has_transparency_data:
        clear = image.convert("RGBA")
        page = Image.new("RGB", image.size, "white")
        page.paste(clear, mask=clear)
        return page
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        try:
            printed = ImageCms.profileToProfile(
                image, ImageCms.getOpenProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
        except ImageCms.PyCMSError:  # a damaged profile: the plain conversion is close enough
            printed = None
        return printed or image.convert("RGB")
    return image.convert("RGB")
