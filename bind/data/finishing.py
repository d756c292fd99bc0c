"""The files that people wanted their boxes for: photos with things hidden, cut-outs, and sorted originals."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from bind.data.cutouts import cut_out, without_background
from bind.data.exports import encoded, named_boxes, new_zip
from bind.data.hiding import Style, hide
from bind.data.names import kept_stems, portable
from bind.data.pictures import to_unit
from bind.data.sample import Sample

LOSSLESS = (".png", ".gif", ".bmp", ".tif", ".tiff")
# Each maker takes a sample, and gives files: how the name ends after the photo's stem, and the content.
Files = Iterator[tuple[str, bytes]]


def hidden_suffix(name: str) -> str:
    return ".png" if name.lower().endswith(LOSSLESS) else ".jpg"


def hidden(sample: Sample, style: Style = "blur") -> Files:
    """The upright photo with every box hidden, and without metadata or a thumbnail."""
    picture, suffix = sample.picture(), hidden_suffix(sample.name)
    hide(picture.image, (box.xyxy for box in sample.boxes), picture.size, style)
    yield suffix, encoded(picture.image, "PNG" if suffix == ".png" else "JPEG")


def crops(sample: Sample) -> Files:
    picture = sample.picture()
    for stem, box in named_boxes(sample):
        yield f".{stem}.jpg", encoded(picture.part(to_unit(box.xyxy, picture.size)).image)


def cutouts(sample: Sample) -> Files:
    """A transparent PNG of each box that has an outline, at the photo's resolution."""
    outlines = [(stem, box.outline) for stem, box in named_boxes(sample) if box.outline]
    if outlines:
        image = sample.picture().image
        for stem, outline in outlines:
            yield f".{stem}.png", encoded(cut_out(image, outline), "PNG")


def foreground(sample: Sample) -> Files:
    """One PNG of the photo's size, clear but for the outlined things."""
    if outlines := [box.outline for box in sample.boxes if box.outline]:
        yield ".cutout.png", encoded(without_background(sample.picture().image, outlines), "PNG")


def original_suffix(name: str) -> str:
    return portable(posixpath.splitext(name)[1])


def original(sample: Sample) -> Files:
    yield original_suffix(sample.name), sample.path.read_bytes()


def write_zip(
    samples: Sequence[Sample],
    make: Callable[[Sample], Iterable[tuple[str, bytes]]],
    target: Path,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> int:
    """What `make` gives for each sample, under the photo's own stem -> the number of files."""
    with new_zip(target) as archive:
        for done, (sample, stem) in enumerate(zip(samples, kept_stems(s.name for s in samples), strict=True), 1):
            for ending, content in make(sample):
                archive.writestr(stem + ending, content)
            progress(done, len(samples))
        return len(archive.namelist())
