"""Which of the captions' words the detector knows already. A caption's "sofa" must not spoil a word that worked."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from bind.checkpoint.bank import Bank
from bind.model.prompts import Prompts
from bind.tuning.captions.batch import RegionBatch

FOUND = 0.2  # a word's best confidence, as a mean over its photos
SURE = 0.8  # the same, for a word whose boxes a caption could only spoil: it cannot say how large they are
FAMILIAR = 20  # ordinary regions that a word fits; most names fit up to 16, and most everyday words 24 or more
ENOUGH = 4  # training photos, to change a familiar word
SUBJECT = 1 / 3  # the share of the photos that makes a word what the lesson is about


class Known(NamedTuple):
    familiar: Tensor  # (W,) it means something in everyday photos, and goes on meaning that if it is taught
    left_alone: Tensor  # (W,) it still takes part in matching, so that no new word takes its regions


def known_words(
    words: Sequence[str], vocabulary: Collection[str], text: Prompts, batch: RegionBatch, bank: Bank
) -> Known:
    trained = torch.tensor([word in vocabulary or word.removesuffix("s") in vocabulary for word in words])
    familiar = trained | ((text.similarity(bank.pooled) > 0).sum(1) >= FAMILIAR)
    photos = batch.said.sum(0)
    confidence = batch.understood.amax(1).sum(0) / photos
    works, sure = confidence >= FOUND, confidence >= SURE
    in_passing = photos < SUBJECT * len(batch.said)
    left_alone = trained & (batch.named >= FOUND) | works & in_passing | familiar & (photos < ENOUGH) | sure
    return Known(familiar, left_alone & ~batch.pinned.any(1).any(0))
