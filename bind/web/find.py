"""What the Find tab asks of the server."""

import base64
import io
from typing import Annotated, Any

import pydantic

from bind.data.pictures import Picture
from bind.errors import InputError
from bind.inference.queries import Example, NotThis, gather
from bind.text import normal_form, split_phrases, tidy
from bind.web.calls import Call
from bind.web.decoding import small_picture
from bind.web.endpoints import Endpoints, endpoint
from bind.web.engine import EXAMPLES
from bind.web.scheduler import Pace
from bind.web.uploads import KEPT_MINUTES, MAX_FILE_MEGABYTES, Upload

PREVIEW_SIDE = 1600
MAX_WORDS, MAX_EXAMPLES, MAX_PHOTOS = 100, 60, 500
MAX_LESSON_FILES = 2500
Corners = tuple[pydantic.FiniteFloat, pydantic.FiniteFloat, pydantic.FiniteFloat, pydantic.FiniteFloat]
Name = Annotated[str, pydantic.Field(max_length=2000)]
Share = Annotated[float, pydantic.Field(ge=0, le=1)]


class Nothing(pydantic.BaseModel):
    pass


class OnPhoto(pydantic.BaseModel):
    photo: Upload
    closer: bool = False
    tuning: Upload | None = None


class Shown(pydantic.BaseModel):
    name: Name
    photo: Upload
    box: Corners | None = None
    rejected: bool = False


class Search(OnPhoto):
    text: str = pydantic.Field("", max_length=20_000)
    examples: list[Shown] = pydantic.Field([], max_length=MAX_EXAMPLES)
    explain: bool = True


class Spot(OnPhoto):
    window: pydantic.NonNegativeInt
    x: Share
    y: Share


def few_phrases(text: str) -> list[str]:
    if len(phrases := split_phrases(text)) > MAX_WORDS:
        raise InputError(f"That is {len(phrases)} things to look for, and the page takes {MAX_WORDS} at a time.")
    return phrases


def data_url(picture: Picture, quality: int) -> str:
    picture.image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


class Find(Endpoints):
    @endpoint()
    def about(self, request: Nothing, call: Call) -> dict[str, Any]:
        """What the page needs before any model is loaded."""
        limits = {"minutes": KEPT_MINUTES, "megabytes": MAX_FILE_MEGABYTES, "photos": MAX_PHOTOS}
        limits["lessonFiles"] = MAX_LESSON_FILES
        return {"examples": EXAMPLES, "limits": limits}

    @endpoint()
    def ready(self, request: Nothing, call: Call) -> dict[str, Any]:
        detector = self.engine.detector(call)
        from bind.data.drawing import COLOURS, SAME_BOX

        return {"threshold": detector.threshold, "colours": COLOURS, "sameBox": SAME_BOX}

    @endpoint()
    def preview(self, request: OnPhoto, call: Call) -> dict[str, Any]:
        """The photo as the model sees it, upright, in a format that every browser shows."""
        picture = small_picture(self.uploads.find(request.photo), request.photo.name, PREVIEW_SIDE)
        return {"size": picture.size, "preview": data_url(picture, 88)}

    @endpoint()
    def encode(self, request: OnPhoto, call: Call) -> int:
        """Called as soon as a photo arrives, while the visitor still types."""
        return len(self.engine.scene(request.photo, call).windows)

    @endpoint()
    def search(self, request: Search, call: Call) -> dict[str, Any]:
        call.background = not request.explain  # a batch
        phrases = few_phrases(request.text)
        names = {normal_form(tidy(n)) for n in phrases + [e.name for e in request.examples if not e.rejected]}
        shown = [e for e in request.examples if normal_form(tidy(e.name)) in names]  # a rejection outlives its word
        gather([*phrases, *(e.name for e in shown)])  # an empty search is refused before the photo is encoded
        detector, scene = self.engine.detector(call, request.tuning), self.engine.scene(request.photo, call)
        examples = [
            (NotThis if e.rejected else Example)(e.name, self.engine.scene(e.photo, call), e.box) for e in shown
        ]
        from bind.web.findings import describe

        self.engine.read(phrases, call)
        for answer in call.steps(detector.answers(scene, [*phrases, *examples], closer=request.closer)):
            if not answer.settled:
                call.progress("Looking closer…", answer.progress)
        findings = [describe(finding, scene, request.explain) for finding in answer.findings]
        return {"size": scene.size, "windows": answer.findings[0].windows, "findings": findings}

    @endpoint()
    def suggest(self, request: OnPhoto, call: Call) -> list[str]:
        detector, scene = self.engine.detector(call, request.tuning), self.engine.scene(request.photo, call)
        return call.run(lambda: detector.suggest(scene), Pace.FIRST)

    @endpoint()
    def spot(self, request: Spot, call: Call) -> list[tuple[str, float]]:
        detector, scene = self.engine.detector(call), self.engine.scene(request.photo, call)
        return call.run(lambda: detector.words_at(scene, request.x, request.y))
