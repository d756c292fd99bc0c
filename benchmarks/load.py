"""Twenty visitors on loopback, each with their own photos and words. One teaches, and some leave mid-request.

python -m benchmarks.load data/train-coco
"""

import argparse
import itertools
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from bind.data.sets import read_labelled
from bind.files import ASSETS
from scripts.serving import Server

SEARCHERS, PHOTOS, QUESTIONS = 19, 4, 3  # photos a visitor, and searches a photo
THINKING = 20  # seconds between a visitor's searches, on average
LEAVING = 0.12  # of the requests
SPELL = 30  # seconds of teaching, then as many without


class Load:
    def __init__(self, server: Server, seconds: float) -> None:
        self.server, self.end = server, time.monotonic() + seconds
        self.teaching, self.lessons, self.left = threading.Event(), list[Any](), 0
        self.answers: list[tuple[Path, str, Any]] = []
        self.waits = defaultdict[tuple[str, bool], list[float]](list)

    def ask(self, photo: Path, text: str) -> dict[str, Any]:
        return {"photo": self.server.upload(photo), "text": text}

    def search(self, seed: int, photos: list[Path], words: list[str]) -> None:
        chance = random.Random(seed)
        for photo, question in itertools.cycle(itertools.product(photos, range(QUESTIONS))):
            time.sleep(max(0, min(chance.expovariate(1 / THINKING), self.end - time.monotonic())))
            if time.monotonic() >= self.end:
                return
            text = ", ".join([*chance.sample(words, 2), f"{chance.choice(words)} of visitor {seed}"])
            request, start, during = self.ask(photo, text), time.monotonic(), self.teaching.is_set()
            if chance.random() < LEAVING:
                next(self.server.messages("search", request))
                self.left += 1
                continue
            self.answers.append((photo, text, self.server.call("search", request)))
            self.waits["a new word" if question else "a new photo", during].append(time.monotonic() - start)

    def lesson(self) -> dict[str, Any]:
        files = [self.server.upload(ASSETS / "toys.zip")]
        captions = [photo["caption"] for photo in self.server.call("pair", {"files": files})["photos"]]
        words = self.server.call("words", {"captions": captions})
        return {"files": files, "words": {index: ",".join(own) for index, own in enumerate(words)}}

    def teach(self) -> None:
        while time.monotonic() + SPELL < self.end:
            time.sleep(SPELL)
            self.teaching.set()
            self.lessons.append(self.server.call("teach", self.lesson())["outcome"])
            self.teaching.clear()

    def stop(self, after: int) -> float:
        """Stops a lesson as the page does, after so many of its messages -> seconds until the server is idle."""
        process = psutil.Process(self.server.process.pid)
        list(itertools.islice(self.server.messages("teach", self.lesson()), after))
        start = time.monotonic()
        while process.cpu_percent(0.2) > 20:
            pass
        return time.monotonic() - start

    def watch(self) -> None:
        process, start = psutil.Process(self.server.process.pid), time.monotonic()
        while time.monotonic() < self.end:
            peak = 0
            for _ in range(SPELL):
                time.sleep(1)
                peak = max(peak, process.memory_info().rss)
            files = list(Path(self.server.temporary.name).rglob("photo"))
            stored = f"{len(files)} uploads, {sum(path.stat().st_size for path in files) / 2**20:.0f} MB"
            print(
                f"{time.monotonic() - start:4.0f} s: {peak / 2**30:.2f} GB, {process.num_threads()} threads, {stored}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a COCO-format set, for its photos and class names")
    parser.add_argument("--seconds", type=int, default=300)
    args = parser.parse_args()
    data = read_labelled(args.folder, strict_boxes=False)
    photos, words = [sample.path for sample in data.samples], data.names
    with Server() as server, ThreadPoolExecutor(SEARCHERS + 2) as pool:
        server.call("search", {"photo": server.upload(ASSETS / "rocket.jpg"), "text": "warming up"})
        time.sleep(10)  # it encodes its example photos
        load = Load(server, args.seconds)
        visits = [pool.submit(load.search, n, photos[n * PHOTOS :][:PHOTOS], words) for n in range(SEARCHERS)]
        for visit in [*visits, pool.submit(load.teach), pool.submit(load.watch)]:
            visit.result()  # raises if a request failed
    for (kind, during), waits in sorted(load.waits.items()):
        middle, slow = np.percentile(waits, [50, 90])
        print(
            f"{kind}, {'during' if during else 'without'} teaching: {len(waits)}, {middle:.3f} s, 90% in {slow:.3f} s"
        )
    with Server() as server:  # a fresh one, so that no answer comes from a cache that the crowd filled
        alone = Load(server, 0)
        answers = sorted(load.answers, key=lambda answer: answer[0])
        same = sum(server.call("search", alone.ask(photo, text)) == answer for photo, text, answer in answers)
        lesson = server.call("teach", alone.lesson())["outcome"]
        print("Seconds from Stop to an idle server:", [round(alone.stop(after), 1) for after in (3, 6, 10, 15, 20)])
    print(f"None failed, and {load.left} left mid-request. Equal to the answer when alone: {same} of {len(answers)}")
    print(f"searches, and {load.lessons.count(lesson)} of {len(load.lessons)} lessons.")


if __name__ == "__main__":
    main()
