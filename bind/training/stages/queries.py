"""What the second stage asks of one photo: a few queries, and the boxes that each should find."""

from typing import NamedTuple

import torch
from torch import Tensor

from bind.model.alignment import Alignment
from bind.model.losses import SLOTS, Targets
from bind.model.prompts import Prompts
from bind.training.data.labels import Labels
from bind.training.stages.examples import ExampleBank
from bind.training.stages.regions import draw

TRUE_WORDS, PRESENT_WORDS = 7, 11  # of a photo's queries, at most: words that people boxed, and with pseudo-labels
CANDIDATES = 64  # absent words tried, of which those that the model most confuses are asked
MAX_TARGETS = 256
MANY = 16  # boxes of one query, beyond which each counts no less


class Asked(NamedTuple):
    prompts: Prompts  # SLOTS of them
    targets: Targets
    real: Tensor  # (SLOTS,) False for padding


class QuerySampler:
    """Chooses each photo's queries: present words, hard negatives, and image prompts."""

    def __init__(self, alignment: Alignment, bank: ExampleBank, frequency: Tensor, is_class: Tensor) -> None:
        self.alignment, self.bank = alignment, bank
        self.as_present = frequency.clamp_min(1) ** -0.25
        # A word that is never a positive is never a negative. People's classes are the surest, so they get half.
        self.as_absent = [frequency.sqrt() * is_class, frequency.sqrt() * ~is_class]

    @torch.no_grad()
    def __call__(self, labels: Labels, patches: Tensor, text: Tensor) -> Asked:
        named, absent = labels.word >= 0, labels.absent(len(text))
        sure = torch.zeros(len(text)).scatter_reduce(0, labels.word[named], labels.weight[named], "amax")
        present = self._present_words(sure)
        negatives = self._hard_negatives(absent, patches, text, SLOTS - len(present))
        shown, examples = self._image_prompts(labels, patches, sure, negatives)
        typed = torch.cat([present, negatives])[: SLOTS - len(shown)]
        padding = text[:1].expand(SLOTS - len(shown) - len(typed), -1)
        prompts = Prompts.join([examples, self.alignment.words(torch.cat([text[typed], padding]))])
        return Asked(prompts, *_targets(labels, torch.cat([shown, typed])))

    def _present_words(self, sure: Tensor) -> Tensor:
        """`sure` holds the weight of each word's best box."""
        true = draw((sure == 1) * self.as_present, TRUE_WORDS)
        return torch.cat([true, draw((sure < 1) * sure**2 * self.as_present, PRESENT_WORDS - len(true))])

    def _image_prompts(self, labels: Labels, patches: Tensor, sure: Tensor, close: Tensor) -> tuple[Tensor, Prompts]:
        """A box of this photo, and another photo's box of a present word and of a `close` absent one -> their words."""
        crowding = (labels.word[:, None] == labels.word).sum(1)
        rows = draw((labels.weight > 0.6) * labels.weight**3 / crowding, 8)
        cutouts = torch.stack(self.alignment.cut(patches, labels.xyxy[rows]), 1).float()
        filled = self.bank.filled.cpu()
        banked_present = draw(filled * (sure > 0.6) * sure**3, 1)
        banked = torch.cat([banked_present, close[filled[close]][:1]])
        words = torch.cat([labels.word[rows[:1]], banked])
        same_picture = (torch.arange(len(words)) < len(rows[:1])).to(patches.device)
        regions, backdrops = torch.cat([cutouts[:1], self.bank.cutouts[banked]]).unbind(1)
        named = labels.word[rows] >= 0
        self.bank.remember(labels.word[rows][named], cutouts[named])
        return words, self.alignment.examples(regions, same_picture, backdrops)

    def _hard_negatives(self, absent: Tensor, patches: Tensor, text: Tensor, count: int) -> Tensor:
        tried = torch.cat([draw(absent * odds, CANDIDATES // 2) for odds in self.as_absent])
        confusion = self.alignment.words(text[tried]).similarity(patches).amax(1).cpu()
        return tried[draw((2 * confusion).softmax(0), count)]


def _targets(labels: Labels, slot_word: Tensor) -> tuple[Targets, Tensor]:
    """The boxes of each slot's word, and which slots can be judged."""
    slot, row = (slot_word[:, None] == labels.word).nonzero(as_tuple=True)
    boxes_in_slot = ((slot[:, None] == slot) & (labels.weight[row] > 0)).sum(1)
    weight = labels.weight[row] * boxes_in_slot.clamp(1, MANY) ** -0.25
    order = ((weight > 0) + torch.rand(SLOTS)[slot]).argsort(descending=True)  # a crowd's boxes stay together
    kept, lost = order[:MAX_TARGETS], order[MAX_TARGETS:]
    real = torch.arange(SLOTS) < len(slot_word)
    real[slot[lost][weight[lost] > 0]] = False  # its lost boxes are not background
    return Targets(labels.xyxy[row[kept]], slot[kept], weight[kept]), real
