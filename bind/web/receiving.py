"""The upload route, in place of Gradio's.

That one gives equal files the same path, which tells one visitor of another's, and leaves half a file on a full disk.
"""

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from bind.web.refusals import in_plain_words, is_disk_full
from bind.web.uploads import Uploads

NOT_A_FORM = "Send the files as multipart/form-data, in a field called “files”."


class Receiver:
    def __init__(self, uploads: Uploads) -> None:
        self.uploads = uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except ClientDisconnect:
            return
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        if "content-type" not in request.headers:
            return PlainTextResponse(NOT_A_FORM, 400)
        body = request.stream()
        try:
            form = await MultiPartParser(request.headers, body).parse()  # into nameless files, which leave no trace
            try:
                sent = [(part.filename, part.file) for part in form.getlist("files") if isinstance(part, UploadFile)]
                return JSONResponse(list(map(str, await run_in_threadpool(self.uploads.store, sent))))
            finally:
                await form.close()
        except MultiPartException:
            return PlainTextResponse(NOT_A_FORM, 400)
        except OSError as error:
            async for _ in body:  # a browser hears no answer until it has sent everything
                pass
            return PlainTextResponse(in_plain_words(error), 507 if is_disk_full(error) else 500)
