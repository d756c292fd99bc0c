"""Makes a confidence the chance that its box is right (Platt scaling), and picks the default confidence."""

import dataclasses

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from bind.evaluation.metrics import Result, at_threshold, score
from bind.model.search import SearchSettings
from bind.training.validation import Validation

LEAST_PROMISE = 0.03  # it spares half the anchors of a long list of words, and costs no AP
ABSENT_BOXED = 0.7  # percent of absent words that may get a box: the promise is 1%, on other photos


def _logits(results: list[Result]) -> NDArray[np.float64]:
    return logit(np.clip([result["score"] for result in results], 1e-9, 1 - 1e-9))


def _fit(logits: NDArray[np.float64], verdicts: NDArray[np.int8], *, stretch: bool) -> tuple[float, float]:
    """The factor and the offset that make the logits fit the verdicts. Without both kinds, nothing changes."""
    if not ((verdicts == 1).any() and (verdicts == 0).any()):
        return 1, 0
    x, sign = logits[verdicts >= 0], 2.0 * verdicts[verdicts >= 0] - 1
    bounds = [(0.2, 5) if stretch else (1, 1), (-10, 10)]
    factor, offset = minimize(lambda p: np.logaddexp(0, -sign * (p[0] * x + p[1])).mean(), [1, 0], bounds=bounds).x
    return float(factor), float(offset)


def calibrate(validation: Validation, settings: SearchSettings) -> SearchSettings:
    """The default confidence is the one with the best F1 among those that keep absent words quiet."""
    truth, results = validation.truth, validation.results(settings)
    verdicts, logits = score(truth, results).verdicts, _logits(results)
    factor, offset = _fit(logits, verdicts, stretch=True)
    results = [r | {"score": s} for r, s in zip(results, expit(factor * logits + offset), strict=True)]

    def merit(threshold: float) -> tuple[bool, float]:
        seen = at_threshold(truth, results, verdicts, threshold)
        f1 = seen["precision"] * seen["recall"] / max(1e-9, seen["precision"] + seen["recall"])
        return seen["absent words boxed"] <= ABSENT_BOXED, f1

    settings = dataclasses.replace(
        settings,
        slope=round(factor * settings.slope, 3),
        intercept=round(factor * settings.intercept + offset, 3),
        least_promise=LEAST_PROMISE,
        threshold=max((step / 20 for step in range(2, 19)), key=merit),
    )
    elsewhere, here = (
        round(_fit(_logits(found), score(truth, found).verdicts, stretch=False)[1], 3)
        for found in validation.example_results(settings)
    )
    return dataclasses.replace(settings, example_offsets=(elsewhere, here))
