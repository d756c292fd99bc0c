"""Turns a function into an endpoint for the page's script: a checked request in, progress and one answer out."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, get_type_hints

import pydantic

from bind.errors import InputError
from bind.web.engine import Progress
from bind.web.uploads import ExpiredError

log = logging.getLogger(__name__)


def streamed(work: Callable[[Any, Progress], Any]) -> Callable[[dict[str, Any]], Iterator[dict[str, Any]]]:
    """`work` takes a pydantic `request`. The endpoint yields `{progress, share}`, then `{answer}` or `{error}`."""
    kind = get_type_hints(work)["request"]

    def answer(fields: dict[str, Any], progress: Progress) -> dict[str, Any]:
        try:
            return {"answer": work(kind.model_validate(fields), progress)}
        except InputError as error:
            return {"error": str(error), "expired": isinstance(error, ExpiredError)}
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            return {"error": f"That cannot be used ({' '.join(map(str, fault['loc']))}): {fault['msg']}."}
        except Exception:
            log.exception("%s failed", work.__name__)
            return {"error": "Something went wrong on the server. Please try again."}

    def endpoint(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
        messages = queue.SimpleQueue[dict[str, Any]]()

        def run() -> None:
            messages.put(answer(fields, lambda text, share: messages.put({"progress": text, "share": share})))

        threading.Thread(target=run, daemon=True).start()
        while "progress" in (message := messages.get()):
            yield message
        yield message

    return endpoint
