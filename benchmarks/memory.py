"""The server's peak memory when three visitors at once send PNGs just under the limit of pixels. It takes Linux.

python -m benchmarks.memory
"""

import math
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PIL import Image

from bind.data.pictures import MAX_PIXELS
from bind.files import ASSETS
from bind.web.scenes import MAX_CACHED_BYTES
from scripts.serving import Server

SIDE = math.isqrt(MAX_PIXELS)
PHONE = 4032, 3024
MODES = "RGB", "RGBA", "I;16"


def requests_for(photo: dict[str, str]) -> dict[str, tuple[str, dict[str, Any]]]:
    box = {"label": 0, "confidence": 0.9, "xyxy": (10, 10, SIDE - 10, SIDE - 10)}
    labelled = {"classes": ["cat"], "photos": [{"photo": photo, "boxes": [box], "checked": [0]}]}
    return {
        "previews": ("preview", {"photo": photo}),
        "searches": ("search", {"photo": photo, "text": "cat"}),
        "pictures with boxes": ("download", labelled | {"kind": "picture"}),
        "crops": ("download", labelled | {"kind": "crops"}),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server() as server, ThreadPoolExecutor(len(MODES)) as pool:
        visitors, cat = [], Image.open(ASSETS / "cat.jpg")
        for mode in MODES:
            small = cat.convert("L").convert(mode) if mode == "I;16" else cat.convert(mode)
            small.resize((SIDE, SIDE), Image.Resampling.NEAREST).save(
                path := Path(folder) / "huge.png", compress_level=1
            )
            visitors.append(requests_for(server.upload(path)))
        server.warm_up()
        print(f"With the models loaded: {server.peak_memory() / 10**9:.2f} GB")
        cat.resize(PHONE).save(path := Path(folder) / "phone.jpg")
        for _ in range(MAX_CACHED_BYTES // (4 * math.prod(PHONE))):
            server.call("suggest", {"photo": server.upload(path)})
        print(f"With a full cache of photos: {server.peak_memory() / 10**9:.2f} GB")
        for name in visitors[0]:
            for call in [pool.submit(server.call, *visitor[name]) for visitor in visitors]:
                call.result()
            print(f"Three {name}: {server.peak_memory() / 10**9:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
