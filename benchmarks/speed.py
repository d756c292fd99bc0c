"""The three waits, beside the peers: interleaved in one run, on the same photos and threads, from file to boxes.

python -m benchmarks.speed data/train-coco
"""

import argparse
import copy
import dataclasses
import functools
import importlib.util
import itertools
import os
import platform
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import trange

from benchmarks import peers
from benchmarks.ablations import FixedSlots
from benchmarks.accuracy import FORMATS
from bind import Detector
from bind.data.sets import read_labelled
from scripts.serving import Server

OWL, THREE = "OWL-ViT B/32", ["person", "dog", "chair"]
SLOW_EVERY = 6  # rounds, for what takes many seconds
BIND_START = "from bind import Detector; d = Detector.from_pretrained(); d.detect({photo!r}, {words}, closer=False)"
STARTS = {
    f"start, {OWL}": "from benchmarks.peers import owl_vit; owl_vit()({photo!r}, {three})",
    "start, BIND": BIND_START.replace("{words}", "{three}"),
    "start, BIND, words that need the text tower": BIND_START.replace("{words}", "[w + ' zorb' for w in {three}]"),
    "start, BIND, 1,200 words": BIND_START.replace("{words}", "d.vocabulary.words[:1200]"),
}


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return names[0].partition(": ")[2] if names else platform.processor()


def with_fixed_slots(detector: Detector) -> Detector:
    """The same weights, decoding 100 fixed places a query: for time only."""
    network = copy.deepcopy(detector.network)
    network.apn = FixedSlots(detector.config.width, detector.config.grids.dino)
    network.apn.load_state_dict(detector.network.apn.state_dict())
    search = dataclasses.replace(detector.config.search, anchor_floor=0, least_promise=0)
    config = detector.config.model_copy(update={"search": search})
    checkpoint = dataclasses.replace(detector.checkpoint, network=network, config=config)
    return Detector(checkpoint, detector.hardware, detector.encoder)


def first(detect: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    return functools.partial(detect, *arguments, closer=False)


def show(name: str, seconds: list[float], peer: list[float], more: str = "") -> None:
    low, middle, high = np.percentile(seconds, [25, 50, 75])
    print(f"{name:<46}{middle:7.3f} s ({low:.3f} to {high:.3f}) {middle / np.median(peer):6.2f} of {OWL} {more}")


def calls(photos: list[Path], classes: list[str], precision: torch.dtype | None, brief: bool) -> None:
    bind, fast = (Detector.from_pretrained(dtype=precision, fast=fast) for fast in (False, True))
    rivals = {OWL: peers.owl_vit()}
    if bind.hardware.precision == torch.bfloat16:
        rivals[f"{OWL} in bfloat16"] = peers.owl_vit(torch.bfloat16)
    if importlib.util.find_spec("ultralytics"):
        rivals |= {f"YOLOE-11{size.upper()}, random weights": peers.yoloe(size, THREE) for size in "sl"}
    slow: dict[str, peers.Peer] = {}
    if not brief:
        fixed, exact = with_fixed_slots(bind), Detector.from_pretrained(dtype=torch.float32)
        slow = {
            "first answer, float32": functools.partial(exact.detect, closer=False),
            "80 known words, 100 fixed slots each": lambda *_: fixed.detect(scene, classes, closer=False),
            "OWLv2 B/16, random weights": peers.owl_v2(),
            "Grounding DINO-T, random weights": peers.grounding_dino(),
        }
    print(f"{processor_name()}, {torch.get_num_threads()} threads, {bind.hardware}, torch {torch.__version__}")
    fresh = (f"thing number {number}" for number in itertools.count())
    times, ask = defaultdict[str, list[float]](list), functools.partial
    for number in trange(len(photos)):
        photo, scene = photos[number], bind.encode(photos[number])
        works: dict[str, Callable[[], Any]] = {name: ask(peer, photo, THREE) for name, peer in rivals.items()}
        works |= {
            "first answer": first(bind.detect, photo, THREE),
            "settled answer": ask(bind.detect, photo, THREE),
            "first answer, three words never seen": first(bind.detect, photo, [next(fresh) for _ in THREE]),
            "first answer, fast": first(fast.detect, photo, THREE),
            "a new word": first(bind.detect, scene, [next(fresh)]),
            "80 known words": first(bind.detect, scene, classes),
            "1,200 known words": first(bind.detect, scene, bind.vocabulary.words[:1200]),
        }
        if number % SLOW_EVERY == 1:
            works |= {name: ask(peer, photo, THREE) for name, peer in slow.items()}
        for name, work in works.items():
            start = time.perf_counter()
            work()
            times[name] += [time.perf_counter() - start] * bool(number)  # the first round warms up
    for name, seconds in times.items():
        show(name, seconds, times[OWL])


def starts(photo: Path, rounds: int) -> None:
    times, peaks = defaultdict[str, list[float]](list), {}
    for _ in range(rounds):
        for name, code in STARTS.items():
            start = time.perf_counter()
            child = subprocess.Popen([sys.executable, "-c", code.format(photo=str(photo), three=THREE)])
            _, status, usage = os.wait4(child.pid, 0)
            assert not status, name
            times[name].append(time.perf_counter() - start)
            peaks[name] = f"peak {usage.ru_maxrss / 2**20:.2f} GB"
        start = time.perf_counter()
        with Server() as server:
            times["start, the page is up"].append(time.perf_counter() - start)
            server.call("search", {"photo": server.upload(photo), "text": ",".join(THREE)})
            times["start, the page's settled answer"].append(time.perf_counter() - start)
    for name, seconds in times.items():
        show(name, seconds, times[f"start, {OWL}"], peaks.get(name, ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a COCO-format set, for its photos and class names")
    parser.add_argument("--photos", type=int, default=12)
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--format", choices=FORMATS, help="of BIND's towers, in place of this machine's choice")
    parser.add_argument("--brief", action="store_true", help="without the rows that take many seconds")
    args = parser.parse_args()
    data = read_labelled(args.folder, strict_boxes=False)
    photos = [sample.path for sample in data.samples[: args.photos + 1]]
    starts(photos[0], args.starts)  # first, since a child's peak memory starts at its parent's
    if args.photos:
        calls(photos, data.names, FORMATS.get(args.format), args.brief)


if __name__ == "__main__":
    main()
