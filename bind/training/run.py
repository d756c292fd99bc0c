"""A whole training run: check the data, fill the cache, train both stages, calibrate and save."""

import dataclasses
import json

import torch

from bind.checkpoint.weights import Checkpoint, Config, Vocabulary
from bind.errors import InputError
from bind.files import write_atomically
from bind.model.network import Network
from bind.model.search import SearchSettings
from bind.towers.hardware import Hardware
from bind.training.calibration import calibrate
from bind.training.config import TrainingConfig
from bind.training.data.collection import Collection, collect
from bind.training.data.corpus import Corpus, prepare
from bind.training.lineage import starting_point, tunings_fit
from bind.training.loop import run_stage
from bind.training.stages.alignment import AlignmentStage
from bind.training.stages.detector import DetectorStage
from bind.training.stages.examples import fit_examples
from bind.training.validation import Validation


def train(config: TrainingConfig, hardware: Hardware | None = None) -> Checkpoint:
    """Writes the checkpoint to `config.output / "checkpoint"`. Run again after a kill, it goes on where it was."""
    hardware = hardware or Hardware.choose()
    if hardware.dtype == torch.float16:  # its gradients would need scaling
        hardware = Hardware(hardware.device, torch.float32)
    collection = collect(config)
    start = starting_point(config)
    _claim_output(config)
    torch.manual_seed(config.seed)
    network = Network(config.width, config.layers).to(hardware.device)
    if start:
        network.load_state_dict(start.network.state_dict())
    corpus = prepare(collection, config, network.alignment, hardware, start.vocabulary.words if start else ())
    return fit(network, corpus, collection, config, start)


def fit(
    network: Network, corpus: Corpus, collection: Collection, config: TrainingConfig, start: Checkpoint | None
) -> Checkpoint:
    device = corpus.features.hardware.device
    settings = dataclasses.replace(start.config.search if start else SearchSettings(), exponents=config.exponents)
    validation = collection.truth and Validation(collection.validation, collection.truth, corpus, network)
    run = config.output, config.seed, config.validate_every
    first = AlignmentStage(network.alignment, corpus, config.alignment).to(device)
    run_stage("alignment", first, *run, lambda: validation.naming() if validation else {})
    fit_examples(network.alignment, corpus, config.seed)
    second = DetectorStage(network, corpus, config.detector).to(device)
    run_stage("detector", second, *run, lambda: validation.detection(settings) if validation else {})

    described = Config(
        width=config.width,
        layers=config.layers,
        grids=max(source.grids for source in config.sources),
        search=calibrate(validation, settings) if validation else settings,
        parent=start.fingerprint() if start and tunings_fit(start, network.alignment, corpus) else None,
        training=config.model_dump(mode="json"),
    )
    listed = corpus.words.listed or len(corpus.words.all)
    checkpoint = Checkpoint(described, network, Vocabulary(tuple(corpus.words.all[:listed]), corpus.text[0, :listed]))
    checkpoint.save(config.output / "checkpoint")
    return checkpoint


def _claim_output(config: TrainingConfig) -> None:
    """Refuses to resume from another config's state. The detector's schedule may change: it is the last to run."""
    record = config.output / "run.json"
    fields = config.model_dump(mode="json", exclude={"detector", "exponents", "validate_every"})
    if any(config.output.glob("*.safetensors")) and (not record.exists() or json.loads(record.read_bytes()) != fields):
        raise InputError(f"{config.output} holds a run with another config. Choose a new output folder, or delete it.")
    write_atomically(record, json.dumps(fields, indent=2).encode())
