import io
import struct
import zlib

import numpy as np
import pytest
from known import photo
from PIL import Image, ImageCms, ImageOps

from bind import InputError
from bind.data import colour
from bind.data.pictures import load_picture, to_pixels, to_unit, upright_size

CLEAN = Image.open(photo("coffee")).convert("RGB").resize((300, 200))


def saved(path, image=CLEAN, **options):
    image.save(path, **options)
    return path


def distance(a, b):
    assert a.size == b.size
    return np.abs(np.asarray(a, dtype=float) - np.asarray(b.convert("RGB"), dtype=float)).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP"])
def test_every_format_is_read_by_content_whatever_its_extension(tmp_path, kind):
    picture = load_picture(saved(tmp_path / "photo.png", format=kind))
    assert picture.image.mode == "RGB"
    assert distance(picture.image, CLEAN) < 6


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tiff", "heic", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    reference = CLEAN.copy()
    reference.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(reference)
    path = saved(tmp_path / f"photo.{kind}", exif=exif.tobytes())
    assert upright_size(path, "photo") == upright.size
    with Image.open(path) as opened:
        for picture in (load_picture(path), load_picture(opened)):
            assert picture.size == upright.size
            assert distance(picture.image, upright) < 6
            assert distance(load_picture(picture.image).image, upright) < 6  # never turned twice


@pytest.mark.parametrize(
    "exif", [b"Exif\0\0garbage", b"Exif\0\0II*\0\xff\xff\xff\x7f", b"Exif\0\0MM\0*\0\0\0\x08\0\x09\x01\x12"]
)
@pytest.mark.parametrize("kind", ["jpg", "png", "webp"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_damaged_exif_costs_nothing(tmp_path, kind, exif):
    assert distance(load_picture(saved(tmp_path / f"photo.{kind}", exif=exif)).image, CLEAN) < 6


@pytest.mark.parametrize(
    ("mode", "kind"), [("L", "jpg"), ("CMYK", "jpg"), ("CMYK", "tiff"), ("P", "png"), ("1", "png")]
)
def test_colour_modes(tmp_path, mode, kind):
    image = CLEAN.convert(mode)
    assert distance(load_picture(saved(tmp_path / f"photo.{kind}", image)).image, image) < 6


@pytest.mark.parametrize(
    ("dtype", "white", "kind"),
    [("<u2", 65535, "png"), ("<u2", 65535, "tiff"), (">u2", 65535, "tiff"), ("f4", 1, "tiff")],
)
def test_deep_grey_is_scaled_and_not_clipped(tmp_path, dtype, white, kind):
    grey = CLEAN.convert("L")
    deep = Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype))
    assert distance(load_picture(saved(tmp_path / f"photo.{kind}", deep)).image, grey) < 1


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (Image.new("RGBA", (8, 8), (200, 0, 0, 0)), {}),
        (Image.new("LA", (8, 8), (0, 0)), {}),
        (Image.new("P", (8, 8), 0), {"transparency": 0}),
        (Image.new("RGB", (8, 8), (1, 2, 3)), {"transparency": (1, 2, 3)}),
    ],
)
def test_transparency_is_white(tmp_path, image, options):
    assert load_picture(saved(tmp_path / "clear.png", image, **options)).image.getpixel((4, 4)) == (255, 255, 255)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("lost", [1, 2, 50])
def test_a_jpeg_may_lack_its_last_bytes(tmp_path, progressive, lost):
    path = saved(tmp_path / "photo.jpg", progressive=progressive)
    path.write_bytes(path.read_bytes()[:-lost])
    assert distance(load_picture(path).image, CLEAN) < 6


def test_a_large_jpeg_is_decoded_small_but_keeps_its_upright_size(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = load_picture(saved(tmp_path / "big.jpg", CLEAN.resize((8000, 6000), 0), exif=exif), keep=1024)
    assert picture.size == (6000, 8000)
    assert picture.image.size == (1500, 2000)


def encoded(kind):
    file = io.BytesIO()
    CLEAN.save(file, kind)
    return file.getvalue()


def huge_png(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return encoded("PNG")[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded("PNG")[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "not a JPEG"),
        (encoded("EPS"), "not a JPEG"),
        (encoded("JPEG")[:6000], "cut short"),
        (encoded("PNG")[:6000], "cut short"),
        (encoded("WEBP")[:3000], "cut short"),
        (encoded("HEIF")[:3000], "cut short"),
        (encoded("AVIF")[:3000], "cut short"),
        (huge_png(17_000), "260 million pixels"),
        (huge_png(90_000), "260 million pixels"),
        (None, "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_gets_a_sentence_with_the_name_and_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "my holiday.jpg").write_bytes(content)
    with pytest.raises(InputError, match=f"^Cannot read my holiday.jpg: .*{cause}"):
        load_picture(tmp_path / "my holiday.jpg")


def test_the_callers_image_is_left_alone():
    image = CLEAN.copy()
    image.info["note"] = "mine"
    load_picture(image)
    assert image.info["note"] == "mine"


@pytest.mark.parametrize(
    ("dtype", "low", "span"), [("<u2", 7000, 900), ("<u2", 0, 4095), ("f4", -20, 60), ("i4", -999, 3000)]
)
def test_grey_that_uses_a_part_of_its_range_gets_its_own_contrast(tmp_path, dtype, low, span):
    grey = CLEAN.convert("L")
    values = (low + np.asarray(grey) / 255 * span).astype(dtype)
    values[0, :3] = 65535  # hot pixels
    assert distance(load_picture(saved(tmp_path / "thermal.tif", Image.fromarray(values))).image, grey) < 4


def test_a_grey_tiff_in_which_zero_is_white(tmp_path):
    grey = CLEAN.convert("L")
    inverse = Image.fromarray((255 - np.asarray(grey)).astype("<u2") * 257)
    assert distance(load_picture(saved(tmp_path / "x-ray.tif", inverse, tiffinfo={262: 0})).image, grey) < 1


def red_for_blue():
    """A profile whose red and blue have changed places."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")


@pytest.mark.parametrize(
    ("mode", "kind"), [("RGB", "jpg"), ("RGB", "heic"), ("RGBA", "png"), ("P", "png"), ("RGB", "tif")]
)
def test_a_colour_profile_is_applied(tmp_path, mode, kind):
    stored = Image.merge("RGB", CLEAN.split()[::-1]).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert distance(load_picture(saved(tmp_path / f"a.{kind}", stored, icc_profile=red_for_blue())).image, CLEAN) < 6
    assert distance(load_picture(saved(tmp_path / "damaged.png", icc_profile=b"oops")).image, CLEAN) == 0


@pytest.mark.parametrize(("kind", "unit"), [("tif", "page"), ("gif", "frame"), ("webp", "frame")])
def test_further_pages_are_named_as_left_out(tmp_path, kind, unit):
    picture = load_picture(saved(tmp_path / f"a.{kind}", save_all=True, append_images=[CLEAN.rotate(90)]))
    assert picture.left_out.startswith(f"Only the first {unit} of a.{kind}")
    assert distance(picture.image, CLEAN) < 8
    assert load_picture(saved(tmp_path / f"b.{kind}")).left_out is None


@pytest.mark.parametrize(
    ("mode", "kind"), [("RGB", "png"), ("RGBA", "png"), ("P", "gif"), ("I;16", "png"), ("CMYK", "tif")]
)
def test_any_large_picture_is_reduced_as_it_is_read(tmp_path, monkeypatch, mode, kind):
    path = saved(tmp_path / f"a.{kind}", CLEAN.convert("L").convert(mode) if mode == "I;16" else CLEAN.convert(mode))
    whole = load_picture(path).image
    monkeypatch.setattr(colour, "STRIP_PIXELS", 5000)
    picture = load_picture(path, keep=60)
    assert (picture.size, picture.image.size) == ((300, 200), (100, 67))
    assert distance(picture.image, whole.reduce(3)) == 0


def test_coordinates_map_both_ways_and_are_clipped():
    assert to_unit([30, 50, 400, 100], (300, 200)).tolist() == pytest.approx([0.1, 0.25, 1, 0.5])
    assert to_pixels([-0.1, 0.25, 0.5, 0.5], (300, 200)).tolist() == [0, 50, 150, 100]
