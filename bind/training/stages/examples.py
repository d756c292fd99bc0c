"""Image prompts in training: the statistics that turn an example into a prompt, and a bank to draw examples from."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bind.model.alignment import Alignment
from bind.training.data.corpus import Corpus
from bind.training.stages.alignment import labelled_pairs
from bind.training.stages.regions import draw, random_boxes

PHOTOS, PATCHES = 300, 100  # for the statistics: photos, and patches of each
ENOUGH = 100  # photos with boxes, to replace statistics that a checkpoint has already
SHRINKAGE = 2.0  # added to each variance, in mean variances, so that noise is not magnified


class ExampleBank(nn.Module):
    """The latest example of each word."""

    cutouts: Tensor
    filled: Tensor

    def __init__(self, words: int, patch: int) -> None:
        super().__init__()
        self.register_buffer("cutouts", torch.zeros(words, 2, patch))
        self.register_buffer("filled", torch.zeros(words, dtype=torch.bool))

    @torch.no_grad()
    def remember(self, word: Tensor, cutouts: Tensor) -> None:
        for index, cutout in zip(word.tolist(), cutouts, strict=True):  # in order, so that a repeat has one outcome
            self.cutouts[index] = cutout
        self.filled[word] = True


@torch.no_grad()
def fit_examples(alignment: Alignment, corpus: Corpus, seed: int, *, inherited: bool = False) -> None:
    """Measures the trained alignment's ordinary patches, then fits how an example's likeness becomes a logit."""
    torch.manual_seed(seed)
    boxed = torch.tensor([float(labels.weight.any()) for labels in corpus.labels])
    if inherited and boxed.sum() < ENOUGH:
        return
    sampled, cutouts, pairs, words = [], [], [], []
    for index in draw(boxed, PHOTOS).tolist():
        photo, labels = corpus.images[index], corpus.labels[index]
        with corpus.features.hardware.autocast():
            patches = alignment(corpus.features.read([photo]))[0][0]
        rows = draw((labels.weight > 0.6) * labels.weight**4, 8)
        xyxy = torch.cat([labels.xyxy[rows], random_boxes(8)])
        sampled.append(patches[torch.randint(len(patches), (PATCHES,))].cpu())
        cutouts.append(alignment.cut(patches, xyxy))
        pairs.append(labelled_pairs(xyxy, labels, len(corpus.words.all)))
        words.append(torch.cat([labels.word[rows], torch.full((8,), -1)]))
    if not sampled:
        return
    ordinary = torch.cat(sampled)
    variances, axes = torch.linalg.eigh(ordinary.T.cov())
    alignment.ordinary.copy_(ordinary.mean(0))
    alignment.whitening.copy_(axes / (variances + SHRINKAGE * variances.mean()).sqrt())

    white, around = (alignment.whiten(torch.cat(part)).cpu() for part in zip(*cutouts, strict=True))
    photo_of, word = torch.repeat_interleave(torch.tensor([len(of_photo) for of_photo in words])), torch.cat(words)
    shown = draw((word >= 0) / (word[:, None] == word).sum(1).sqrt(), 600)
    oddness, direction = (white - around)[shown].norm(dim=1), F.normalize((white - around)[shown], dim=1)
    likeness = white @ direction.T - (around[shown] * direction).sum(1).clamp_min(0)  # (regions, examples)
    positive, negative = (torch.cat(part)[:, word[shown]] for part in zip(*pairs, strict=True))
    positive = (positive > 0.6) & (torch.arange(len(white))[:, None] != shown)
    for same_picture in (False, True):
        place = (photo_of[:, None] == photo_of[shown]) == same_picture
        right, wrong = positive & place, negative & place
        if right.any() and wrong.any():
            # Each example counts once, and its wrong regions together count ten times its right ones.
            weight = right / right.sum(0).clamp_min(1) + 10 * right.any(0) * wrong / wrong.sum(0).clamp_min(1)
            cells = (right | (wrong & (torch.rand(wrong.shape) < 50_000 / wrong.sum()))).nonzero(as_tuple=True)
            weight = weight * torch.where(right, 1, (wrong.sum() / 50_000).clamp_min(1))
            inputs = torch.stack([likeness[cells], torch.ones(len(cells[0])), oddness[cells[1]]], 1)
            fit = alignment.example_fit[int(same_picture)]
            fit.copy_(_logistic(inputs, right[cells].float(), weight[cells], fit.cpu()))


def _logistic(inputs: Tensor, target: Tensor, weight: Tensor, start: Tensor) -> Tensor:
    fit = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([fit], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = F.binary_cross_entropy_with_logits(inputs @ fit, target, weight / weight.mean())
        total = total + 1e-4 * (fit - start).square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return fit.detach()
