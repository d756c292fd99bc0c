"""The paper's Tables 6 and 7: a finished run's detector is trained again at full length, with one thing taken away.

python -m bind train recipes/protocol-one-tower.toml
python -m benchmarks.ablations recipes/protocol-one-tower.toml data/eval-coco
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.accuracy import bind_results
from benchmarks.remembered import RememberingEncoder
from bind import Detector
from bind.checkpoint.weights import Checkpoint
from bind.data.sample import LabelledSet
from bind.data.sets import read_labelled
from bind.evaluation.metrics import score
from bind.model.anchors import AnchorProposalNetwork
from bind.model.boxes import patch_at, patch_centres
from bind.model.network import Network
from bind.towers.hardware import Hardware
from bind.training.config import TrainingConfig
from bind.training.data.cache import FeatureCache
from bind.training.data.collection import collect
from bind.training.data.corpus import prepare
from bind.training.loop import run_stage
from bind.training.run import train_on_captions
from bind.training.stages.detector import DetectorStage
from bind.training.stages.examples import fit_examples

VARIANTS = "baseline", "no-alignment", "fixed-slots"
SLOTS_A_SIDE = 10


class FixedSlots(AnchorProposalNetwork):
    """Every query decodes the same places. A window of the image, as training shows, has its share of them."""

    def __init__(self, width: int, whole_grid: int) -> None:
        super().__init__(width)
        self.whole_grid = whole_grid

    def peaks(self, logits: Tensor) -> Tensor:
        grid = logits.shape[-1]
        slots = torch.zeros(grid * grid, dtype=torch.bool, device=logits.device)
        slots[patch_at(patch_centres(round(SLOTS_A_SIDE * grid / self.whole_grid), logits.device), grid)] = True
        return logits.masked_fill(~slots.view(grid, grid), -torch.inf)


def ablated(variant: str, baseline: Checkpoint, config: TrainingConfig, hardware: Hardware) -> Checkpoint:
    collection, settings = collect(config), baseline.config.search
    torch.manual_seed(config.seed)
    network = Network(config.width, config.layers, config.towers.widths).to(hardware.device)
    if config.captions:
        train_on_captions(network.alignment, collection, config, hardware)  # read from the run's saved state
    features = FeatureCache(config.cache, config.towers, hardware, baseline.parts)
    corpus = prepare(collection, config, network.alignment, features)
    if variant == "fixed-slots":
        network.alignment.load_state_dict(baseline.network.alignment.state_dict())
        network.apn = FixedSlots(config.width, config.towers.grids.dino).to(hardware.device)
        exponents = settings.exponents._replace(anchor=0)
        settings = replace(settings, anchor_floor=0, exponents=exponents)
    else:
        fit_examples(network.alignment, corpus, config.seed)
    stage, folder = DetectorStage(network, corpus, config.detector).to(hardware.device), config.output / variant
    folder.mkdir(exist_ok=True)
    run_stage("detector", stage, folder, baseline.fingerprint(), config.seed, config.validate_every, dict)
    stage.aligned.delete()
    described = baseline.config.model_copy(update={"search": settings})
    return replace(baseline, config=described, network=network.eval().requires_grad_(False))


def report(variant: str, checkpoint: Checkpoint, data: LabelledSet, sizes: list[int], hardware: Hardware) -> None:
    """The first answer on the first so many photos. No anchor is dropped for its calibrated score."""
    described = checkpoint.config.model_copy(update={"search": replace(checkpoint.config.search, least_promise=0)})
    detector = Detector(replace(checkpoint, config=described), hardware, RememberingEncoder(checkpoint, hardware))
    start, results = time.process_time(), bind_results(detector, False, data.only(data.samples[: max(sizes)]))["BIND"]
    print(variant, f"{(time.process_time() - start) / max(sizes):.2f} CPU seconds a photo")
    for size in sizes:
        part = data.only(data.samples[:size])
        ids = {sample.id for sample in part.samples}
        figures = score(part, [result for result in results if result["image_id"] in ids]).figures
        print(variant, f"{size} photos", json.dumps(figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("config", type=Path)
    parser.add_argument("set", type=Path, help="the labelled set to score on")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--few", type=int, default=200, help="photos for fixed slots, which are slow to decode")
    args = parser.parse_args()
    config, hardware = TrainingConfig.read(args.config), Hardware.choose()
    baseline, data = Checkpoint.load(config.output / "checkpoint"), read_labelled(args.set, strict_boxes=False)
    for variant in args.variants:
        checkpoint = baseline if variant == "baseline" else ablated(variant, baseline, config, hardware)
        sizes = [args.few] if variant == "fixed-slots" else [args.few, len(data.samples)]
        report(variant, checkpoint, data, sizes, hardware)


if __name__ == "__main__":
    main()
