"""Puts the page, its endpoints and the public `detect` endpoint into one Gradio app, and serves it."""

import ctypes
import os
import platform
import signal
import tempfile
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gradio as gr
from starlette.middleware import Middleware

from bind.web.api import Api
from bind.web.engine import Engine
from bind.web.gate import Gate
from bind.web.page import ENDPOINTS
from bind.web.statics import Statics
from bind.web.uploads import MAX_FILE_MEGABYTES, Uploads
from bind.web.workspace import workspace

if TYPE_CHECKING:
    from bind.inference.detector import Detector

CALLS_AT_ONCE, QUEUE_LENGTH = 100, 100
M_ARENA_MAX = -8  # from glibc's malloc.h
START = """
const root = window.gradio_config.root.replace(/\\/$/, "");
import(`${root}/bind/static/main.js`).then((page) => page.start(element.querySelector(".bind"), root));
"""


class App(gr.Blocks):
    async def preprocess_data(self, block_fn: Any, inputs: list[Any], *_: Any, **__: Any) -> list[Any]:
        """Gradio would download any URL that a request names as a file. Here `Uploads` alone resolves files."""
        self.validate_inputs(block_fn, inputs)
        return inputs


def build(engine: Engine) -> gr.Blocks:
    """Every call starts at once on a thread of its own: the waiting is done in the scheduler."""
    with App(title="BIND: find anything in a photo", analytics_enabled=False, fill_width=True) as app:
        gr.HTML('<div class="bind"></div>', js_on_load=START, apply_default_css=False)
        for endpoints in ENDPOINTS:
            for name, stream in endpoints(engine, engine.uploads).streams().items():
                gr.api(stream, api_name=f"page_{name}", api_visibility="undocumented", concurrency_limit=None)
        gr.api(Api(engine).detect, api_name="detect", concurrency_limit=None)
    return app.queue(max_size=QUEUE_LENGTH)


def launch(engine: Engine, **options: Any) -> gr.Blocks:
    """Starts the server, and returns."""
    uploads = engine.uploads
    os.environ["GRADIO_TEMP_DIR"] = str(uploads.folder)
    # Gradio would keep its last 10,000 events, and summarise them all after each one.
    os.environ |= {"GRADIO_ANALYTICS_MAX_EVENTS": "200", "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(10**9)}
    app = build(engine)
    middleware = [Middleware(Statics), Middleware(Gate, uploads=uploads, queue=app._queue)]
    app.launch(
        prevent_thread_lock=True,
        share=False,
        max_threads=CALLS_AT_ONCE,
        enable_monitoring=False,
        mcp_server=False,
        ssr_mode=False,
        max_file_size=f"{MAX_FILE_MEGABYTES}mb",
        footer_links=["api", "settings"],
        run_history=False,
        state_session_capacity=2 * QUEUE_LENGTH,  # Gradio makes a session for each call, and keeps its answer there
        theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        css=".gradio-container .app, .gradio-container .html-container { padding: 0 !important }",
        app_kwargs={"middleware": middleware},
        **options,
    )

    def sweep() -> None:
        while app.is_running:
            time.sleep(60)
            uploads.sweep()
            engine.scenes.sweep()

    threading.Thread(target=sweep, daemon=True).start()
    return app


def serve(checkpoint: str | None, fast: bool = False, device: str | None = None) -> None:
    if platform.libc_ver()[0] == "glibc":  # with a heap for each thread, it would keep what every call has freed
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that visitors' files are deleted then too

    def load(device: str | None = device) -> "Detector":
        from bind.inference.detector import Detector

        return Detector.from_pretrained(checkpoint, device=device, fast=fast)

    with workspace(Path(tempfile.gettempdir())) as folder:
        tempfile.tempdir = str(folder)  # unpacked zips too, and whatever a library writes
        uploads, on_space = Uploads(folder / "uploads"), "SPACE_ID" in os.environ
        if os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true"):
            from bind.web.zerogpu import Borrower

            detector = load("cpu")
            engine = Engine(uploads, lambda: detector, Borrower.on_space(detector))
        else:
            engine = Engine(uploads, load)
        host = os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0" if on_space else "127.0.0.1")
        app = launch(engine, server_name=host, inbrowser=not on_space)
        threading.Thread(target=engine.warm_up, daemon=True).start()
        app.block_thread()
