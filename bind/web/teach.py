"""What the Teach tab asks of the server. The browser keeps the files, the captions and the finished tuning."""

import base64
import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import pydantic

from bind.data.captions.pairs import Pairing, pair
from bind.data.sources import File, unpacked
from bind.errors import InputError
from bind.text import split_phrases
from bind.tuning.syllabus import MAX_PHOTOS, Syllabus
from bind.web.calls import Call
from bind.web.decoding import BoundedSample, small_picture
from bind.web.endpoints import Endpoints, endpoint
from bind.web.find import MAX_LESSON_FILES, data_url
from bind.web.scheduler import Pace
from bind.web.uploads import Upload

if TYPE_CHECKING:
    import supervision as sv

    from bind.tuning.lesson import Outcome

THUMBNAIL = 320
Text = Annotated[str, pydantic.Field(max_length=20_000)]


class Files(pydantic.BaseModel):
    files: list[Upload] = pydantic.Field(max_length=MAX_LESSON_FILES)


class Pair(Files):
    known: pydantic.NonNegativeInt = 0  # the first so many photos have their thumbnails already


class Captions(pydantic.BaseModel):
    captions: list[Text] = pydantic.Field(max_length=2 * MAX_PHOTOS)  # a photo's are on a line each


class Lesson(Files):
    words: dict[pydantic.NonNegativeInt, Text]  # by the photo's place in the pairing


class Load(pydantic.BaseModel):
    tuning: Upload


class Teach(Endpoints):
    @endpoint(at_once=2)
    def pair(self, request: Pair, call: Call) -> dict[str, Any]:
        with self._pairing(request) as pairing:
            if len(pairing.captions) > 2 * MAX_PHOTOS:
                raise InputError(f"That is {len(pairing.captions):,} photos, and teaching takes at most {MAX_PHOTOS}.")
            photos = []
            for index, (file, captions) in enumerate(pairing.captions.items()):
                photos.append({"name": file.name, "caption": "\n".join(captions)[:20_000]})
                if index >= request.known:
                    call.progress("Opening the photos…", index / len(pairing.captions))
                    try:
                        picture = small_picture(file.path, file.name, THUMBNAIL)
                        photos[-1]["thumbnail"] = data_url(picture, 72)
                    except InputError as error:
                        photos[-1]["fault"] = str(error)
            return {"photos": photos, "leftOut": pairing.left_out}

    @endpoint(at_once=2)
    def words(self, request: Captions, call: Call) -> list[list[str]]:
        from bind.data.captions.words import words_of

        return words_of([[caption] for caption in request.captions])

    @endpoint(at_once=2)
    def teach(self, request: Lesson, call: Call) -> dict[str, Any]:
        """Sends each round's result as it comes, so that the page can stop at any moment and keep the last."""
        detector = self.engine.detector(call)
        from bind.tuning import lesson

        with self._pairing(request) as pairing:
            files = dict(enumerate(pairing.captions))
            photos = [
                BoundedSample(files[index].name, files[index].path, captions=(tuple(split_phrases(words)),))
                for index, words in request.words.items()
                if index in files
            ]
            places = {(file.name, file.path): index for index, file in files.items() if index in request.words}
            syllabus, sent, last, doing = Syllabus.of(photos), None, 0.0, ""
            for update in call.steps(call.run(lambda: lesson.Lesson(detector, syllabus)), Pace.LATER):
                if update.outcome is not sent or update.doing != doing or time.monotonic() > last + 0.2:
                    more: dict[str, Any] = {"secondsLeft": update.seconds_left, "losses": update.losses}
                    if update.outcome and update.outcome is not sent:
                        more["outcome"] = _describe(update.outcome, places)
                    call.progress(update.doing, update.share, **more)
                    sent, last, doing = update.outcome, time.monotonic(), update.doing
            assert update.outcome
            return {"losses": update.losses, "outcome": _describe(update.outcome, places)}

    @endpoint()
    def tuning(self, request: Load, call: Call) -> list[str]:
        """Checks a tuning file -> its words."""
        tuning = self.engine.detector(call, request.tuning).tuning
        return list(tuning.words if tuning else [])

    @contextlib.contextmanager
    def _pairing(self, request: Files) -> Iterator[Pairing]:
        files = [File(upload.name, self.uploads.find(upload)) for upload in request.files]
        with self.uploads.scratch() as scratch:
            yield pair(unpacked(files, scratch))


def _describe(outcome: "Outcome", places: dict[Any, int]) -> dict[str, Any]:
    def boxes(found: "sv.Detections", size: tuple[int, int]) -> list[dict[str, Any]]:
        return [
            {"word": data["class_name"], "confidence": float(sure or 0), "xyxy": (xyxy / (size * 2)).tolist()}
            for xyxy, _, sure, _, _, data in found
        ]

    return {
        "file": base64.b64encode(outcome.tuning.as_bytes()).decode(),
        "words": outcome.tuning.words,
        "photos": outcome.photos,
        "helped": outcome.verdict.helped,
        "verdict": outcome.verdict.text,
        "notes": outcome.notes,
        "matches": [
            {"word": word, "photo": places[photo.name, photo.path], "xyxy": xyxy}
            for word, photo, xyxy in outcome.matches
        ],
        "comparisons": [
            {"photo": places[photo.name, photo.path], "before": boxes(before, size), "after": boxes(after, size)}
            for photo, size, before, after in outcome.comparisons
        ],
    }
