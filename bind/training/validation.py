"""Scores a network on the validation slice's cached features."""

import numpy as np
import torch

from bind.data.pictures import to_pixels, to_unit
from bind.data.sample import LabelledSet, Sample
from bind.evaluation.metrics import Result, as_results, score
from bind.model.alignment import Cutout
from bind.model.boxes import roi_pool
from bind.model.network import ImageEmbedding, Network
from bind.model.prompts import Prompts
from bind.model.search import SearchSettings, search
from bind.training.data.corpus import Corpus
from bind.training.data.images import TrainingImage

EXAMPLE_PHOTOS, ABSENT_EXAMPLES = 100, 12


class Validation:
    def __init__(self, photos: list[TrainingImage], truth: LabelledSet, corpus: Corpus, network: Network) -> None:
        self.pairs, self.truth, self.network = list(zip(photos, truth.samples, strict=True)), truth, network
        self.features, self.classes = corpus.features, [c.id for c in truth.categories]
        self.text = corpus.text[0, [corpus.words.index[name] for name in truth.names]]
        self.vocabulary = corpus.text[0, : corpus.words.listed]

    @torch.no_grad()
    def naming(self) -> dict[str, float]:
        """Stage 1's measure: the AP with which the alignment ranks the true boxes for each class."""
        alignment, results = self.network.alignment, []
        for photo, sample in self.pairs:
            xyxy = np.array([box.xyxy for box in sample.boxes]).reshape(-1, 4)
            unit = torch.from_numpy(to_unit(xyxy, _size(sample)))
            with self.features.hardware.autocast():
                patches = alignment(self.features.read([photo]))[0][0]
            logits = alignment.words(self.text).similarity(roi_pool(patches, unit)).cpu()
            classes = np.repeat(self.classes, len(xyxy))
            results += as_results(sample, np.tile(xyxy, (len(logits), 1)), classes, logits.flatten().numpy())
        figures = score(self.truth, results).figures
        return {name.replace("AP50", "naming AP"): value for name, value in figures.items() if "AP50" in name}

    def results(self, settings: SearchSettings) -> list[Result]:
        prompts = self.network.alignment.words(self.text)
        return [
            r
            for photo, sample in self.pairs
            for r in self._search(self._embed(photo), sample, self.classes, prompts, settings)
        ]

    def detection(self, settings: SearchSettings) -> dict[str, float]:
        return score(self.truth, self.results(settings)).figures

    @torch.no_grad()
    def _embed(self, photo: TrainingImage) -> ImageEmbedding:
        with self.features.hardware.autocast():
            return self.network.embed(self.features.read([photo]))

    def _search(
        self, embedding: ImageEmbedding, sample: Sample, classes: list[int], prompts: Prompts, settings: SearchSettings
    ) -> list[Result]:
        traces = search(self.network, embedding, prompts, self.network.alignment.words(self.vocabulary), settings)
        found = [(trace.steps[-1, trace.kept], trace.confidence[trace.kept]) for trace in traces]
        boxes, scores = (torch.cat(part).numpy() for part in zip(*found, strict=True))
        xyxy = to_pixels(boxes, _size(sample))
        return as_results(sample, xyxy, np.repeat(classes, [len(boxes) for boxes, _ in found]), scores)

    @torch.no_grad()
    def example_results(self, settings: SearchSettings) -> tuple[list[Result], list[Result]]:
        """Results with examples from other photos, and with each class's largest box in the photo itself."""
        alignment, earlier = self.network.alignment, dict[int, Cutout]()
        ids = {category.name: category.id for category in self.truth.categories}
        elsewhere: list[Result] = []
        here: list[Result] = []
        for photo, sample in self.pairs[:EXAMPLE_PHOTOS]:
            boxes = sorted(sample.boxes, key=lambda box: box.size[0] * box.size[1])
            largest = {ids[box.label or ""]: to_unit(box.xyxy, _size(sample)) for box in boxes}
            embedding = self._embed(photo)
            present = {c: alignment.cut(embedding.patches[0], torch.from_numpy(xyxy)) for c, xyxy in largest.items()}
            # Each present class, and a few absent ones, as a user who tries an example on several photos would ask.
            asked = [c for c in earlier if c in present] + [c for c in earlier if c not in present][-ABSENT_EXAMPLES:]
            for results, cutouts in ((elsewhere, {c: earlier[c] for c in asked}), (here, present)):
                if cutouts:
                    regions, backdrops = map(torch.stack, zip(*cutouts.values(), strict=True))
                    same_picture = torch.full((len(cutouts),), cutouts is present, device=regions.device)
                    prompts = alignment.examples(regions, same_picture, backdrops)
                    results += self._search(embedding, sample, list(cutouts), prompts, settings)
            earlier = {c: cutout for c, cutout in earlier.items() if c not in present} | present
        return elsewhere, here


def _size(sample: Sample) -> tuple[int, int]:
    assert sample.size, "a labelled set gives every photo's"
    return sample.size
