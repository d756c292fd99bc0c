"""Turns a function into an endpoint for the page's script: a checked request in, progress and one answer out."""

import contextvars
import logging
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol, get_type_hints

import pydantic

from bind.errors import InputError
from bind.web.uploads import ExpiredError

PULSE = 0.5  # seconds: Gradio notices that a visitor has left only when there is something to send
log = logging.getLogger(__name__)


class Progress(Protocol):
    def __call__(self, text: str, share: float | None, /, **more: Any) -> None:
        """Tells the visitor what is going on, and the share of it that is done. Ends the work if they have left."""


def unwatched(text: str, share: float | None, /, **more: Any) -> None:
    pass


class _Left(BaseException):
    """Not an `Exception`, so that nothing on the way up takes it for a failure."""


def streamed(work: Callable[[Any, Progress], Any]) -> Callable[[dict[str, Any]], Iterator[dict[str, Any]]]:
    """`work` takes a pydantic `request`. The endpoint yields `{progress, share}`, then `{answer}` or `{error}`."""
    kind = get_type_hints(work)["request"]

    def answer(fields: dict[str, Any], progress: Progress) -> dict[str, Any]:
        try:
            return {"answer": work(kind.model_validate(fields), progress)}
        except _Left:
            return {}
        except InputError as error:
            return {"error": str(error), "expired": isinstance(error, ExpiredError)}
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            return {"error": f"That cannot be used ({' '.join(map(str, fault['loc']))}): {fault['msg']}."}
        except Exception:
            log.exception("%s failed", work.__name__)
            return {"error": "Something went wrong on the server. Please try again."}

    def endpoint(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        messages, left = queue.SimpleQueue[dict[str, Any]](), threading.Event()

        def progress(text: str, share: float | None, /, **more: Any) -> None:
            if left.is_set():
                raise _Left
            messages.put({"progress": text, "share": share, **more})

        def run() -> None:
            messages.put(answer(fields, progress))

        threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
        message: dict[str, Any] = {"progress": None}
        try:
            while "progress" in message:
                try:
                    message = messages.get(timeout=PULSE)
                except queue.Empty:
                    message = {"progress": None}
                yield message
        finally:
            left.set()

    return endpoint
