"""The visitor's taught words. The browser keeps their files, and says with each request which words count."""

from typing import TYPE_CHECKING

from bind.web.calls import Call
from bind.web.engine import Engine
from bind.web.fields import Tuned

if TYPE_CHECKING:
    from bind.inference.detector import Detector


def tuned(engine: Engine, request: Tuned, call: Call) -> "Detector":
    detector = engine.detector(call)
    from bind.checkpoint.tuning import Tuning

    tuning = Tuning()
    for entry in request.tuning:
        tuning = tuning.merged(Tuning.load(engine.uploads.find(entry.file), entry.file.name).only(entry.words))
    return detector.with_tuning(tuning, name="A taught word") if tuning.words else detector
