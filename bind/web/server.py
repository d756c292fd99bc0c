"""Puts the page, its endpoints and the public `detect` endpoint into one Gradio app, and serves it."""

import ctypes
import os
import platform
import signal
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import gradio as gr
import pydantic
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from bind.errors import InputError
from bind.files import ASSETS
from bind.inference.queries import gather
from bind.web.calls import streamed, unwatched
from bind.web.downloads import Downloads
from bind.web.engine import Engine
from bind.web.find import Find, few_phrases
from bind.web.gate import Gate
from bind.web.priority import Priority
from bind.web.teach import Teach
from bind.web.uploads import MAX_FILE_MEGABYTES, Upload, Uploads

STATIC = Path(__file__).parent / "static"
QUEUE_LENGTH = 100
M_ARENA_MAX = -8  # from glibc's malloc.h
DETECT_ARGUMENTS = pydantic.TypeAdapter(tuple[gr.FileData, str, float | None, bool, gr.FileData | None])
START = """
const root = window.gradio_config.root.replace(/\\/$/, "");
import(`${root}/bind/static/main.js`).then((page) => page.start(element.querySelector(".bind"), root));
"""


class App(gr.Blocks):
    async def preprocess_data(self, block_fn: Any, inputs: list[Any], *_: Any, **__: Any) -> list[Any]:
        """Gradio would download any URL that a request names as a file. Here `Uploads` alone resolves files."""
        self.validate_inputs(block_fn, inputs)
        return inputs


def _upload(file: gr.FileData) -> Upload:
    return Upload(path=file.path, name=file.orig_name or Path(file.path).name)


def build(engine: Engine, uploads: Uploads) -> gr.Blocks:
    priority = Priority()
    finder, teach = Find(engine, uploads), Teach(engine, uploads, priority)

    @priority.urgent()
    def detect(
        photo: gr.FileData,
        find: str,
        confidence: float | None = None,
        closer: bool = False,
        tuning: gr.FileData | None = None,
    ) -> dict[str, Any]:
        """Finds things, such as "cat, remote control", in a photo. Boxes are left, top, right, bottom in its pixels."""
        try:
            file, find, confidence, closer, tuning = DETECT_ARGUMENTS.validate_python(
                (photo, find, confidence, closer, tuning)
            )
            gather(phrases := few_phrases(find))
            upload, detector = _upload(file), finder.tuned(tuning and _upload(tuning), unwatched)
            scene = engine.scene(path := uploads.find(upload), upload.name, closer)
            from bind.data.exports import Labelled

            return Labelled(path, upload.name, scene.size, detector.detect(scene, phrases, confidence)).as_json()
        except pydantic.ValidationError:
            raise gr.Error(
                "Give an uploaded photo, text, a number, and true or false.", print_exception=False
            ) from None
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from None

    # Calls that share a lane wait for each other; the light ones never wait behind the model.
    lanes: dict[tuple[str, int], list[Any]] = {
        ("page", 20): [finder.about, finder.ready, teach.tuning],
        ("files", 2): [finder.preview, Downloads(uploads).download],
        ("pairs", 2): [teach.pair, teach.words],
        ("teaching", 2): [teach.teach],
        ("model", 2): [priority.urgent()(work) for work in (finder.encode, finder.search, finder.suggest, finder.spot)],
    }
    with App(title="BIND: find anything in a photo", analytics_enabled=False, fill_width=True) as app:
        gr.HTML('<div class="bind"></div>', js_on_load=START, apply_default_css=False)
        for (lane, width), works in lanes.items():
            for work in works:
                shared: dict[str, Any] = {"concurrency_id": lane, "concurrency_limit": width}
                gr.api(streamed(work), api_name=f"page_{work.__name__}", api_visibility="undocumented", **shared)
        gr.api(detect, api_name="detect", concurrency_id="model", concurrency_limit=2)
    return app.queue(max_size=QUEUE_LENGTH)


def launch(engine: Engine, folder: Path, **options: Any) -> gr.Blocks:
    """Starts the server, which keeps visitors' files in `folder`, and returns."""
    os.environ["GRADIO_TEMP_DIR"] = str(folder)
    # Gradio would keep its last 10,000 events, and summarise them all after each one.
    os.environ |= {"GRADIO_ANALYTICS_MAX_EVENTS": "200", "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(10**9)}
    uploads = Uploads(folder)
    app = build(engine, uploads)
    routes = [
        Mount("/bind/static", StaticFiles(directory=STATIC)),
        Mount("/bind/assets", StaticFiles(directory=ASSETS)),
    ]
    app.launch(
        prevent_thread_lock=True,
        share=False,
        enable_monitoring=False,
        mcp_server=False,
        ssr_mode=False,
        max_file_size=f"{MAX_FILE_MEGABYTES}mb",
        footer_links=["api", "settings"],
        run_history=False,
        state_session_capacity=2 * QUEUE_LENGTH,  # Gradio makes a session for each call, and keeps its answer there
        theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        css=".gradio-container .app, .gradio-container .html-container { padding: 0 !important }",
        app_kwargs={"routes": routes, "middleware": [Middleware(Gate, uploads=uploads, queue=app._queue)]},
        **options,
    )

    def sweep() -> None:
        while app.is_running:
            time.sleep(60)
            uploads.sweep()
            engine.sweep()

    threading.Thread(target=sweep, daemon=True).start()
    return app


def serve(checkpoint: str | None, fast: bool = False) -> None:
    if platform.libc_ver()[0] == "glibc":  # with a heap for each thread, it would keep what every call has freed
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    engine, on_space = Engine(), "SPACE_ID" in os.environ
    if zero_gpu := os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true"):
        from bind.inference.detector import Detector
        from bind.web.zerogpu import borrowing

        detector = Detector.from_pretrained(checkpoint, device="cpu", fast=fast)
        engine.use(detector, borrowing(detector))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that visitors' files are deleted then too
    with tempfile.TemporaryDirectory(prefix="bind-") as folder:
        host = os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0" if on_space else "127.0.0.1")
        app = launch(engine, Path(folder), server_name=host, inbrowser=not on_space)
        if not zero_gpu:
            threading.Thread(target=engine.load, args=[checkpoint, fast], daemon=True).start()
        app.block_thread()
