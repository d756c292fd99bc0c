"""A run that goes on from a checkpoint: where it starts, and whether that one's tuning files still fit afterwards."""

import logging

import torch

from bind.checkpoint.weights import Checkpoint
from bind.errors import InputError
from bind.model.alignment import Alignment
from bind.training.config import TrainingConfig
from bind.training.data.corpus import Corpus

PHOTOS = 40
NEAR = 0.95  # the mean cosine between a patch's meaning before and after the run
log = logging.getLogger(__name__)


def starting_point(config: TrainingConfig) -> Checkpoint | None:
    if not config.start:
        return None
    start = Checkpoint.load(config.start)
    if (config.width, config.layers) != (shape := (start.config.width, start.config.layers)):
        raise InputError(f"To go on from {config.start}, set width = {shape[0]} and layers = {shape[1]}.")
    if config.towers.key != start.config.towers.key:
        raise InputError(f"To go on from {config.start}, copy `towers` from its config.json.")
    return start


def ancestors(start: Checkpoint | None, trained: Alignment, corpus: Corpus) -> tuple[str, ...]:
    """The fingerprints of all the weights whose tuning files fit the trained ones."""
    return (start.fingerprint(), *start.config.ancestors) if start and _tunings_fit(start, trained, corpus) else ()


@torch.no_grad()
def _tunings_fit(start: Checkpoint, trained: Alignment, corpus: Corpus) -> bool:
    """A taught word is a direction among the aligned patches, so it holds as long as they stay where they were."""
    hardware, cosines = corpus.features.hardware, []
    alignments = start.network.alignment.to(hardware.device), trained
    for photo in corpus.images[:: max(1, len(corpus.images) // PHOTOS)]:
        features = corpus.features.read([photo])
        with hardware.autocast():
            before, after = (alignment(features)[0][..., : trained.widths.meaning] for alignment in alignments)
        cosines.append((before * after).sum(-1).mean())
    if (likeness := torch.stack(cosines).mean().item()) < NEAR:
        log.warning("The alignment has moved far (cosine %.2f), so words must be taught again on it.", likeness)
    return likeness >= NEAR
