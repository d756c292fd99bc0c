"""Where each word starts: at what its photos have in common, and other photos lack."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bind.model.matching import match
from bind.tuning.captions.batch import RegionBatch

COMPARED, SEEDS, IDEAS = 24, 6, 6  # photos a word; regions of each that are tried; ideas kept a word
SAME_IDEA = 0.75  # a cosine
LACKED, ORDINARY = 0.7, 0.3  # what an idea loses for being in the other photos, and among ordinary regions


def first_directions(batch: RegionBatch, ordinary: Tensor) -> Tensor:
    """`ordinary` (n, patch) holds unit directions of ordinary regions -> a unit direction for each word (W, patch)."""
    ideas_of = [_ideas(batch, word, ordinary) for word in range(batch.said.shape[1])]
    best = torch.stack([ideas[0] for ideas in ideas_of])
    # Words that always come together cannot mean one thing, and the photos do not say which means which.
    pinned = batch.pinned.any(1).any(0)
    for words in together(batch.said):
        if not (group := [word for word in words if not pinned[word]]):
            continue
        taken = best[[word for word in words if pinned[word]]]
        ideas = _distinct(torch.cat([ideas_of[word] for word in words]), IDEAS + 2 * len(words))
        ideas = ideas[(ideas @ taken.T <= SAME_IDEA).all(1)]
        if not len(ideas):
            continue
        rows, columns = match(torch.stack([_worth(batch, word, ideas, ordinary)[0] for word in group]))
        best[torch.tensor(group)[rows]] = ideas[columns]
    return best


def together(said: Tensor) -> list[list[int]]:
    """Groups of words whose photos are nearly the same ones."""
    shared = said.float().T @ said.float()
    alike = shared / (shared.diag()[:, None] + shared.diag() - shared) > 0.85
    groups: dict[int, list[int]] = {}
    for word, first in enumerate(alike.int().argmax(1).tolist()):
        groups.setdefault(first, []).append(word)
    return [group for group in groups.values() if len(group) > 1]


def _ideas(batch: RegionBatch, word: int, ordinary: Tensor) -> Tensor:
    """Each promising region in turn is taken for the word, and drawn towards its best likenesses in other photos."""
    if (pinned := batch.pinned[..., word]).any():
        return F.normalize(batch.direction[pinned].sum(0, keepdim=True), dim=-1)
    photos = batch.said[:, word].nonzero()[:COMPARED, 0]
    seeds = batch.prior[photos, :, word].topk(min(SEEDS, batch.real.shape[1])).indices
    ideas = batch.direction[photos[:, None], seeds][batch.real[photos[:, None], seeds]]
    for _ in range(2):
        ideas = _worth(batch, word, ideas, ordinary)[1]
    return _distinct(ideas[_worth(batch, word, ideas, ordinary)[0].argsort(descending=True, stable=True)], IDEAS)


def _worth(batch: RegionBatch, word: int, ideas: Tensor, ordinary: Tensor) -> tuple[Tensor, Tensor]:
    """-> how well each idea (n, patch) explains the word, and the mean direction of the regions that it picks."""
    photos, others = (mask.nonzero()[:COMPARED, 0] for mask in (batch.said[:, word], ~batch.maybe[:, word]))
    prior = batch.prior[photos, :, word]
    picks = (batch.direction[photos] @ ideas.T + prior[..., None]).argmax(1)  # (photos, n)
    picked = batch.direction[photos[:, None], picks]
    total = picked.sum(0)
    # Each pick against the mean of the others, or an idea would gain from being like itself.
    common = (picked * F.normalize(total - picked, dim=-1)).sum(-1).mean(0)
    mean = F.normalize(total, dim=-1)
    worth = common + prior.gather(1, picks).mean(0) - ORDINARY * (ordinary @ mean.T).topk(10, 0).values.mean(0)
    if len(others):
        elsewhere = ((batch.direction[others] @ mean.T) * batch.real[others, :, None]).amax(1)
        worth -= LACKED * elsewhere.sum(0) / (len(others) + 2)  # one or two photos prove little
    return worth, mean


def _distinct(ideas: Tensor, most: int) -> Tensor:
    kept: list[int] = []
    for index, alike in enumerate(ideas @ ideas.T > SAME_IDEA):
        if len(kept) < most and not alike[kept].any():
            kept.append(index)
    return ideas[kept]
