"""What the second stage asks of one photo: a few queries, and the boxes that each should find."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bind.model.alignment import Alignment, Prompts
from bind.model.boxes import patch_centres, xyxy_to_cxcywh
from bind.training.data.labels import Labels
from bind.training.stages.examples import ExampleBank
from bind.training.stages.regions import draw

SLOTS, TRUE_WORDS, PRESENT_WORDS = 20, 7, 11  # queries a photo, and at most how many of them are words that are there
CANDIDATES = 64  # absent words tried, of which those that the model most confuses are asked
MAX_TARGETS = 96


class Targets(NamedTuple):
    """Boxes (..., T). Padding has the slot -1."""

    xyxy: Tensor
    slot: Tensor
    weight: Tensor  # 0: neither right nor wrong

    @staticmethod
    def stack(many: list["Targets"], device: torch.device) -> "Targets":
        """Pads to one length, and to at least one box."""
        spare = Targets(torch.tensor([[0.0, 0, 1, 1]]), torch.tensor([-1]), torch.zeros(1))
        parts = zip(zip(*many, spare, strict=True), (0, -1, 0), strict=True)
        return Targets(*(pad_sequence(list(part), True, fill)[:-1].to(device) for part, fill in parts))

    def gaussians(self, grid: int) -> Tensor:
        """(..., T, patches): 1 at the patch nearest each box's centre, falling with a fifth of its size."""
        centre, size = xyxy_to_cxcywh(self.xyxy)[..., None, :].chunk(2, -1)
        steps = patch_centres(grid, centre.device)[:grid, :1]
        falls = ((steps - centre) / (size / 5).clamp_min(0.35 / grid)).square()  # (..., T, grid, 2)
        along = (-0.5 * (falls - falls.amin(-2, keepdim=True))).clamp_min(-15).exp()
        return (along[..., :, None, 1] * along[..., None, :, 0]).flatten(-2)


class Questions:
    """Chooses each photo's queries: present words, confusable absent words, and image prompts."""

    def __init__(self, alignment: Alignment, bank: ExampleBank, frequency: Tensor, is_class: Tensor) -> None:
        self.alignment, self.bank = alignment, bank
        self.as_present = frequency.clamp_min(1) ** -0.25
        # A word that is never a positive is never a negative. People's classes are the surest, so they get half.
        self.as_absent = [frequency.sqrt() * is_class, frequency.sqrt() * ~is_class]

    @torch.no_grad()
    def __call__(self, labels: Labels, patches: Tensor, text: Tensor) -> tuple[Prompts, Targets, Tensor]:
        """-> SLOTS prompts, their boxes, and which of the prompts are real and not padding."""
        words, named = len(text), labels.word >= 0
        sure = torch.zeros(words).scatter_reduce(0, labels.word[named], labels.weight[named], "amax")
        present = draw((sure == 1) * self.as_present, TRUE_WORDS)
        present = torch.cat([present, draw((sure < 1) * sure**2 * self.as_present, PRESENT_WORDS - len(present))])
        absent = labels.absent(words)

        # Image prompts: a box of this photo, and another photo's box of a present and of an absent word.
        crowding = (labels.word[:, None] == labels.word).sum(1)
        rows = draw((labels.weight > 0.6) * labels.weight**3 / crowding, 8)
        cutouts = torch.stack(self.alignment.cut(patches, labels.xyxy[rows]), 1).float()
        filled = self.bank.filled.cpu()
        banked = [draw(filled * (sure > 0.6) * sure**3, 1), draw(filled * absent * sum(self.as_absent) ** 2, 1)]
        shown = torch.cat([labels.word[rows[:1]], *banked])
        same_picture = (torch.arange(len(shown)) < len(rows[:1])).to(patches.device)
        regions, backdrops = torch.cat([cutouts[:1], self.bank.cutouts[torch.cat(banked)]]).unbind(1)
        examples = self.alignment.examples(regions, same_picture, backdrops)
        self.bank.remember(labels.word[rows][named[rows]], cutouts[named[rows]])

        wanted = SLOTS - len(shown) - len(present)
        tried = torch.cat([draw(absent * odds, CANDIDATES // 2) for odds in self.as_absent])
        confusion = self.alignment.words(text[tried]).similarity(patches).amax(1).cpu()
        asked = torch.cat([present, tried[draw((2 * confusion).softmax(0), wanted)]])

        slot_word = torch.cat([shown, asked])
        padding = text[:1].expand(SLOTS - len(slot_word), -1)
        prompts = Prompts.join([examples, self.alignment.words(torch.cat([text[asked], padding]))])
        slot, row = (slot_word[:, None] == labels.word).nonzero(as_tuple=True)
        order = (labels.weight[row] + 0.3 * torch.rand(len(row))).argsort(descending=True)
        weight = labels.weight[row] * ((slot[:, None] == slot) & (labels.weight[row] > 0)).sum(1).clamp_min(1) ** -0.25
        real = torch.arange(SLOTS) < len(slot_word)
        real[slot[order[MAX_TARGETS:]][weight[order[MAX_TARGETS:]] > 0]] = False  # its lost boxes are not background
        keep = order[:MAX_TARGETS]
        return prompts, Targets(labels.xyxy[row[keep]], slot[keep], weight[keep]), real
