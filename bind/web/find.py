"""What the Find tab asks of the server."""

import functools
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pydantic

from bind.inference import language
from bind.inference.language.chips import Chip
from bind.inference.language.english import plural
from bind.inference.queries import Example, NotThis, gather
from bind.text import normal_form
from bind.web import classes
from bind.web.calls import Call
from bind.web.endpoints import Endpoints, endpoint
from bind.web.engine import EXAMPLES
from bind.web.fields import (
    MAX_EXAMPLES,
    MAX_LESSON_FILES,
    MAX_PHOTOS,
    Corners,
    Name,
    Names,
    OnPhoto,
    Share,
    Text,
    Tuned,
)
from bind.web.scheduler import Pace
from bind.web.tunings import tuned
from bind.web.uploads import KEPT_MINUTES, MAX_FILE_MEGABYTES

if TYPE_CHECKING:
    from bind.inference.language.result import Result

SENTENCES = [
    ("rocket.jpg", "How many towers are there?"),
    ("cat.jpg", "the eye on the left"),
    ("photographer.jpg", "Is there a man without a hat?"),
]
BETWEEN_ANSWERS = 0.3  # seconds; each one is drawn and stored


class Nothing(pydantic.BaseModel):
    pass


class Typed(pydantic.BaseModel):
    text: Text
    taught: Names = []
    names: Names = []  # of the examples


class Shown(OnPhoto):
    name: Name
    box: Corners | None = None
    rejected: bool = False


class Suggest(OnPhoto, Tuned):
    pass


class Search(OnPhoto, Tuned):
    text: Text = ""
    examples: list[Shown] = pydantic.Field([], max_length=MAX_EXAMPLES)
    closer: bool = False  # everywhere, and not only where it helps
    hiding: bool = False
    background: bool = False  # nobody is watching this photo


class Spot(OnPhoto):
    x: Share
    y: Share


class Find(Endpoints):
    @endpoint()
    def about(self, request: Nothing, call: Call) -> dict[str, Any]:
        """What the page needs before any model is loaded."""
        limits = {"minutes": KEPT_MINUTES, "megabytes": MAX_FILE_MEGABYTES, "photos": MAX_PHOTOS}
        limits |= {"examples": MAX_EXAMPLES, "lessonFiles": MAX_LESSON_FILES}
        return {"examples": list(EXAMPLES.items()), "sentences": SENTENCES, "limits": limits}

    @endpoint()
    def ready(self, request: Nothing, call: Call) -> dict[str, str]:
        """Waits for the models -> the words for what one press hides."""
        self.engine.detector(call)
        from bind.inference.hiding import FACES_AND_PLATES

        return {"private": ", ".join(FACES_AND_PLATES)}

    @endpoint()
    def read(self, request: Typed, call: Call) -> dict[str, Any]:
        """What is understood of a text. It needs no model."""
        reading = classes.answerable(language.read(request.text, request.taught, request.names))
        # A bare list that reads as it was typed needs no chips.
        as_typed = [normal_form(part) for part in request.text.split(",") if part.strip()]
        obvious = as_typed == [normal_form(target.name) for target in reading.targets]
        return {
            "targets": [{"name": classes.class_name(target), "plain": target.plain} for target in reading.targets],
            "chips": [] if obvious else [_chip(chip) for chip in language.chips(reading)],
            "aliases": classes.aliases(request.names, reading, frozenset(map(normal_form, request.taught))),
        }

    @endpoint()
    def search(self, request: Search, call: Call) -> dict[str, Any]:
        """Sends the first answer at once and the later ones as they come, and returns the settled one."""
        call.background = request.background
        detector = tuned(self.engine, request, call)
        from bind.inference.hiding import to_hide
        from bind.inference.language.resolution import reading_for, resolve
        from bind.web.findings import describe, describe_hidden

        named = [(NotThis if shown.rejected else Example)(shown.name, "") for shown in request.examples]
        reading = classes.answerable(reading_for(detector, request.text, named))
        meanings = [thing.meaning for thing in (*reading.targets, *reading.others)]
        gather([*meanings, *(example.name for example in named)])  # refuses an empty search before the long work
        scene = self.engine.scene(request.photo, call)
        examples = [
            type(example)(classes.noun_of(shown.name, reading), self.engine.scene(shown.photo, call), shown.box)
            for example, shown in zip(named, request.examples, strict=True)
        ]
        self.engine.read(meanings, call)
        taught = frozenset(detector.tuning.spellings if detector.tuning else ())
        if request.hiding:
            for boxes in call.steps(to_hide(detector, scene, reading, examples), Pace.LATER):  # noqa: B007
                call.progress("Looking closely everywhere…", None)
            shown_names = [example.name for example in request.examples if not example.rejected]
            return describe_hidden(boxes or (), reading, classes.aliases(shown_names, reading, taught))

        def described(result: "Result") -> dict[str, Any]:
            return describe(result, detector.threshold) | {"subjects": _subjects(request.examples, result, taught)}

        sent, sent_at = None, 0.0
        for result in call.steps(resolve(detector, scene, reading, examples, closer=request.closer or None)):
            due = not sent or (not request.background and time.monotonic() > sent_at + BETWEEN_ANSWERS)
            if result is not sent and due and not result.settled:
                call.progress("Looking closer…", result.progress, result=described(result))
                sent, sent_at = result, time.monotonic()
            elif not result.settled:
                call.progress("Looking closer…", result.progress)
        return described(result)

    @endpoint()
    def suggest(self, request: Suggest, call: Call) -> list[str]:
        detector, scene = tuned(self.engine, request, call), self.engine.scene(request.photo, call)
        return call.run(lambda: detector.suggest(scene), Pace.FIRST)

    @endpoint()
    def spot(self, request: Spot, call: Call) -> list[tuple[str, float]]:
        detector, scene = self.engine.detector(call), self.engine.scene(request.photo, call)
        return call.run(lambda: detector.words_at(scene, request.x, request.y))


def _subjects(examples: Sequence[Shown], result: "Result", taught: frozenset[str]) -> list[Sequence[float] | None]:
    """The box that was taken in each example."""
    meaning_of = functools.partial(classes.meaning_of, reading=result.reading, taught=taught)
    left = {meaning_of(finding.name): iter(finding.subjects) for finding in result.findings}
    return [None if shown.rejected else next(left.get(meaning_of(shown.name), iter(())), None) for shown in examples]


def _chip(chip: Chip) -> dict[str, Any]:
    """What is searched for is worth showing only where it is another word, and no mere singular."""
    same = chip.meaning and normal_form(chip.label) in (chip.meaning, plural(chip.meaning))
    return chip.model_dump(mode="json", exclude={"meaning"} if same else None)
