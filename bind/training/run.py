"""A whole training run: check the data, fill the cache, train each stage, calibrate and save."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bind.checkpoint.config import Config, Part
from bind.checkpoint.weights import Checkpoint, Vocabulary
from bind.errors import InputError
from bind.files import write_atomically
from bind.model.alignment import Alignment
from bind.model.network import Network
from bind.model.search import SearchSettings
from bind.towers.hardware import Hardware
from bind.training import bank
from bind.training.calibration import calibrate
from bind.training.config import Schedule, TrainingConfig
from bind.training.data.cache import FeatureCache
from bind.training.data.collection import Collection, caption_pairs, collect
from bind.training.data.corpus import Corpus, prepare
from bind.training.int8 import record_statistics
from bind.training.lineage import ancestors, starting_point
from bind.training.loop import run_stage
from bind.training.stages.alignment import AlignmentStage
from bind.training.stages.captions import CaptionStage
from bind.training.stages.detector import DetectorStage
from bind.training.stages.edges import EdgeStage, pretrained_edges
from bind.training.stages.examples import fit_examples
from bind.training.validation import Validation

MAY_CHANGE = {
    "averaged",
    "averaged_alignment",
    "detector",
    "edges",
    "exponents",
    "validate_every",
}  # when a run is resumed
Parts = dict[Part, dict[str, Tensor]]


def train(config: TrainingConfig, hardware: Hardware | None = None) -> Checkpoint:
    """Writes the checkpoint to `config.output / "checkpoint"`. Run again after a kill, it goes on where it was."""
    hardware = hardware or Hardware.choose()
    if hardware.dtype == torch.float16:  # its gradients would need scaling
        hardware = Hardware(hardware.device, torch.float32)
    collection, start = collect(config), starting_point(config)
    _claim_output(config)
    parts = _inherited_parts(config, start)
    torch.manual_seed(config.seed)
    network = Network(config.width, config.layers, config.towers.widths).to(hardware.device)
    if start:
        network.load_state_dict(start.network.state_dict())
    if config.captions:
        parts["look"] = train_on_captions(network.alignment, collection, config, hardware)
    features = FeatureCache(config.cache, config.towers, hardware, parts)
    corpus = prepare(collection, config, network.alignment, features, start.vocabulary.words if start else ())
    settings = _fit(network, corpus, collection, config, start)

    torch.manual_seed(config.seed)
    if "int8" not in parts:
        parts["int8"] = record_statistics(features, corpus.images, corpus.words.all)
    lineage = ancestors(start, network.alignment, corpus)
    if "bank" not in parts or (not lineage and config.alignment.steps and len(corpus.images) >= bank.PHOTOS):
        parts["bank"] = bank.gather_bank(network, corpus, settings)
    if config.edges:
        parts["edges"] = train_edges(collection, config, config.edges, hardware)
    described = Config(
        towers=config.towers.at(max(source.grids for source in config.sources)),
        width=config.width,
        layers=config.layers,
        search=settings,
        ancestors=lineage,
        training=config.model_dump(mode="json"),
    )
    listed = corpus.words.listed or len(corpus.words.all)
    vocabulary = Vocabulary(tuple(corpus.words.all[:listed]), corpus.text[0, :listed])
    checkpoint = Checkpoint(described, network, vocabulary, parts)
    checkpoint.save(config.output / "checkpoint")
    return checkpoint


def train_on_captions(
    alignment: Alignment, collection: Collection, config: TrainingConfig, hardware: Hardware
) -> dict[str, Tensor]:
    """Trains the projection of `alignment` -> DINOv2's tuned layers."""
    assert config.captions
    pairs, features = caption_pairs(config, collection), FeatureCache(config.cache, config.towers, hardware, {})
    stage = CaptionStage(alignment, pairs, features, config.captions).to(hardware.device)
    key = _state_key(config.towers.key, [(sample.key, caption) for sample, caption in pairs])
    run_stage("captions", stage, config.output, key, config.seed, config.validate_every, dict)
    return {name: tensor.detach().half().cpu() for name, tensor in stage.tuned().items()}


def _fit(
    network: Network, corpus: Corpus, collection: Collection, config: TrainingConfig, start: Checkpoint | None
) -> SearchSettings:
    """Trains the alignment, then the detector -> the calibrated settings."""
    device = corpus.features.hardware.device
    settings = dataclasses.replace(start.config.search if start else SearchSettings(), exponents=config.exponents)
    validation = collection.truth and Validation(collection.validation, collection.truth, corpus, network)
    key = _state_key(corpus.features.keys, collection.digest(), corpus.words.all, start and start.fingerprint())
    run = config.output, key, config.seed, config.validate_every
    first = AlignmentStage(network.alignment, corpus, config.alignment).to(device)
    run_stage("alignment", first, *run, lambda: validation.naming() if validation else {})
    if config.alignment.steps or not start:
        fit_examples(network.alignment, corpus, config.seed, inherited=start is not None)
    second = DetectorStage(network, corpus, config.detector).to(device)
    run_stage("detector", second, *run, lambda: validation.detection(settings) if validation else {})
    second.aligned.delete()
    if start:  # keeps what the start knew of words and scenes that this run has not seen
        for (name, trained), before in zip(network.named_parameters(), start.network.parameters(), strict=True):
            share = config.averaged_alignment if name.startswith("alignment.") else config.averaged
            trained.data.lerp_(before.to(device), share)
        if config.averaged_alignment and config.alignment.steps:
            fit_examples(network.alignment, corpus, config.seed, inherited=True)
    return calibrate(validation, settings) if validation else settings


def train_edges(
    collection: Collection, config: TrainingConfig, schedule: Schedule, hardware: Hardware
) -> dict[str, Tensor]:
    torch.manual_seed(config.seed)
    samples = {piece.sample.path: piece.sample for image in collection.training for piece in image.pieces}
    stage = EdgeStage(pretrained_edges(), list(samples.values()), schedule, hardware).to(hardware.device)
    run_stage("edges", stage, config.output, _state_key(collection.digest()), config.seed, config.validate_every, dict)
    return {name: (t.half() if t.ndim > 1 else t).cpu().contiguous() for name, t in stage.network.state_dict().items()}


def _inherited_parts(config: TrainingConfig, start: Checkpoint | None) -> Parts:
    """Those of `start`. A new network takes the shipped statistics and bank, if they were made on its towers."""
    if start:
        return dict(start.parts)
    shipped = Checkpoint.load()
    fitting = ("int8", "bank") if shipped.config.towers.key == config.towers.key else ()
    return {part: tensors for part, tensors in shipped.parts.items() if part in fitting}


def _state_key(*inputs: object) -> str:
    """Names a stage's saved state after what it was learned from, so that a changed label starts it again."""
    return hashlib.sha1(repr(inputs).encode()).hexdigest()[:12]


def _claim_output(config: TrainingConfig) -> None:
    """Refuses to resume from another config's state. The later stages' schedules may change."""
    record = config.output / "run.json"
    fields = config.model_dump(mode="json", exclude=MAY_CHANGE)
    if any(config.output.glob("*.safetensors")) and (not record.exists() or _recorded(record, config) != fields):
        raise InputError(f"{config.output} holds a run with another config. Choose a new output folder, or delete it.")
    write_atomically(record, json.dumps(fields, indent=2).encode())


def _recorded(record: Path, config: TrainingConfig) -> dict[str, Any]:
    """With the default of any key that the record lacks."""
    return TrainingConfig(**json.loads(record.read_bytes()), detector=config.detector).model_dump(
        mode="json", exclude=MAY_CHANGE
    )
