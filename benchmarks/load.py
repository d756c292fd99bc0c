"""Twenty visitors on loopback: a batch, a lesson, two with dense crowds, and sixteen with their own photos and words.

python -m benchmarks.load data/train-coco data/teach-rebar

Waits are given in seconds, which take a quiet machine, and in the scheduler's units, which do not.
"""

import argparse
import itertools
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.recorded import Unit
from bind.data.sets import read_labelled
from bind.files import ASSETS
from bind.web.scheduler import Pace
from scripts.serving import Server

SEARCHERS, CROWDS, PHOTOS, QUESTIONS = 16, 2, 4, 3  # visitors of two kinds; photos a visitor; searches a photo
LEAVING = 0.12  # of the searchers' requests


@dataclass(eq=False)
class Search:
    kind: str
    visitor: str
    photo: Path
    text: str
    sent: float = 0
    heard: list[float] = field(default_factory=list)  # when each message came
    answer: Any = None

    def start(self, server: Server) -> Iterator[dict[str, Any]]:
        fields = {"photo": server.upload(self.photo), "text": self.text, "visitor": self.visitor}
        self.sent = time.time()
        return server.messages("search", fields | {"background": self.kind == "a batch's photo"})

    def run(self, server: Server) -> "Search":
        for message in self.start(server):
            self.heard.append(time.time())
            if "error" in message:
                raise RuntimeError(message["error"])
            if "answer" in message:
                self.answer = message["answer"]
                break
        return self

    def wait(self, units: list[Unit]) -> tuple[float, int, float]:
        """Until the first answer: seconds, others' units that were not quick, and the worker's time over its share."""
        mine = [u for u in units if u.visitor == self.visitor and u.pace != Pace.LATER]
        mine = [unit for unit in mine if self.sent < unit.added < self.heard[-1]]
        start, end = mine[0].added, mine[-1].end
        others = [u for u in units if u.visitor != self.visitor and u.end > start and u.start < end]
        seconds = next((heard for heard in self.heard if heard >= end), end) - self.sent
        alone = sum(unit.end - unit.start for unit in mine)
        return seconds, sum(unit.pace != Pace.QUICK for unit in others), (end - start) / alone


def visitor_id(number: int) -> str:
    return f"visitor number {number:02}"


def lesson(server: Server, captioned: Path = ASSETS / "toys.zip") -> Any:
    files = [server.upload(captioned)]
    photos = server.call("pair", {"files": files})["photos"]
    words = server.call("words", {"captions": [photo["caption"] for photo in photos]})
    rows = [{"key": photo["key"], "words": ",".join(said)} for photo, said in zip(photos, words, strict=True)]
    return server.call("teach", {"files": files, "photos": rows})["outcome"]


class Load:
    def __init__(self, server: Server, seconds: float, thinking: float) -> None:
        self.server, self.end, self.thinking = server, time.monotonic() + seconds, thinking
        self.searches, self.left = list[Search](), 0

    def search(self, number: int, photos: list[Path], words: list[str]) -> None:
        chance = random.Random(number)
        for photo in photos:
            kind = "a new photo"
            for _ in range(QUESTIONS):
                time.sleep(max(0, min(chance.expovariate(1 / self.thinking), self.end - time.monotonic())))
                if time.monotonic() >= self.end:
                    return
                text = ", ".join([*chance.sample(words, 2), f"small {chance.choice(words)} {number}"])
                search = Search(kind, visitor_id(number), photo, text)
                if kind == "a new word" and chance.random() < LEAVING:
                    next(search.start(self.server))
                    self.left += 1
                else:
                    self.searches.append(search.run(self.server))
                kind = "a new word"

    def without_pause(self, number: int, kind: str, photos: list[Path], text: str) -> None:
        for photo in itertools.takewhile(lambda _: time.monotonic() < self.end, photos):
            self.searches.append(Search(kind, visitor_id(number), photo, text).run(self.server))

    def teach(self) -> tuple[Any, float]:
        start = time.monotonic()
        return lesson(self.server), time.monotonic() - start


@contextmanager
def recorded_server() -> Iterator[tuple[Server, list[Unit]]]:
    """The list is filled at the end."""
    with tempfile.TemporaryDirectory() as folder:
        log, units = Path(folder) / "units.jsonl", list[Unit]()
        with Server([sys.executable, "-m", "benchmarks.recorded", log]) as server:
            server.warm_up()
            yield server, units
        units += (Unit(*json.loads(line)) for line in log.read_text().splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a labelled set, for its photos and class names")
    parser.add_argument("crowds", type=Path, help="one whose photos are dense crowds")
    parser.add_argument("--seconds", type=int, default=300, help="after which no new request starts")
    parser.add_argument("--thinking", type=float, default=20, help="mean seconds between a visitor's searches")
    args = parser.parse_args()
    data, crowds = (read_labelled(folder, strict_boxes=False) for folder in (args.folder, args.crowds))
    photos, dense = ([sample.path for sample in part.samples] for part in (data, crowds))

    with recorded_server() as (server, units), ThreadPoolExecutor(SEARCHERS + CROWDS + 2) as pool:
        load = Load(server, args.seconds, args.thinking)
        visits = [pool.submit(load.search, n, photos[n * PHOTOS :][:PHOTOS], data.names) for n in range(SEARCHERS)]
        busy = [("a crowd", dense[n::CROWDS], crowds.names[0]) for n in range(CROWDS)]
        busy.append(("a batch's photo", photos[SEARCHERS * PHOTOS :], ", ".join(data.names[:3])))
        visits += [pool.submit(load.without_pause, number, *task) for number, task in enumerate(busy, SEARCHERS)]
        outcome, lesson_seconds = pool.submit(load.teach).result()
        for visit in visits:
            visit.result()  # raises if a request failed
        peak = server.peak_memory()
    with recorded_server() as (server, units_alone):  # a fresh one, so that nothing comes from the crowd's cache
        in_order = sorted(load.searches, key=lambda search: (search.visitor, search.sent))
        alone = {s: Search(s.kind, s.visitor, s.photo, s.text).run(server) for s in in_order}
        outcome_alone = lesson(server)

    print("Until the first answer: median, 90th percentile, most")
    for kind in ("a new word", "a new photo", "a crowd"):
        if searches := [search for search in load.searches if search.kind == kind]:
            seconds, waited, share = np.transpose([search.wait(units) for search in searches])
            ratio = seconds / [alone[search].wait(units_alone)[0] for search in searches]
            print(f"{kind}, {len(searches)} times")
            rows = {"seconds": seconds, "times as long as alone": ratio, "others' units": waited}
            for name, values in (rows | {"times its own units' time": share}).items():
                print(f"  {name:28}", *(f"{value:7.2f}" for value in np.percentile(values, [50, 90, 100])))
    lengths = np.percentile([unit.end - unit.start for unit in units if unit.pace != Pace.QUICK], [50, 99, 100])
    print("Seconds a unit: median {:.2f}, 99th percentile {:.2f}, most {:.2f}.".format(*lengths))
    same = sum(search.answer == again.answer for search, again in alone.items())
    print(f"None failed, and {load.left} left mid-request. Equal to the answer when alone: {same} of {len(alone)}.")
    print(f"The lesson took {lesson_seconds:.0f} s. Equal to the one alone: {outcome == outcome_alone}.")
    print(f"Peak memory: {peak / 10**9:.2f} GB.")


if __name__ == "__main__":
    main()
