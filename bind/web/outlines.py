"""Outlines of the boxes that the visitor sees. Their model is fetched and loaded when the first is asked for."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

import pydantic

from bind.web.calls import PULSE, Call
from bind.web.endpoints import Endpoints, endpoint
from bind.web.engine import Engine
from bind.web.fields import MAX_BOXES, OnPhoto, Region
from bind.web.scheduler import Pace
from bind.web.uploads import Upload

if TYPE_CHECKING:
    from bind.data.outline import Outline
    from bind.inference.outlines.outliner import Outliner

_LOADING = ThreadPoolExecutor(1)  # a download must hold up neither the model's thread nor a visitor who has left


class Outlined(OnPhoto):
    boxes: list[Region] = pydantic.Field(max_length=MAX_BOXES)


def _loaded(engine: Engine, call: Call) -> "Outliner":
    outliner = engine.detector(call).outliner
    doing: list[tuple[str, float | None]] = [("Loading the model for outlines…", None)]
    loading = _LOADING.submit(outliner.load, lambda text, share: doing.append((text, share)))
    while wait([loading], PULSE).not_done:
        call.progress(*doing[-1])
    loading.result()
    return outliner


def outlines(engine: Engine, photo: Upload, boxes: Sequence[Region], call: Call) -> Iterator[tuple[int, "Outline"]]:
    """Each box's place and outline, as they come."""
    if not boxes:
        return
    outliner, picture = _loaded(engine, call), engine.picture(photo, call)
    from bind.inference.outlines.outliner import Click, Target

    targets = [Target(box.xyxy, [Click(*click) for click in box.clicks]) for box in boxes]
    yield from filter(None, call.steps(outliner.steps(picture, targets), Pace.FIRST))


class Outlines(Endpoints):
    @endpoint()
    def outline(self, request: Outlined, call: Call) -> int:
        """The outlines go with the progress -> their number."""
        for done, (place, outline) in enumerate(outlines(self.engine, request.photo, request.boxes, call), 1):
            rings = [ring.astype(float).round(1).tolist() for ring in outline.rings]
            call.progress("Outlining…", done / len(request.boxes), outlines=[(place, rings)])
        return len(request.boxes)
