"""The Hungarian matching and the focal loss that both stages, and tuning, are built on."""

import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor

GAMMA = 2


def match(gain: Tensor) -> tuple[Tensor, Tensor]:
    """The one-to-one pairs (rows, columns) with the greatest total gain. On V = RWᵀ this is Eq. 1."""
    rows, columns = linear_sum_assignment(gain.detach().float().cpu().numpy(), maximize=True)
    return torch.from_numpy(rows).to(gain.device), torch.from_numpy(columns).to(gain.device)


def focal_loss(logits: Tensor, target: Tensor) -> Tensor:
    """The sigmoid focal loss of Eq. 2-3, unreduced. A target may lie between 0 and 1."""
    return F.binary_cross_entropy_with_logits(logits, target, reduction="none") * (logits.sigmoid() - target) ** GAMMA
