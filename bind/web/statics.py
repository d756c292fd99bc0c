"""Serves the page's own files under any root path, whether or not the proxy strips that from its requests."""

from pathlib import Path

from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from bind.files import ASSETS

FOLDERS = {"/bind/static/": Path(__file__).parent / "static", "/bind/assets/": ASSETS}


class Statics:
    """Starlette's `Mount` finds nothing where a root path is set but missing from the request."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._files = {
            prefix + (name := path.relative_to(folder).as_posix()): (StaticFiles(directory=folder), name)
            for prefix, folder in FOLDERS.items()
            for path in folder.rglob("*")
            if path.is_file()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        found = self._files.get(path) or self._files.get(path.removeprefix(scope.get("root_path", "")))
        if not found or scope.get("method") not in ("GET", "HEAD"):
            return await self.app(scope, receive, send)
        files, name = found
        response = await files.get_response(name, scope)
        response.headers["Cache-Control"] = "no-cache"  # or an upgrade would leave a browser with modules of both
        await response(scope, receive, send)
