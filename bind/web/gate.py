"""Lets through only the routes of Gradio's that the page and its API use, each with a bound on its size.

Some of the others fetch a URL for whoever asks, run a function outside the queue, or write files.
"""

import re
from pathlib import Path
from typing import Any

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from bind.web.receiving import Receiver
from bind.web.uploads import MAX_FILE_MEGABYTES, Uploads

MAX_CALL_MEGABYTES = 20  # the boxes of 500 crowded photos take 10
API = "/gradio_api/"
READABLE = re.compile(
    r"/(config/?|theme\.css|manifest\.json|favicon\.ico|robots\.txt|(assets|static|svelte)/.*)?"
    rf"|{API}(info/?|openapi\.json|app_id/?|startup-events|queue/data|heartbeat/[\w-]+|call/[\w/]+)"
)
CALLABLE = re.compile(rf"{API}(call/[\w/]+|queue/join|cancel|reset/?)")


class Gate:
    def __init__(self, app: ASGIApp, uploads: Uploads, queue: Any) -> None:
        """`queue` is Gradio's."""
        self.app, self.uploads, self.queue = app, uploads, queue

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, method, root = scope.get("path", ""), scope.get("method"), scope.get("root_path", "")
        if f"{path}/".startswith(f"{root}/"):  # as Starlette's router reads it
            path = path.removeprefix(root) or "/"
        answer = self.app
        if method == "POST" and path == f"{API}upload":
            answer = RequestBodyLimitMiddleware(Receiver(self.uploads), (MAX_FILE_MEGABYTES + 1) << 20)
        elif method == "POST" and CALLABLE.fullmatch(path):
            self._forget_finished_calls()
            answer = RequestBodyLimitMiddleware(self.app, MAX_CALL_MEGABYTES << 20)
        elif scope["type"] != "lifespan" and not (method in ("GET", "HEAD", "OPTIONS") and self._readable(path)):
            answer = PlainTextResponse("Not found", 404)
        await answer(scope, receive, send)

    def _forget_finished_calls(self) -> None:
        """Gradio keeps its last 2,000 calls' mailboxes, finished or not, and would drop a long lesson's for them."""
        mailboxes, pending = self.queue.pending_messages_per_session, self.queue.pending_event_ids_session
        for session in {*mailboxes, *pending}:
            if not pending.get(session) or session not in mailboxes:
                mailboxes.pop(session, None)
                pending.pop(session, None)

    def _readable(self, path: str) -> bool:
        if (file := path.removeprefix(f"{API}file=")) != path:
            return Path(file).is_absolute() and self.uploads.holds(file)
        return bool(READABLE.fullmatch(path) or CALLABLE.fullmatch(path) or path == f"{API}upload")
