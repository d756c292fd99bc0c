"""Makes the bank of ordinary regions that tuning takes its negatives from.

python -m scripts.bank data
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from tqdm import tqdm

from benchmarks.remembered import load_detector
from bind.checkpoint.bank import save_bank
from bind.data.coco import read_coco
from bind.data.imagefolder import read_captions
from bind.data.pictures import WORKING_SIDE, load_picture
from bind.model.alignment import Prompts
from bind.towers.encoders import Grids
from bind.tuning.proposals import propose

SCENES, PORTRAITS = 200, 300  # COCO's cluttered photos, and ImageNet's of one thing each
SAME = 0.9  # the cosine above which a region adds nothing to its photo's others


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    detector = load_detector(None)
    coco = read_coco(args.data / "train-coco", strict_boxes=False)
    imagenet = sorted(read_captions(args.data / "captions-imagenet"))
    # A photo, its grids, and how many regions and single patches it gives.
    photos = [(coco.paths[image.id], detector.config.grids, 10, 2) for image in coco.images[:SCENES]]
    photos += [(imagenet[i * len(imagenet) // PORTRAITS], Grids(20, 14), 3, 0) for i in range(PORTRAITS)]
    regions, backdrops, no_words = [], [], Prompts(*(part[:0] for part in detector.known))
    for path, grids, most, spots in tqdm(photos, unit="photo"):
        view = detector.see(detector.pictures([load_picture(path, keep=WORKING_SIDE)], grids))
        found = propose(detector, view, no_words)
        unit = F.normalize(found.pooled - found.backdrop, dim=-1)
        fresh = ~(unit @ unit.T > SAME).tril(-1).any(1)
        regions.append(torch.cat([found.pooled[fresh][:most], found.spots[20::21][:spots]]))
        backdrops.append(found.backdrop)
    save_bank(regions, backdrops)


if __name__ == "__main__":
    main()
