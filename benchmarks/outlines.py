"""Outlines: their IoU with true masks, their time beside OWL-ViT, and the memory of many on a large photo.

python -m benchmarks.outlines accuracy data/eval-masks
python -m benchmarks.outlines speed data/val-coco
python -m benchmarks.outlines memory
"""

import argparse
import itertools
import resource
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import supervision as sv
import torch
from PIL import Image
from pycocotools.coco import COCO
from tqdm import tqdm

from benchmarks import peers
from benchmarks.remembered import load_detector
from bind import Detector
from bind.data import finishing
from bind.data.pictures import TILED_SIDE
from bind.data.sample import Box, Sample
from bind.data.sets import read_labelled
from bind.files import ASSETS
from bind.inference.outlines.outliner import Outliner, Target, as_masks
from bind.towers.hardware import Hardware

FIRST, ROUNDS = 5, 6  # objects; photos


def accuracy(folder: Path) -> None:
    """Our box for an object is the shown box of its class that overlaps it most, if their IoU is at least 0.5."""
    truth, detector = COCO(folder / "annotations.json"), load_detector()
    outliner, ious = detector.outliner, defaultdict[str, list[float]](list)
    for sample in tqdm(read_labelled(folder).samples, unit="photo"):
        scene = detector.encode(sample.picture(TILED_SIDE))
        found = detector.detect(scene, sorted(sample.present), closer=False, shared=True)
        for box, entry in zip(sample.boxes, truth.imgToAnns[sample.id], strict=True):
            ours = found.xyxy[np.array(found.data["class_name"]) == box.label]
            overlaps = sv.box_iou_batch(np.array([box.xyxy]), ours).ravel()
            prompts = {"true boxes": box.xyxy}
            if overlaps.max(initial=0) >= 0.5:
                prompts["our boxes, where one fits"] = ours[overlaps.argmax()]
            masks = as_masks(outliner.outlines(scene, [Target(xyxy) for xyxy in prompts.values()]), scene.size)
            true = truth.annToMask(entry).astype(bool)
            for name, mask in zip(prompts, masks, strict=True):
                ious[name].append((mask & true).sum() / (mask | true).sum())
    objects = len(ious["true boxes"])
    for name, values in ious.items():
        print(f"{name}: mean IoU {np.mean(values):.3f} of {len(values)}; {sum(values) / objects:.3f} of all {objects}")


def speed(folder: Path) -> None:
    """In CPU time, from the file to the polygons. Without bfloat16 instructions, SAM runs in float32."""
    samples = [sample for sample in read_labelled(folder).samples if len(sample.boxes) > FIRST][: ROUNDS + 1]
    owl, times = peers.owl_vit(), defaultdict[str, list[float]](list)
    formats = {hardware.dtype: hardware for hardware in (Hardware.choose("cpu"), Hardware.choose("cpu", torch.float32))}
    outliners = {dtype: Outliner(hardware) for dtype, hardware in formats.items()}
    for sample in samples:
        start = time.process_time()
        owl(sample.path, ["person", "dog", "chair"])
        times["OWL-ViT"].append(time.process_time() - start)
        targets = [Target(box.xyxy) for box in sample.boxes]
        for dtype, outliner in outliners.items():
            start = time.process_time()
            outliner.outlines(picture := sample.picture(TILED_SIDE), targets[:FIRST])
            times[f"{dtype}, the first {FIRST}"].append((middle := time.process_time()) - start)
            outliner.outlines(picture, targets[FIRST:])
            times[f"{dtype}, each further one"].append((time.process_time() - middle) / len(targets[FIRST:]))
    print(f"{torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}")
    medians = {name: np.median(seconds[1:]) for name, seconds in times.items()}  # the first round loads and warms up
    for name, seconds in medians.items():
        print(f"{name}: {seconds:.3f} s, {seconds / medians['OWL-ViT']:.3f} of OWL-ViT's call")


def memory() -> None:
    """One process with the towers and SAM: 200 cups on 48 million pixels, as masks and then without the background."""
    with tempfile.TemporaryDirectory() as folder:
        sheet, path, boxes = Image.new("RGB", (8000, 6000), "grey"), Path(folder, "cups.jpg"), []
        cup = Image.open(ASSETS / "coffee.jpg").crop((90, 0, 490, 400))
        for left, top in itertools.product(range(0, 8000, 400), range(100, 6000, 600)):
            sheet.paste(cup, (left, top))
            boxes.append((left + 80, top + 17, left + 322, top + 305))
        sheet.save(path)
        del sheet
        detector = Detector.from_pretrained()
        detector.detect(scene := detector.encode(path), ["a cup of zorb"], closer=False)  # loads the text tower too
        start = time.process_time()
        found = detector.outliner.with_masks(scene, sv.Detections(np.array(boxes, dtype=float)))
        print(f"{len(found)} outlines in {time.process_time() - start:.0f} s of CPU; {_peak()}")
        outlined = (Box(box, "cup", outline=outline) for box, outline in zip(boxes, found.data["outline"], strict=True))
        list(finishing.foreground(Sample(path.name, path, scene.size, tuple(outlined))))
        print(f"With the background removed too: {time.process_time() - start:.0f} s; {_peak()}")


def _peak() -> str:
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("accuracy", "speed", "memory"))
    parser.add_argument("folder", nargs="?", type=Path, help="a COCO set; for accuracy, one with masks")
    args = parser.parse_args()
    if args.measure == "memory":
        memory()
    else:
        (accuracy if args.measure == "accuracy" else speed)(args.folder)


if __name__ == "__main__":
    main()
