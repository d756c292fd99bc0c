"""What the Teach tab asks of the server. The browser keeps the files, the captions and the taught words."""

import base64
import contextlib
import hashlib
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import pydantic

from bind.data.captions.pairs import Pairing, pair
from bind.data.pictures import to_pixels, to_unit
from bind.data.sample import Box, Sample
from bind.data.sources import File, unpacked
from bind.errors import InputError
from bind.files import content_key
from bind.text import split_phrases
from bind.tuning.syllabus import MAX_PHOTOS, Syllabus
from bind.web.calls import Call
from bind.web.decoding import BoundedSample, small_picture
from bind.web.endpoints import Endpoints, endpoint
from bind.web.fields import MAX_LESSON_FILES, MAX_WORDS, BoxedPhotos, Corners, Name, Text, Tuned
from bind.web.previews import data_url
from bind.web.scheduler import Pace
from bind.web.tunings import tuned
from bind.web.uploads import Upload

if TYPE_CHECKING:
    import supervision as sv

    from bind.tuning.lesson import Outcome

THUMBNAIL = 320
MAX_ROWS = 2 * MAX_PHOTOS  # some have no words
BETWEEN_UPDATES = 0.2  # seconds
Key = Annotated[str, pydantic.Field(max_length=64)]


class Files(pydantic.BaseModel):
    files: list[Upload] = pydantic.Field(max_length=MAX_LESSON_FILES)


class Pair(Files):
    known: set[Key] = pydantic.Field(set(), max_length=MAX_ROWS)  # the photos that have their thumbnails already


class Captions(pydantic.BaseModel):
    captions: list[Text] = pydantic.Field(max_length=MAX_ROWS)  # a photo's are on a line each


class Row(pydantic.BaseModel):
    key: Key
    words: Text
    pins: dict[Name, Corners] = pydantic.Field({}, max_length=MAX_WORDS)  # what a word means, in the unit square


class Captioned(Files, Tuned):
    photos: list[Row] = pydantic.Field(max_length=MAX_ROWS)


class Corrected(BoxedPhotos, Tuned):
    pass


class Load(Tuned):
    file: Upload


class Teach(Endpoints):
    @endpoint(at_once=2)
    def pair(self, request: Pair, call: Call) -> dict[str, Any]:
        with self._pairing(request) as pairing:
            if len(pairing.captions) > MAX_ROWS:
                raise InputError(f"That is {len(pairing.captions):,} photos, and teaching takes at most {MAX_PHOTOS}.")
            photos: dict[str, dict[str, str]] = {}
            for index, (file, captions) in enumerate(pairing.captions.items()):
                key = _key(file)
                photos[key] = {"key": key, "name": file.name, "caption": "\n".join(captions)[:20_000]}
                if key not in request.known:
                    call.progress("Opening the photos…", index / len(pairing.captions))
                    try:
                        photos[key]["url"] = data_url(small_picture(file.path, file.name, THUMBNAIL))
                    except InputError as error:
                        photos[key]["fault"] = str(error)
            return {"photos": list(photos.values()), "leftOut": pairing.left_out}

    @endpoint(at_once=2)
    def words(self, request: Captions, call: Call) -> list[list[str]]:
        from bind.data.captions.words import words_of

        return words_of([[caption] for caption in request.captions])

    @endpoint(at_once=2)
    def teach(self, request: Captioned, call: Call) -> dict[str, Any]:
        """From captions. Its photos are known by their keys."""
        with self._pairing(request) as pairing:
            files = {_key(file): file for file in pairing.captions}
            samples = {_captioned(files[row.key], row): row.key for row in request.photos if row.key in files}
            return self._lesson(request, Syllabus.of(list(samples)), samples, call)

    @endpoint(at_once=2)
    def learn(self, request: Corrected, call: Call) -> dict[str, Any]:
        """From checked photos, which are known by their places."""
        samples = request.samples(self.uploads, BoundedSample)
        deleted = {sample: request.named(photo.deleted) for sample, photo in zip(samples, request.photos, strict=True)}
        places = {sample: place for place, sample in enumerate(samples)}
        return self._lesson(request, Syllabus.of(samples, deleted=deleted), places, call)

    @endpoint()
    def tuning(self, request: Load, call: Call) -> dict[str, Any]:
        """Checks a file -> its words, and those of them that the visitor has taught in a `different` way."""
        loaded, earlier = self.engine.detector(call, request.file).tuning, tuned(self.engine, request, call).tuning
        if not loaded or not loaded.words:
            raise InputError(f"{request.file.name} holds no words.")
        return {"words": loaded.words, "different": earlier.clashes(loaded) if earlier else []}

    @endpoint()
    def taught(self, request: Tuned, call: Call) -> dict[str, str]:
        """One file of all the visitor's words."""
        from bind.data.names import file_stem

        if not (tuning := tuned(self.engine, request, call).tuning):
            raise InputError("There are no taught words yet.")
        tuning.save(path := self.uploads.for_download("words"))
        return {"path": str(path), "name": f"{file_stem(tuning.words[0])}.tuning.safetensors"}

    def _lesson(self, request: Tuned, syllabus: Syllabus, ids: Mapping[Sample, Any], call: Call) -> dict[str, Any]:
        """Sends each round's outcome as it comes, so that the page can stop at any moment and keep the last."""
        detector = tuned(self.engine, request, call)
        from bind.tuning import lesson

        scenes = {sample: scene for sample in ids if (scene := self.engine.encoded(sample.path, call))}
        by_path = {(sample.name, sample.path): known_as for sample, known_as in ids.items()}
        sent, sent_at, doing = None, 0.0, ""
        for update in call.steps(lesson.Lesson(detector, syllabus, scenes), Pace.LATER):
            if update.outcome is not sent or update.doing != doing or time.monotonic() > sent_at + BETWEEN_UPDATES:
                more: dict[str, Any] = {"secondsLeft": update.seconds_left, "losses": update.losses}
                if update.outcome and update.outcome is not sent:
                    more["outcome"] = _describe(update.outcome, by_path, detector.threshold)
                call.progress(update.doing, update.share, **more)
                sent, sent_at, doing = update.outcome, time.monotonic(), update.doing
        assert update.outcome
        return {"losses": update.losses, "outcome": _describe(update.outcome, by_path, detector.threshold)}

    @contextlib.contextmanager
    def _pairing(self, request: Files) -> Iterator[Pairing]:
        files = [File(upload.name, self.uploads.find(upload)) for upload in request.files]
        with self.uploads.scratch() as scratch:
            yield pair(unpacked(files, scratch))


def _key(file: File) -> str:
    """The same for a photo that comes again in a corrected zip."""
    return hashlib.sha256(ascii((file.name, content_key(file.path))).encode()).hexdigest()[:24]


def _captioned(file: File, row: Row) -> Sample:
    sample = BoundedSample(file.name, file.path, captions=(tuple(split_phrases(row.words)),))
    pins = (Box(tuple(to_pixels(xyxy, sample.upright_size).tolist()), word) for word, xyxy in row.pins.items())
    return BoundedSample(file.name, file.path, boxes=tuple(pins), captions=sample.captions)


def _describe(outcome: "Outcome", ids: Mapping[Any, Any], threshold: float) -> dict[str, Any]:
    def boxes(found: "sv.Detections", size: tuple[int, int]) -> list[dict[str, Any]]:
        return [
            {"word": data["class_name"], "xyxy": to_unit(xyxy, size).tolist()}
            for xyxy, _, confidence, _, _, data in found
            if float(confidence or 0) >= threshold
        ]

    return {
        "file": base64.b64encode(outcome.tuning.only(outcome.taught).as_bytes()).decode(),
        "words": outcome.taught,
        "photos": outcome.photos,
        "helped": outcome.verdict.helped,
        "verdict": outcome.verdict.text,
        "notes": outcome.notes,
        "matches": [
            {"word": word, "photo": ids[photo.name, photo.path], "xyxy": xyxy} for word, photo, xyxy in outcome.matches
        ],
        "comparisons": [
            {"photo": ids[photo.name, photo.path], "before": boxes(before, size), "after": boxes(after, size)}
            for photo, size, before, after in outcome.comparisons
        ],
    }
