"""What hiding covers: the labelled boxes of one class, or sheets of crowded photos to judge by eye.

python -m benchmarks.hiding data/train-domains --label "license plate"
python -m benchmarks.hiding data/eval-coco --crowds 20 --sheets sheets/
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from benchmarks.remembered import load_detector
from bind import Detector
from bind.data.hiding import padded
from bind.data.pictures import TILED_SIDE
from bind.data.sample import Sample
from bind.data.sets import read_labelled
from bind.inference.hiding import FACES_AND_PLATES, to_hide

COVERED = 0.9  # of a labelled box's pixels
TALL = 100  # pixels; the crowded photos are those with the most people so tall
CELL, ACROSS = (900, 680), 2  # a sheet's


def hidden_pixels(detector: Detector, sample: Sample) -> NDArray[np.bool_]:
    scene = detector.encode(sample.picture(TILED_SIDE))
    *_, boxes = to_hide(detector, scene, ", ".join(FACES_AND_PLATES))
    mask = np.zeros(scene.size[::-1], dtype=bool)
    for box in boxes or ():
        left, top, right, bottom = padded(box.xyxy, scene.size)
        mask[top:bottom, left:right] = True
    return mask


def coverage(detector: Detector, samples: list[Sample], label: str) -> None:
    shares, areas = [], []
    for sample in tqdm([sample for sample in samples if label in sample.present], unit="photo"):
        areas.append((mask := hidden_pixels(detector, sample)).mean())
        for box in (box for box in sample.boxes if box.label == label):
            left, top, right, bottom = (max(0, round(value)) for value in box.xyxy)
            shares.append(mask[top:bottom, left:right].mean())
            if shares[-1] < COVERED:
                tqdm.write(f"{sample.name}: {shares[-1]:.0%} of {box.xyxy}")
    covered = sum(share >= COVERED for share in shares)
    print(f"{covered} of {len(shares)} are at least {COVERED:.0%} covered; {np.mean(areas):.0%} of a photo is hidden.")


def _people_near(sample: Sample) -> int:
    return sum(box.label == "person" and not box.crowd and box.size[1] >= TALL for box in sample.boxes)


def sheets(detector: Detector, samples: list[Sample], count: int, folder: Path) -> None:
    """What would be hidden is tinted and not blurred, so that covered and missed faces can both be counted."""
    crowded = sorted(samples, key=lambda sample: -_people_near(sample))
    folder.mkdir(parents=True, exist_ok=True)
    areas = []
    for start in range(0, len(chosen := crowded[:count]), ACROSS**2):
        sheet = Image.new("RGB", (ACROSS * CELL[0], ACROSS * CELL[1]))
        for place, sample in enumerate(chosen[start : start + ACROSS**2]):
            image, mask = sample.picture().image, hidden_pixels(detector, sample)
            image.paste("lime", mask=Image.fromarray(mask.astype(np.uint8) * 90))
            scale = min(CELL[0] / image.width, CELL[1] / image.height)
            image = image.resize((int(image.width * scale), int(image.height * scale)))
            sheet.paste(image, (place % ACROSS * CELL[0], place // ACROSS * CELL[1]))
            areas.append(mask.mean())
        sheet.save(folder / f"{start // ACROSS**2 + 1}.png")
    print(*(sample.name for sample in chosen), f"{np.mean(areas):.0%} of a photo is hidden.", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a labelled set")
    parser.add_argument("--label", help="the class whose boxes should be covered")
    parser.add_argument("--crowds", type=int, default=20, help="without --label: how many photos to draw")
    parser.add_argument("--sheets", type=Path, default=Path("cache/hiding"))
    args = parser.parse_args()
    samples, detector = read_labelled(args.folder, strict_boxes=False).samples, load_detector()
    if args.label:
        coverage(detector, samples, args.label)
    else:
        sheets(detector, samples, args.crowds, args.sheets)


if __name__ == "__main__":
    main()
