"""The regions of all the training photos against all the words, as padded tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bind.model.alignment import Alignment
from bind.model.boxes import area, inside
from bind.model.discriminant import Whitening
from bind.model.matching import match
from bind.model.prompts import Prompts
from bind.tuning.proposals import Regions

SALIENT = 6.0  # how far from its photo's mean a thing lies at least, whitened; the whole scene lies near 0
# What each cue adds to a region's likeness in matching; being a part of another region takes away.
OBJECT, SALIENCE, SIZE, PART, TEXT, NAMED = 0.3, 0.5, 0.2, 0.2, 0.3, 3.0


@dataclass(frozen=True, eq=False)
class RegionBatch:
    """P photos, R regions each, W words."""

    xyxy: Tensor  # (P, R, 4)
    real: Tensor  # (P, R) False for padding
    pooled: Tensor  # (P, R, 1152)
    backdrop: Tensor  # (P, 1152)
    direction: Tensor  # (P, R, 1152) unit: how a region differs from its photo, whitened
    spots: Tensor  # (P, S, 1152)
    spot_centres: Tensor  # (S, 2)
    said: Tensor  # (P, W) whether the caption has the word
    maybe: Tensor  # (P, W) whether the photo may show it: a "brown dog" is no negative for "dog"
    named: Tensor  # (W,) the untaught word's best confidence, a mean over its photos
    understood: Tensor  # (P, R, W) the untaught word's confidence, where it picks out a thing and not the scene
    prior: Tensor  # (P, R, W) how good a match a region is before anything is learned
    whitening: Whitening

    @classmethod
    def of(
        cls, photos: Sequence[Regions], said: Tensor, maybe: Tensor, text: Prompts, alignment: Alignment
    ) -> "RegionBatch":
        def padded(parts: Sequence[Tensor]) -> Tensor:
            return pad_sequence(list(parts), batch_first=True)

        xyxy, pooled, objectness = (padded(part) for part in list(zip(*photos, strict=True))[:3])
        real = padded([torch.ones(len(own.xyxy), dtype=torch.bool) for own in photos])
        backdrop = torch.stack([own.backdrop for own in photos])
        named = torch.zeros(*real.shape, said.shape[1])
        for row, own, words in zip(named, photos, said, strict=True):
            row[: len(own.named), words] = own.named
        whitening = alignment.whiten.cpu()
        white = (pooled - backdrop[:, None]) @ whitening.matrix
        salience = (white.norm(dim=-1) / SALIENT).clamp_max(1)
        # A word that the towers half know lights up the whole scene, so only its rise above the scene counts.
        rise = (pooled - backdrop[:, None]) @ text.weight.T
        understood = named * (rise / 1.5).clamp(0, 1)
        around = (inside(xyxy[:, :, None], xyxy[:, None]) > 0.8) & (area(xyxy)[:, None] > 1.5 * area(xyxy)[..., None])
        whole = (around * (objectness * salience**2)[:, None]).amax(-1)  # people name a thing sooner than its part
        size = (area(xyxy).sqrt() / 0.6).clamp_max(1)
        prior = OBJECT * objectness + SALIENCE * salience + SIZE * size - PART * whole
        known = understood.amax(1).sum(0) / said.sum(0)  # a word that is often right is followed all the more
        prior = prior[..., None] + TEXT * (rise / 4).tanh() + NAMED * known * understood
        return cls(
            xyxy=xyxy,
            real=real,
            pooled=pooled,
            backdrop=backdrop,
            direction=F.normalize(white, dim=-1),
            spots=torch.stack([own.spots for own in photos]),
            spot_centres=photos[0].spot_centres,
            said=said,
            maybe=maybe,
            named=named.amax(1).sum(0) / said.sum(0),
            understood=understood,
            prior=prior.masked_fill(~real[..., None], -1e4),
            whitening=whitening,
        )

    def matched(self, likeness: Tensor) -> Tensor:
        """Eq. 1 in each photo, on `likeness` (P, R, W) plus the prior -> each word's region (P, W), or -1."""
        region = torch.full(self.said.shape, -1)
        for photo, gain in enumerate(likeness + self.prior):
            words = self.said[photo].nonzero()[:, 0]
            rows, columns = match(gain[self.real[photo]][:, words])
            region[photo, words[columns]] = rows
        return region

    def chosen(self, region: Tensor) -> Tensor:
        """The same as a mask (P, R, W)."""
        return torch.arange(self.real.shape[1])[:, None] == region[:, None]
