"""Stage 2, the built-in detector: the APN and the decoder under the binary matching loss, the alignment frozen."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.losses import SLOTS, Targets, anchor_loss, by_slot, matching_loss
from bind.model.network import Anchors, ImageEmbedding, Network
from bind.model.prompts import Prompts
from bind.training.config import DetectorSchedule
from bind.training.data.aligned import AlignedPatches
from bind.training.data.corpus import Corpus
from bind.training.data.labels import Labels
from bind.training.data.windows import PatchWindow
from bind.training.stages.examples import ExampleBank
from bind.training.stages.queries import QuerySampler
from bind.training.stages.stage import Stage

ANCHORS, PATCHES_AN_ANCHOR = 32, 12  # the best peaks of an image, over all its queries: at least, and by its size
WINDOW = 16, 20  # patches a side
LAST_SHARE = 0.25  # of the steps, over which windows become rare
JITTER = 0.5  # on their logits, so that weak peaks are taught too
QUERY_DROPOUT = 0.4  # so that the decoder learns to follow the similarity map, which serves any word
CHANNEL_DROPOUT = 0.1


class DetectorStage(Stage):
    schedule: DetectorSchedule

    def __init__(self, network: Network, corpus: Corpus, schedule: DetectorSchedule) -> None:
        super().__init__()
        self.network, self.corpus, self.schedule = network, corpus, schedule
        self.hardware = corpus.features.hardware
        self.aligned = AlignedPatches(corpus.features, network.alignment)
        self.bank = ExampleBank(len(corpus.words.all), network.alignment.widths.patch)
        self.sample_queries = QuerySampler(network.alignment, self.bank, corpus.frequency, corpus.is_class)

    def trained(self) -> nn.Module:
        return nn.ModuleList(part for part in self.network.children() if part is not self.network.alignment)

    def batches(self, seed: int) -> Iterator[list[int]]:
        return self.corpus.batches(self.schedule.batch, seed, boxed=True)

    def forward(self, batch: list[int]) -> dict[str, Tensor]:
        network = self.network
        with torch.no_grad():
            dino, patches, labels = self._read(batch)
            grid, device, text = dino.shape[1], dino.device, self.corpus.spellings()
            asked = [self.sample_queries(*photo, text) for photo in zip(labels, patches, strict=True)]
            prompts = Prompts(*map(torch.stack, zip(*(photo.prompts for photo in asked), strict=True)))
            targets = Targets.stack([photo.targets for photo in asked], device)
            real = torch.stack([photo.real for photo in asked]).to(device)
            similarity = prompts.similarity(patches).unflatten(-1, (grid, grid))
            present = by_slot(targets.weight[..., None], targets.slot)[..., 0] > 0
            flooded = present & (torch.rand(present.shape, device=device) < self.schedule.flooded)
            similarity[flooded] = _flood(similarity[flooded][:, None])[:, 0]
            dino *= F.dropout(dino.new_ones(len(batch), 1, 1, dino.shape[-1]), CHANNEL_DROPOUT)
        embedding = ImageEmbedding(patches, network.neck(dino))
        queries = network.narrow(prompts.query) * (torch.rand(len(batch), SLOTS, 1, device=device) > QUERY_DROPOUT)
        logits = network.apn(similarity, queries, embedding.memory)

        gaussians = targets.gaussians(grid)
        heat = by_slot(gaussians, targets.slot)
        anchors, origin = self._anchors(logits.detach(), real, targets, gaussians)
        decoded = network.decode(embedding, queries, similarity, anchors)
        return {
            "anchors": anchor_loss(logits.flatten(2), heat, real, targets, gaussians),
            **matching_loss(decoded, anchors, origin, real, targets, grid),
        }

    def _read(self, batch: list[int]) -> tuple[Tensor, Tensor, list[Labels]]:
        """Whole images, or a window of each. The run ends mostly on whole ones, as a search will see them."""
        photos, labels = [self.corpus.images[i] for i in batch], [self.corpus.labels[i] for i in batch]
        side = grid = photos[0].grids.dino
        if torch.rand(()) < self.schedule.windowed * min(1, 0.2 + (1 - self.progress) / LAST_SHARE):
            side = min(grid, int(torch.randint(WINDOW[0], WINDOW[1] + 1, ())))
        windows = [PatchWindow.around_a_box(of_photo, side, grid) for of_photo in labels]
        shown = [window.of_labels(of_photo, grid) for window, of_photo in zip(windows, labels, strict=True)]
        return *self.aligned.read(photos, windows), shown

    def _anchors(self, logits: Tensor, real: Tensor, targets: Targets, gaussians: Tensor) -> tuple[Anchors, Tensor]:
        """The best peaks, favouring those on true boxes; then noised anchors, with the target that each came from."""
        patches = gaussians.shape[-1]
        on_object = by_slot(gaussians * (targets.weight > 0)[..., None], targets.slot) > 0.1
        rank = self.network.apn.peaks(logits).flatten(2).clamp_min(-1e4) + 1.5 * on_object - 1e3 * ~real[..., None]
        best = (
            (rank + JITTER * torch.randn_like(rank)).flatten(1).topk(max(ANCHORS, patches // PATCHES_AN_ANCHOR)).indices
        )
        slot, patch, group = best // patches, best % patches, best // patches
        origin = slot[:, :0]
        if self.schedule.noised:
            origin = (targets.weight**2 + 1e-9).multinomial(self.schedule.noised, replacement=True)
            near = gaussians.take_along_dim(origin[..., None], 1).flatten(0, 1).square().multinomial(1).view_as(origin)
            near_slot = targets.slot.gather(1, origin).clamp_min(0)
            slot, patch = torch.cat([slot, near_slot], 1), torch.cat([patch, near], 1)
            group = torch.cat(
                [group, near_slot + SLOTS], 1
            )  # hidden from the peaks, to which they would give the answer
        return Anchors(slot, patch, logits.flatten(1).gather(1, slot * patches + patch), group), origin


def _flood(maps: Tensor) -> Tensor:
    """Maps (n, 1, h, w) as SigLIP gives them for a word that sums up the whole scene: high all around the objects.

    Without these the decoder learns that a wide bright map means one large object, and boxes the board for its pieces.
    """

    def between(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(len(maps), 1, 1, 1, device=maps.device)

    below = maps - maps.amax((2, 3), keepdim=True)
    spilled = F.avg_pool2d(F.max_pool2d(below, 9, 1, 4), 5, 1, 2, count_include_pad=False) - between(1, 4)
    return between(1.5, 4.5) + between(0.2, 0.7) * torch.maximum(below, spilled)
