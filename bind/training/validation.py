"""Scores a network on the validation slice's cached features, and calibrates its confidence there."""

import dataclasses
from collections.abc import Iterable

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import logit

from bind.model.boxes import roi_weights, xyxy_to_cxcywh
from bind.model.network import Network
from bind.model.search import SearchSettings, Trace, search
from bind.pictures import to_pixels, to_unit
from bind.training.coco import CocoImage, CocoSet
from bind.training.corpus import Corpus
from bind.training.photos import Photo
from bind.training.scoring import Result, as_results, at_threshold, score

ABSENT_BOXED = 0.7  # percent of absent words that may get a box: the promise is 1%, on other photos


def results_of(image: CocoImage, classes: list[int], traces: Iterable[Trace]) -> list[Result]:
    found = [(t.steps[-1, t.kept], t.confidence[t.kept]) for t in traces]
    boxes, scores = (torch.cat(part).numpy() for part in zip(*found, strict=True))
    xyxy = to_pixels(boxes, (image.width, image.height))
    return as_results(image, xyxy, np.repeat(classes, [len(own) for own, _ in found]), scores)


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
            unit = xyxy_to_cxcywh(torch.from_numpy(to_unit(xyxy, (image.width, image.height)))).to(self.text.device)
            with self.features.hardware.autocast():
                patches = alignment(self.features.read([photo]))[0][0]
            logits = alignment.words(self.text).similarity(roi_weights(unit, photo.grids.dino) @ patches).cpu()
            classes = np.repeat(self.classes, len(xyxy))
            results += as_results(image, np.tile(xyxy, (len(logits), 1)), classes, logits.flatten().numpy())
        figures = score(self.truth, results).figures
        return {name.replace("AP50", "naming AP"): value for name, value in figures.items() if "AP50" in name}

    @torch.no_grad()
    def traces(self, photo: Photo, settings: SearchSettings) -> list[Trace]:
        prompts, rivals = map(self.network.alignment.words, (self.text, self.vocabulary))
        with self.features.hardware.autocast():
            view = self.network.see(self.features.read([photo]))
        return list(search(self.network, view, prompts, rivals, settings))

    def results(self, settings: SearchSettings) -> list[Result]:
        return [r for photo, image in self.pairs for r in results_of(image, self.classes, self.traces(photo, settings))]

    def detection(self, settings: SearchSettings) -> dict[str, float]:
        return score(self.truth, self.results(settings)).figures

    def calibrate(self, settings: SearchSettings) -> SearchSettings:
        """Makes a confidence the chance that the box is right (Platt scaling), then picks the default confidence.

        That is the one with the best F1 among those that keep absent words quiet.
        """
        results = self.results(settings)
        verdicts = score(self.truth, results).verdicts
        if not ((verdicts == 1).any() and (verdicts == 0).any()):
            return settings
        raw = (logit(np.clip([r["score"] for r in results], 1e-9, 1 - 1e-9)) - settings.intercept) / settings.slope
        x, sign = raw[verdicts >= 0], 2.0 * verdicts[verdicts >= 0] - 1
        fit = minimize(
            lambda p: np.logaddexp(0, -sign * (p[0] * x + p[1])).mean() + 1e-6 * p[0] ** 2,
            [settings.slope, settings.intercept],
            bounds=[(0.5, None), (None, None)],
        )
        slope, intercept = (round(float(value), 3) for value in fit.x)
        results = [r | {"score": 1 / (1 + np.exp(-slope * v - intercept))} for r, v in zip(results, raw, strict=True)]

        def merit(threshold: float) -> tuple[bool, float]:
            seen = at_threshold(self.truth, results, verdicts, threshold)
            f1 = seen["precision"] * seen["recall"] / max(1e-9, seen["precision"] + seen["recall"])
            return seen["absent words boxed"] <= ABSENT_BOXED, f1

        threshold = max((step / 20 for step in range(2, 19)), key=merit)
        return dataclasses.replace(settings, slope=slope, intercept=intercept, threshold=threshold)
