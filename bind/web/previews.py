"""Photos as the page shows them: upright, and in a format that every browser knows."""

import base64
import io
from typing import Any, Literal

import pydantic

from bind.data.pictures import Picture
from bind.errors import InputError
from bind.web.calls import Call
from bind.web.decoding import small_picture
from bind.web.endpoints import Endpoints, endpoint
from bind.web.fields import MAX_BOXES, Corners, OnPhoto

LARGEST = 2048  # pixels along the longer side


class Preview(OnPhoto):
    side: int = pydantic.Field(LARGEST, ge=16, le=LARGEST)


class Hidden(OnPhoto):
    style: Literal["blur", "pixelate", "cover"]
    boxes: list[Corners] = pydantic.Field(max_length=MAX_BOXES)


def data_url(picture: Picture) -> str:
    picture.image.save(file := io.BytesIO(), "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


class Previews(Endpoints):
    @endpoint()
    def preview(self, request: Preview, call: Call) -> dict[str, Any]:
        """A `fault` is this photo's alone, so the page goes on with the others."""
        path = self.uploads.find(request.photo)
        try:
            picture = small_picture(path, request.photo.name, request.side)
        except InputError as error:
            return {"fault": str(error)}
        return {"size": picture.size, "url": data_url(picture), "leftOut": picture.left_out}

    @endpoint()
    def hidden(self, request: Hidden, call: Call) -> str:
        """As it will be saved."""
        from bind.data.hiding import hide

        picture = small_picture(self.uploads.find(request.photo), request.photo.name, LARGEST)
        hide(picture.image, request.boxes, picture.size, request.style)
        return data_url(picture)
