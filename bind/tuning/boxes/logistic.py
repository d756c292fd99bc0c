"""Many L2-regularised logistic regressions on the same rows, solved side by side."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor


def fit_logistic(
    features: Tensor, offset: Tensor, target: Tensor, weight: Tensor, steps: int, start: Tensor | None = None
) -> Iterator[tuple[Tensor, float]]:
    """Features (N, D), and for C problems each row's fixed logit, soft target and weight (N, C) -> weights (D, C).

    The penalty is half the squared norm, so a feature's scale sets how freely it is used. Conjugate gradients take two
    matrix products a step for all problems together, where a general solver would take each alone.
    Each step yields the weights, and the loss before it.

    """
    solution = torch.zeros(features.shape[1], target.shape[1]) if start is None else start
    logits = offset if start is None else offset + features @ start
    direction, last_gradient = torch.zeros_like(solution), torch.ones_like(solution)
    for _ in range(steps):
        loss = F.binary_cross_entropy_with_logits(logits, target, weight, reduction="sum") + solution.square().sum() / 2
        gradient = ((weight * (logits.sigmoid() - target)).T @ features).T + solution
        momentum = (gradient * (gradient - last_gradient)).sum(0) / last_gradient.square().sum(0).clamp_min(1e-12)
        direction, last_gradient = momentum.clamp_min(0) * direction - gradient, gradient  # Polak-Ribière
        change = features @ direction
        for _ in range(2):  # Newton steps along the line
            probability = logits.sigmoid()
            error = probability - target
            # A row that is sure and wrong has almost no curvature, and would send the step too far.
            curvature = torch.maximum(probability * (1 - probability), error.abs() / 4)
            slope = (weight * error * change).sum(0) + (solution * direction).sum(0)
            bend = (weight * curvature * change.square()).sum(0) + direction.square().sum(0)
            length = -slope / bend.clamp_min(1e-12)
            solution, logits = solution + length * direction, logits + length * change
        yield solution, loss.item() / max(weight.sum().item(), 1e-6)
