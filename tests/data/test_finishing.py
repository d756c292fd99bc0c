import io
import json
import zipfile

import numpy as np
import pytest
from known import photo
from PIL import Image, ImageDraw, ImageFont
from pycocotools import mask as coco_masks

from bind.data import cutouts, finishing
from bind.data.hiding import STYLES, hide
from bind.data.labels import coco, yolo
from bind.data.names import kept_stems
from bind.data.outline import Outline
from bind.data.sample import Box, Sample


def square(left, top, side):
    return [left, top, left + side, top, left + side, top + side, left, top + side]


# A frame, an island in its hole, and a separate part.
SHAPE = Outline.of([square(10, 10, 60), square(20, 20, 40), square(30, 30, 10), square(80, 50, 15)])
PIXELS = np.zeros((80, 100), dtype=bool)
PIXELS[10:70, 10:70], PIXELS[20:60, 20:60], PIXELS[30:40, 30:40], PIXELS[50:65, 80:95] = True, False, True, True


def filled(polygons):
    return coco_masks.decode(coco_masks.merge(coco_masks.frPyObjects(polygons, 80, 100))).astype(bool)


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_holes_and_separate_parts_reach_the_mask_and_both_kinds_of_label():
    np.testing.assert_array_equal(Outline.of(SHAPE.as_json()).coverage((0, 0, 100, 80)) > 127, PIXELS)
    boxes = Box((10, 10, 95, 70), "frame", outline=SHAPE), Box((0, 0, 50, 40), "frame")
    samples = [Sample("a.jpg", photo("cat"), (100, 80), boxes)]
    entry, _ = json.loads(coco.write(samples, ["frame"])["annotations.json"])["annotations"]
    assert (len(entry["segmentation"]), entry["area"]) == (3, PIXELS.sum())
    np.testing.assert_array_equal(filled(entry["segmentation"]), PIXELS)
    outlined, plain = (row.split()[1:] for row in yolo.write(samples, ["frame"])["labels/a.txt"].splitlines())
    assert (filled([(np.array(outlined, float).reshape(-1, 2) * (100, 80)).ravel().tolist()]) != PIXELS).sum() < 5
    assert list(map(float, plain)) == square(0, 0, 0.5)


@pytest.mark.parametrize("tile", [768, 200])
def test_a_cut_out_follows_the_photos_edge_and_keeps_no_background(monkeypatch, tile):
    monkeypatch.setattr(cutouts, "TILE", tile)
    image = Image.new("RGB", (2000, 1600), (0, 200, 0))
    ImageDraw.Draw(image).ellipse((400, 200, 1599, 1399), (200, 0, 0))
    image, angles = image.reduce(2), np.linspace(0, 2 * np.pi, 60, endpoint=False)
    rough = Outline.of([np.stack([503 + 300 * np.cos(angles), 400 + 300 * np.sin(angles)], 1)])  # 3 pixels off
    rgba = np.asarray(cutouts.without_background(image, [rough])).astype(int)
    assert np.abs(rgba[..., 3] / 255 - np.asarray(image)[..., 0] / 200).sum() < 600  # the rough one is off by 3,600
    assert not rgba[rgba[..., 3] == 0].any()
    assert (rgba[..., 1] * rgba[..., 3] / 255).max() < 40  # no green fringe


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("height", [12, 60, 900])
def test_hidden_letters_cannot_be_told_apart_at_any_size(style, height):
    def plate(text, hidden):
        image = Image.new("RGB", (6 * height, 2 * height), "white")
        ImageDraw.Draw(image).text((height, height / 2), text, "black", ImageFont.load_default(height * 0.8))
        hide(image, [(height, height / 2, 5 * height, 1.5 * height)] * hidden, image.size, style)
        return np.asarray(image.convert("L"), dtype=float)

    plain, hidden = (np.abs(plate("AB 3860", hidden) - plate("BA 6083", hidden)) for hidden in (False, True))
    assert plain.max() > 150
    assert hidden.max() < 25


def test_a_hidden_photo_is_upright_bare_and_untouched_elsewhere(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "secret"
    Image.open(photo("coffee")).save(tmp_path / "a.jpg", exif=exif, comment="secret", xmp=b"secret")
    for name, error in (("a.jpg", 3), ("a.PNG", 0)):
        sample = Sample(name, tmp_path / "a.jpg", (400, 600), (Box((100, 100, 200, 200), "cup"),))
        [(suffix, content)] = finishing.hidden(sample, "cover")
        expected = np.array(sample.picture().image)
        expected[80:220, 80:220] = 0
        assert (suffix, b"secret" in content, b"Exif" in content) == (name[1:].lower(), False, False)
        assert np.abs(np.asarray(Image.open(io.BytesIO(content)), dtype=float) - expected).mean() <= error


def test_originals_are_zipped_unchanged_under_their_own_safe_names(tmp_path):
    samples = [Sample(name, photo("cat")) for name in ("trip/My cat (1).JPG", "../up.jpg", "UP.jpg")]
    assert finishing.write_zip(samples, finishing.original, tmp_path / "a.zip") == 3
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert archive.namelist() == ["trip/My cat (1).JPG", "up.jpg", "UP-2.jpg"]
        assert archive.read("up.jpg") == photo("cat").read_bytes()
    assert kept_stems(["C:\\a\\con.png", "/"]) == ["C_/a/con_", "unnamed"]
