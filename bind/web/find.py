"""What the Find tab asks of the server."""

import base64
import io
from typing import TYPE_CHECKING, Annotated, Any

import pydantic
from PIL import Image

from bind.data.pictures import Picture, load_picture
from bind.errors import InputError
from bind.inference.queries import Example, NotThis, gather
from bind.text import normal_form, split_phrases, tidy
from bind.web.calls import Progress
from bind.web.engine import EXAMPLES, Engine
from bind.web.uploads import KEPT_MINUTES, MAX_FILE_MEGABYTES, Upload, Uploads

if TYPE_CHECKING:
    from bind.inference.detector import Detector
    from bind.inference.scene import Scene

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


def data_url(picture: Picture, side: int, quality: int) -> str:
    """Shrinks the picture's own image."""
    picture.image.thumbnail((side, side), Image.Resampling.BICUBIC)
    picture.image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


class Find:
    def __init__(self, engine: Engine, uploads: Uploads) -> None:
        self.engine, self.uploads = engine, uploads

    def about(self, request: Nothing, progress: Progress) -> dict[str, Any]:
        """What the page needs before any model is loaded."""
        limits = {"minutes": KEPT_MINUTES, "megabytes": MAX_FILE_MEGABYTES, "photos": MAX_PHOTOS}
        limits["lessonFiles"] = MAX_LESSON_FILES
        return {"examples": EXAMPLES, "limits": limits}

    def ready(self, request: Nothing, progress: Progress) -> dict[str, Any]:
        detector = self.engine.detector(progress)
        from bind.data.drawing import COLOURS, SAME_BOX

        return {"threshold": detector.threshold, "colours": COLOURS, "sameBox": SAME_BOX}

    def preview(self, request: OnPhoto, progress: Progress) -> dict[str, Any]:
        """The photo as the model sees it, upright, in a format that every browser shows."""
        picture = load_picture(self.uploads.find(request.photo), name=request.photo.name, keep=PREVIEW_SIDE)
        return {"size": picture.size, "preview": data_url(picture, PREVIEW_SIDE, 88)}

    def encode(self, request: OnPhoto, progress: Progress) -> int:
        """Called as soon as a photo arrives, while the visitor still types."""
        return len(self._scene(request, progress).windows)

    def search(self, request: Search, progress: Progress) -> dict[str, Any]:
        phrases = few_phrases(request.text)
        names = {normal_form(tidy(n)) for n in phrases + [e.name for e in request.examples if not e.rejected]}
        shown = [e for e in request.examples if normal_form(tidy(e.name)) in names]  # a rejection outlives its word
        gather([*phrases, *(e.name for e in shown)])  # an empty search is refused before the photo is encoded
        detector, scene = self.tuned(request.tuning, progress), self._scene(request, progress)
        scenes = {request.photo.path: scene}
        for example in shown:
            if example.photo.path not in scenes:
                scenes[example.photo.path] = self._scene(OnPhoto(photo=example.photo), progress)
        examples = [(NotThis if e.rejected else Example)(e.name, scenes[e.photo.path], e.box) for e in shown]
        from bind.web.findings import describe

        findings = [
            describe(f, scene, request.explain)
            for f in detector.explain(scene, [*phrases, *examples], closer=request.closer)
        ]
        return {"size": scene.size, "windows": list(scene.embeddings), "findings": findings}

    def suggest(self, request: OnPhoto, progress: Progress) -> list[str]:
        return self.tuned(request.tuning, progress).suggest(self._scene(request, progress))

    def spot(self, request: Spot, progress: Progress) -> list[tuple[str, float]]:
        scene = self._scene(request, progress)
        return self.engine.detector().words_at(scene, request.x, request.y)

    def tuned(self, tuning: Upload | None, progress: Progress) -> "Detector":
        detector = self.engine.detector(progress)
        return detector.with_tuning(self.uploads.find(tuning), name=tuning.name) if tuning else detector

    def _scene(self, request: OnPhoto, progress: Progress) -> "Scene":
        return self.engine.scene(self.uploads.find(request.photo), request.photo.name, request.closer, progress)
