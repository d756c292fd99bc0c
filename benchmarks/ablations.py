"""Short runs of the paper's protocol, each with one thing changed, scored on the validation slice.

python -m benchmarks.ablations recipes/protocol.toml
"""

import argparse
import dataclasses
import functools
import json
import shutil
import time
from pathlib import Path

import torch
from torch import Tensor

from bind.checkpoint.weights import Checkpoint
from bind.model.anchors import AnchorProposalNetwork
from bind.model.boxes import patch_at, patch_centres
from bind.model.layers import zeroed
from bind.model.network import Network
from bind.model.search import SearchSettings
from bind.towers.description import DEFAULT_TOWERS
from bind.towers.hardware import Hardware
from bind.training.config import TrainingConfig
from bind.training.data.cache import FeatureCache
from bind.training.data.collection import collect
from bind.training.data.corpus import Corpus, prepare
from bind.training.loop import run_stage
from bind.training.stages.alignment import AlignmentStage
from bind.training.stages.detector import DetectorStage
from bind.training.stages.examples import fit_examples
from bind.training.validation import Validation

VARIANTS = ("baseline", "no-alignment", "fixed-slots", "blind-first-boxes", "no-noised-anchors", "teacher")
ALIGNMENT_STEPS, DETECTOR_STEPS, DETECTOR_BATCH, PSEUDO_LABELLED = 200, 200, 4, 600
FEW = 80  # photos on which fixed slots are scored, since they decode 8,000 anchors a photo


class FixedSlots(AnchorProposalNetwork):
    """The paper's Table 6: every query decodes the same 10 x 10 places."""

    def peaks(self, logits: Tensor) -> Tensor:
        grid = logits.shape[-1]
        slots = torch.zeros(grid * grid, dtype=torch.bool, device=logits.device)
        slots[patch_at(patch_centres(10, logits.device), grid)] = True
        return logits.masked_fill(~slots.view(grid, grid), -torch.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--out", type=Path, default=Path("runs/ablations"))
    args = parser.parse_args()
    config, hardware = TrainingConfig.read(args.config), Hardware.choose()
    collection = collect(config)
    assert collection.truth, "The config needs a validation slice."

    parts = Checkpoint.load().parts if config.towers.key == DEFAULT_TOWERS.key else {}
    features = FeatureCache(config.cache, config.towers, hardware, parts)
    key = collection.digest()[:12]

    @functools.cache
    def corpus_for(count: int) -> tuple[Corpus, dict[str, Tensor]]:
        photos = [dataclasses.replace(photo, pseudo_labelled=i < count) for i, photo in enumerate(collection.training)]
        torch.manual_seed(config.seed)
        alignment = Network(config.width, config.layers, config.towers.widths).alignment.to(hardware.device)
        return prepare(
            dataclasses.replace(collection, training=photos), config, alignment, features
        ), alignment.state_dict()

    for variant in args.variants:
        corpus, centred = corpus_for(PSEUDO_LABELLED * (variant == "teacher"))
        torch.manual_seed(config.seed)
        network = Network(config.width, config.layers, config.towers.widths).to(hardware.device)
        network.alignment.load_state_dict(centred)
        if variant == "fixed-slots":
            network.apn = FixedSlots(config.width).to(hardware.device)
        if variant == "blind-first-boxes":
            zeroed(network.apn.from_rays).requires_grad_(False)
        folder, shared = args.out / variant, args.out / "baseline" / f"alignment-{key}.safetensors"
        folder.mkdir(parents=True, exist_ok=True)
        if variant not in ("baseline", "no-alignment", "teacher") and shared.exists():
            shutil.copy(shared, folder)  # their first stage is the baseline's

        first = config.alignment.model_copy(update={"steps": ALIGNMENT_STEPS * (variant != "no-alignment")})
        changes = {"steps": DETECTOR_STEPS, "batch": DETECTOR_BATCH} | ({"noised": 0} if "noised" in variant else {})
        run = folder, key, config.seed, config.validate_every, dict[str, float]
        run_stage("alignment", AlignmentStage(network.alignment, corpus, first).to(hardware.device), *run)
        fit_examples(network.alignment, corpus, config.seed)
        second = DetectorStage(network, corpus, config.detector.model_copy(update=changes))
        run_stage("detector", second.to(hardware.device), *run)
        second.aligned.delete()

        settings = SearchSettings(exponents=config.exponents)
        every = len(collection.validation)
        for count in {"baseline": [every, FEW], "fixed-slots": [FEW]}.get(variant, [every]):
            truth = collection.truth.only(collection.truth.samples[:count])
            validation, start = Validation(collection.validation[:count], truth, corpus, network), time.process_time()
            figures = validation.detection(
                dataclasses.replace(settings, anchor_floor=0, least_promise=0) if "fixed" in variant else settings
            )
            seconds = round((time.process_time() - start) / len(truth.samples), 2)
            print(
                variant, f"{len(truth.samples)} photos", json.dumps(figures | {"seconds a photo": seconds}), flush=True
            )


if __name__ == "__main__":
    main()
