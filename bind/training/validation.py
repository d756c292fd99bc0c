"""Scores a network on the validation slice's cached features."""

import numpy as np
import torch

from bind.data.coco import CocoImage, CocoSet
from bind.data.pictures import to_pixels, to_unit
from bind.evaluation.metrics import Result, as_results, score
from bind.model.alignment import Cutout, Prompts
from bind.model.boxes import roi_pool
from bind.model.network import Network, View
from bind.model.search import SearchSettings, search
from bind.training.data.corpus import Corpus
from bind.training.data.items import Photo

EXAMPLE_PHOTOS, ABSENT_EXAMPLES = 100, 12


class Validation:
    def __init__(self, photos: list[Photo], truth: CocoSet, corpus: Corpus, network: Network) -> None:
        self.pairs, self.truth, self.network = list(zip(photos, truth.images, strict=True)), truth, network
        self.features, self.classes = corpus.features, [c.id for c in truth.categories]
        self.text = corpus.text[0, [corpus.words.index[c.phrase] for c in truth.categories]]
        self.vocabulary = corpus.text[0, : corpus.words.listed]

    @torch.no_grad()
    def naming(self) -> dict[str, float]:
        """Stage 1's measure: the AP with which the alignment ranks the true boxes for each class."""
        alignment, results = self.network.alignment, []
        for photo, image in self.pairs:
            xyxy = np.array([box.xyxy for box in self.truth.boxes[image.id]]).reshape(-1, 4)
            unit = torch.from_numpy(to_unit(xyxy, (image.width, image.height)))
            with self.features.hardware.autocast():
                patches = alignment(self.features.read([photo]))[0][0]
            logits = alignment.words(self.text).similarity(roi_pool(patches, unit)).cpu()
            classes = np.repeat(self.classes, len(xyxy))
            results += as_results(image, np.tile(xyxy, (len(logits), 1)), classes, logits.flatten().numpy())
        figures = score(self.truth, results).figures
        return {name.replace("AP50", "naming AP"): value for name, value in figures.items() if "AP50" in name}

    def results(self, settings: SearchSettings) -> list[Result]:
        prompts = self.network.alignment.words(self.text)
        return [
            r
            for photo, image in self.pairs
            for r in self._search(self._view(photo), image, self.classes, prompts, settings)
        ]

    def detection(self, settings: SearchSettings) -> dict[str, float]:
        return score(self.truth, self.results(settings)).figures

    @torch.no_grad()
    def _view(self, photo: Photo) -> View:
        with self.features.hardware.autocast():
            return self.network.see(self.features.read([photo]))

    def _search(
        self, view: View, image: CocoImage, classes: list[int], prompts: Prompts, settings: SearchSettings
    ) -> list[Result]:
        traces = search(self.network, view, prompts, self.network.alignment.words(self.vocabulary), settings)
        found = [(trace.steps[-1, trace.kept], trace.confidence[trace.kept]) for trace in traces]
        boxes, scores = (torch.cat(part).numpy() for part in zip(*found, strict=True))
        xyxy = to_pixels(boxes, (image.width, image.height))
        return as_results(image, xyxy, np.repeat(classes, [len(own) for own, _ in found]), scores)

    @torch.no_grad()
    def example_results(self, settings: SearchSettings) -> tuple[list[Result], list[Result]]:
        """Results with examples from other photos, and with each class's largest box in the photo itself."""
        alignment, earlier = self.network.alignment, dict[int, Cutout]()
        elsewhere: list[Result] = []
        here: list[Result] = []
        for photo, image in self.pairs[:EXAMPLE_PHOTOS]:
            boxes = sorted(self.truth.boxes[image.id], key=lambda box: box.bbox[2] * box.bbox[3])
            largest = {box.category_id: to_unit(box.xyxy, (image.width, image.height)) for box in boxes}
            view = self._view(photo)
            own = {c: alignment.cut(view.patches[0], torch.from_numpy(xyxy)) for c, xyxy in largest.items()}
            # Each present class, and a few absent ones, as a user who tries an example on several photos would ask.
            asked = [c for c in earlier if c in own] + [c for c in earlier if c not in own][-ABSENT_EXAMPLES:]
            for results, cutouts in ((elsewhere, {c: earlier[c] for c in asked}), (here, own)):
                if cutouts:
                    regions, backdrops = map(torch.stack, zip(*cutouts.values(), strict=True))
                    same_picture = torch.full((len(cutouts),), cutouts is own, device=regions.device)
                    prompts = alignment.examples(regions, same_picture, backdrops)
                    results += self._search(view, image, list(cutouts), prompts, settings)
            earlier = {c: cutout for c, cutout in earlier.items() if c not in own} | own
        return elsewhere, here
