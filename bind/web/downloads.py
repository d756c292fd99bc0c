"""Makes a file of the boxes that the visitor sees, corrections included."""

import functools
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from bind.data.sample import Sample
from bind.errors import InputError
from bind.web.calls import Call
from bind.web.decoding import room_for
from bind.web.endpoints import Endpoints, endpoint
from bind.web.fields import MAX_NAMES, MAX_PHOTOS, BoxedPhoto, BoxedPhotos, Name
from bind.web.outlines import outlines

Maker = Callable[[Sample], Iterator[tuple[str, bytes]]]  # as in `bind.data.finishing`
TABLES, LABELS, HIDING = ("counts", "csv", "json"), ("coco", "yolo", "voc"), ("blur", "pixelate", "cover")
OUTLINED = ("picture", "json", "coco", "yolo", "cutouts", "foreground")  # the kinds that can hold outlines
SEVERAL = ("crops", "cutouts")  # files a photo
_PACKING = threading.Semaphore(2)  # not held while outlining, which can take a batch many minutes


class Download(BoxedPhotos):
    kind: Literal[
        "picture", "crops", "cutouts", "foreground", "blur", "pixelate", "cover", "originals",
        "counts", "csv", "json", "coco", "yolo", "voc",
    ]  # fmt: skip
    colours: list[Annotated[str, pydantic.Field(pattern="^#[0-9a-f]{6}$")]] = pydantic.Field([], max_length=MAX_NAMES)
    outlines: bool = False
    skipped: list[Name] = pydantic.Field([], max_length=MAX_PHOTOS)  # why each other photo is not among them


class Downloads(Endpoints):
    @endpoint()
    def download(self, request: Download, call: Call) -> dict[str, Any]:
        """-> the file's `path` and `name`, and why each photo that it lacks was `skipped`."""
        from bind.data import exports
        from bind.data.names import unique_stems

        call.background = len(request.photos) > 1
        kind, skipped, samples = request.kind, list(request.skipped), []
        for done, pair in enumerate(zip(request.samples(self.uploads), request.photos, strict=True)):
            try:
                samples.append(self._completed(*pair, request.outlines and kind in OUTLINED, call))
            except _Unreadable as error:
                skipped.append(str(error))
            call.progress("Outlining…" if request.outlines else "Packing…", done / len(request.photos))
        if not samples:
            raise InputError(skipped[-1])

        def progress(done: int, total: int) -> None:
            call.progress("Packing…", done / total)

        path = self.uploads.for_download("result")
        decoded = [] if kind in (*TABLES, "originals") else [sample.path for sample in samples]
        with call.holding(_PACKING), room_for(decoded):
            if kind in TABLES:
                ending, content = _table(kind, samples, request.classes)
                path.write_bytes(content)
            elif kind in LABELS:
                ending = f".{kind}.zip"
                exports.write_data_set(samples, request.classes, kind, path, skipped, progress)
            else:
                ending = _write_pictures(request, samples, path, skipped, progress)
        stem = unique_stems([samples[0].name])[0] if len(request.photos) == 1 else "photos"
        return {"path": str(path), "name": stem + ending, "skipped": skipped}

    def _completed(self, sample: Sample, shown: BoxedPhoto, outlined: bool, call: Call) -> Sample:
        """With its size, and its outlines if they are wanted."""
        try:
            sample = replace(sample, size=sample.upright_size)
        except InputError as error:
            raise _Unreadable(error) from None
        found = dict(outlines(self.engine, shown.photo, shown.boxes, call)) if outlined else {}
        boxes = (replace(box, outline=found.get(place)) for place, box in enumerate(sample.boxes))
        return replace(sample, boxes=tuple(boxes))


class _Unreadable(InputError):
    """One photo's fault, unlike the want of a model for outlines."""


def _table(kind: str, samples: Sequence[Sample], classes: Sequence[str]) -> tuple[str, bytes]:
    from bind.data import exports, tables

    if kind == "counts":
        return ".counts.csv", tables.counts_table(samples, classes)
    if kind == "csv":
        return ".csv", tables.boxes_table(samples)
    photos = list(map(exports.as_json, samples))
    return ".json", json.dumps(photos if len(photos) > 1 else photos[0], indent=2).encode()


def _maker(request: Download) -> Maker:
    from bind.data import drawing, exports, finishing

    def annotated(sample: Sample) -> Iterator[tuple[str, bytes]]:
        yield ".boxes.jpg", exports.annotated(sample, request.classes, request.colours or drawing.COLOURS)

    makers: dict[str, Maker] = {
        "picture": annotated,
        "crops": finishing.crops,
        "cutouts": finishing.cutouts,
        "foreground": finishing.foreground,
        "originals": finishing.original,
    }
    return makers.get(request.kind) or functools.partial(finishing.hidden, style=request.kind)  # type: ignore[arg-type]


def _write_pictures(
    request: Download, samples: Sequence[Sample], path: Path, skipped: list[str], progress: Callable[[int, int], None]
) -> str:
    """One photo's one file as it is, and more in a zip -> how the name ends."""
    from bind.data import finishing

    make = _maker(request)
    nothing = InputError("There is nothing to cut out: no box is shown, or none has an outline.")
    if len(request.photos) == 1 and (request.kind not in SEVERAL or len(samples[0].boxes) == 1):
        for ending, content in make(samples[0]):
            path.write_bytes(content)
            return f".hidden{ending}" if request.kind in HIDING else ending  # never the original's own name
        raise nothing

    def readable(sample: Sample) -> Iterator[tuple[str, bytes]]:
        try:
            yield from make(sample)
        except InputError as error:
            skipped.append(str(error))

    if not finishing.write_zip(samples, readable, path, progress):
        raise InputError(skipped[-1]) if len(skipped) > len(request.skipped) else nothing
    return f".{'hidden' if request.kind in HIDING else request.kind}.zip"
