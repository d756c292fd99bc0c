"""The public `detect` endpoint."""

from collections import deque
from pathlib import Path
from typing import Any

import gradio as gr
import pydantic
from gradio.context import LocalContext

from bind.errors import InputError
from bind.inference.queries import gather
from bind.web.calls import Call, Left
from bind.web.engine import Engine
from bind.web.refusals import in_plain_words
from bind.web.uploads import Upload

MAX_WORDS = 100
ARGUMENTS = pydantic.TypeAdapter(tuple[gr.FileData, str, float | None, bool | None, gr.FileData | None])


class Api:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def detect(
        self,
        photo: gr.FileData,
        find: str,
        confidence: float | None = None,
        closer: bool | None = None,
        tuning: gr.FileData | None = None,
    ) -> dict[str, Any]:
        """Finds things in a photo, one row an object. Boxes are left, top, right, bottom in its pixels.

        `find` is a list or a sentence, such as "cat, remote control" or "people without a helmet". It looks closer
        where that helps; `closer` true makes it everywhere, and false nowhere.
        """
        try:
            file, find, confidence, closer, tuning = ARGUMENTS.validate_python(
                (photo, find, confidence, closer, tuning)
            )
            return self._detect(_upload(file), find, confidence, closer, tuning and _upload(tuning), self._call())
        except Left:
            return {}
        except pydantic.ValidationError:
            message = "Give an uploaded photo, text, a number, and true or false."
        except Exception as error:
            message = in_plain_words(error)
        raise gr.Error(message, print_exception=False)

    def _detect(
        self, photo: Upload, find: str, confidence: float | None, closer: bool | None, tuning: Upload | None, call: Call
    ) -> dict[str, Any]:
        if confidence is not None and not 0 <= confidence <= 1:
            raise InputError(f"The confidence must be between 0 and 1, and {confidence:g} is not.")
        detector = self.engine.detector(call, tuning)
        from bind.data.exports import as_json
        from bind.data.sample import Sample, boxes_of
        from bind.inference.language.resolution import reading_for, resolve

        if (reading := reading_for(detector, find)).refusal:
            raise InputError(reading.refusal)
        phrases = list(dict.fromkeys(thing.meaning for thing in (*reading.targets, *reading.others)))
        gather(phrases)  # an empty search is refused before the photo is encoded
        if (count := max(len(phrases), len(reading.targets))) > MAX_WORDS:
            raise InputError(f"That is {count} things to look for, and the server takes {MAX_WORDS} at a time.")
        scene = self.engine.scene(photo, call)
        self.engine.read(phrases, call)
        [result] = deque(call.steps(resolve(detector, scene, reading, closer=closer)), 1)
        threshold = detector.threshold if confidence is None else confidence
        found = Sample(photo.name, Path(photo.path), scene.size, boxes_of(result.detections(threshold)))
        said = {"sentence": result.sentence(threshold), "reading": reading.model_dump(mode="json")}
        return as_json(found) | said | ({"left_out": scene.picture.left_out} if scene.picture.left_out else {})

    def _call(self) -> Call:
        """A generator would hear of a caller's leaving, but would change what plain HTTP callers receive."""
        events, event_id = LocalContext.blocks.get()._queue.event_ids_to_events, LocalContext.event_id.get()

        def present() -> bool:
            return bool((event := events.get(event_id)) and event.alive)

        return Call(self.engine.scheduler, LocalContext.request.get().session_hash, present)


def _upload(file: gr.FileData) -> Upload:
    return Upload(path=file.path, name=(file.orig_name or Path(file.path).name)[-1000:])
