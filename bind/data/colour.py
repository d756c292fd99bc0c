"""Any decoded picture's values -> 8-bit sRGB."""

import io
from collections.abc import Callable, Iterator

import numpy as np
from PIL import ExifTags, Image, ImageCms

STRIP_PIXELS = 4_000_000  # converted at a time, so that no step copies the whole of a huge picture
SAMPLED_SIDE = 1024  # of the grid of pixels that decides a deep grey picture's contrast
OUTLIERS = 0.1  # percent at each end: a sensor's dead and hot pixels

Step = Callable[[Image.Image], Image.Image]


def to_srgb(image: Image.Image, reduction: int = 1) -> Image.Image:
    """With its colour profile applied, anything transparent on white, and each side divided by `reduction`.

    Where there is nothing to do, it is the image itself.
    """
    deep = image.mode.startswith("I") or image.mode == "F"
    profile = None if deep else _profile(image)
    if image.mode == "RGB" and not profile and not image.has_transparency_data:
        return image.reduce(reduction) if reduction > 1 else image
    convert = _grey_levels(image) if deep else lambda strip: _on_white(strip, profile)
    result = Image.new("RGB", (-(-image.width // reduction), -(-image.height // reduction)))
    for top, strip in _strips(image, reduction):
        result.paste(convert(strip).reduce(reduction), (0, top // reduction))
    return result


def _strips(image: Image.Image, multiple: int) -> Iterator[tuple[int, Image.Image]]:
    rows = max(1, STRIP_PIXELS // image.width // multiple) * multiple
    for top in range(0, image.height, rows):
        yield top, image.crop((0, top, image.width, min(top + rows, image.height)))


def _profile(image: Image.Image) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or made for other channels, which viewers ignore too."""
    mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB")
    if not (content := image.info.get("icc_profile")):
        return None
    try:
        profile = ImageCms.getOpenProfile(io.BytesIO(content))
        if ImageCms.getProfileDescription(profile).startswith("sRGB IEC61966"):
            return None
        return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


def _on_white(strip: Image.Image, profile: ImageCms.ImageCmsTransform | None) -> Image.Image:
    clear = strip.convert("RGBA") if strip.has_transparency_data else None
    solid = clear or strip
    solid = profile.apply(solid.convert(profile.input_mode)) if profile else solid.convert("RGB")
    return Image.composite(solid, Image.new("RGB", strip.size, "white"), clear) if clear else solid


def _grey_levels(image: Image.Image) -> Step:
    """A picture that uses most of its type's range keeps its tones. Any other, as a thermal camera's, is stretched."""
    grid = image.resize((min(image.width, SAMPLED_SIDE), min(image.height, SAMPLED_SIDE)), Image.Resampling.NEAREST)
    values, clear = np.asarray(grid, dtype=np.float64), image.info.get("transparency", np.nan)
    values = values[np.isfinite(values) & (values != clear)]
    black, white = np.percentile(values, (OUTLIERS, 100 - OUTLIERS)) if values.size else (0, 0)
    if black == white and values.size:  # a few stars in a black sky
        black, white = values.min(), values.max()
    full = next((full for full in (1, 255, 65535) if white <= full), white)
    if black == white or (black >= 0 and white - black > full / 2):
        black, white = 0, full
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0:  # X-rays: zero is white
        black, white = white, black

    def convert(strip: Image.Image) -> Image.Image:
        levels = np.asarray(strip, dtype=np.float64)
        grey = np.nan_to_num((levels - black) * (255 / (white - black))).clip(0, 255).round().astype(np.uint8)
        grey[levels == clear] = 255
        return Image.fromarray(grey).convert("RGB")

    return convert
