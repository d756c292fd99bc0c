"""Turns methods into endpoints for the page's script: a checked request in, progress and one answer out.

    class Find(Endpoints):                      # listed in `bind.web.page`
        @endpoint()                             # served as `page_search`
        def search(self, request: Search, call: Call) -> Any:
            scene = self.engine.scene(request.photo, call)
            for answer in call.steps(self.engine.detector(call).answers(scene, request.text)):
                call.progress("Looking closer…", answer.progress, partial=...)

The script sends `visitor`, a random secret for each open page, beside the request's fields.
"""

import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_type_hints

import pydantic

from bind.web.calls import PULSE, Call, Left
from bind.web.engine import Engine
from bind.web.refusals import in_plain_words
from bind.web.uploads import ExpiredError, Uploads

Work = TypeVar("Work", bound=Callable[..., Any])
Stream = Callable[[dict[str, Any]], Iterator[dict[str, Any]]]


class Sender(pydantic.BaseModel):
    visitor: str | None = pydantic.Field(None, min_length=16, max_length=100)


def endpoint(at_once: int | None = None) -> Callable[[Work], Work]:
    """Marks a method that takes a pydantic `request` and a `Call`. `at_once` bounds calls that hold much memory."""

    def mark(work: Work) -> Work:
        vars(work)["at_once"] = at_once
        return work

    return mark


class Endpoints:
    def __init__(self, engine: Engine, uploads: Uploads) -> None:
        self.engine, self.uploads = engine, uploads

    def streams(self) -> dict[str, Stream]:
        """Each yields `{progress, share, ...}`, then `{answer}` or `{error, expired}`."""
        marked = [name for name, work in vars(type(self)).items() if hasattr(work, "at_once")]
        return {name: _streamed(getattr(self, name), self.engine) for name in marked}


def _streamed(work: Any, engine: Engine) -> Stream:
    kind = get_type_hints(work)["request"]
    places = threading.Semaphore(work.at_once) if work.at_once else None

    def stream(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        messages, left = queue.SimpleQueue[dict[str, Any]](), threading.Event()

        def answer() -> None:
            try:
                call = Call(
                    engine.scheduler, Sender.model_validate(fields).visitor, lambda: not left.is_set(), messages.put
                )
                request = kind.model_validate(fields)
                with call.holding(places) if places else contextlib.nullcontext():
                    messages.put({"answer": work(request, call)})
            except Left:
                pass
            except Exception as error:
                messages.put({"error": in_plain_words(error), "expired": isinstance(error, ExpiredError)})

        threading.Thread(target=contextvars.copy_context().run, args=[answer], daemon=True).start()
        message: dict[str, Any] = {"progress": None}
        try:
            while "progress" in message:
                try:
                    message = messages.get(timeout=PULSE)
                except queue.Empty:  # Gradio notices that a visitor has left only when there is something to send
                    message = {"progress": None}
                yield message
        finally:
            left.set()

    return stream
