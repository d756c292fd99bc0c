"""Makes a file of the boxes that the visitor sees, edits included."""

import json
from typing import Annotated, Literal

import pydantic

from bind.errors import InputError
from bind.text import tidy
from bind.web.calls import Call
from bind.web.decoding import room_for
from bind.web.endpoints import Endpoints, endpoint
from bind.web.find import MAX_PHOTOS, Corners, Name, Share
from bind.web.uploads import Upload


class Class(pydantic.BaseModel):
    name: Name
    colour: Annotated[str, pydantic.Field(pattern="^#[0-9a-f]{6}$")]


class Box(pydantic.BaseModel):
    label: pydantic.NonNegativeInt  # an index into the classes
    confidence: Share
    xyxy: Corners


class Photo(pydantic.BaseModel):
    photo: Upload
    size: tuple[pydantic.PositiveInt, pydantic.PositiveInt]
    boxes: list[Box] = pydantic.Field(max_length=5000)


class Download(pydantic.BaseModel):
    kind: Literal["picture", "crops", "json", "csv", "coco", "yolo", "voc"]
    classes: list[Class] = pydantic.Field(max_length=1000)
    photos: list[Photo] = pydantic.Field(min_length=1, max_length=MAX_PHOTOS)
    skipped: list[Name] = pydantic.Field([], max_length=MAX_PHOTOS)


class Downloads(Endpoints):
    @endpoint(at_once=2)
    def download(self, request: Download, call: Call) -> dict[str, str]:
        from bind.data import exports, sample, tables
        from bind.data.names import unique_stems

        names, kind = [tidy(entry.name) for entry in request.classes], request.kind
        if any(box.label >= len(names) for photo in request.photos for box in photo.boxes):
            raise InputError("A box has a label that is not listed.")
        photos = [
            sample.Sample(
                photo.photo.name,
                self.uploads.find(photo.photo),
                photo.size,
                tuple(sample.Box(tuple(box.xyxy), names[box.label], box.confidence) for box in photo.boxes),
                checked=frozenset(names),
            )
            for photo in request.photos
        ]
        stem = unique_stems([photos[0].name])[0] if len(photos) == 1 else "photos"
        ending = {"picture": "boxes.jpg", "json": "json", "csv": "csv"}.get(kind, f"{kind}.zip")
        path = self.uploads.for_download(f"result.{ending}")
        with room_for(photo.path for photo in photos):
            if kind == "picture":
                path.write_bytes(exports.annotated(photos[0], names, [entry.colour for entry in request.classes]))
            elif kind == "crops":
                exports.write_crops(photos[0], path)
            elif kind == "json":
                path.write_text(json.dumps(exports.as_json(photos[0]), indent=2))
            elif kind == "csv":
                path.write_bytes(tables.boxes_table(photos))
            else:
                exports.write_data_set(
                    photos,
                    names,
                    kind,
                    path,
                    request.skipped,
                    lambda done, total: call.progress("Packing…", done / total),
                )
        return {"path": str(path), "name": f"{stem}.{ending}"}
