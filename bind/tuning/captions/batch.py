"""The regions of all the training photos against all the words, as padded tensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from bind.model.boxes import area, inside
from bind.model.discriminant import Whitening
from bind.model.matching import match
from bind.model.prompts import Prompts
from bind.tuning.captions.proposals import Regions

SALIENT = 6.0  # how far from its photo's mean a thing lies at least, whitened; the whole scene lies near 0
# What each cue adds to a region's likeness in matching; being a part of another region takes away.
OBJECT, SALIENCE, SIZE, PART, TEXT, NAMED = 0.3, 0.5, 0.2, 0.2, 0.3, 3.0
PINNED = 100.0  # more than all the cues together


def _padded(parts: Iterable[Tensor]) -> Tensor:
    return pad_sequence(list(parts), batch_first=True)


def _by_word(parts: Sequence[Tensor], said: Tensor) -> Tensor:
    """Each photo's values for its caption's words (regions, words) -> for all words (P, R, W), and zero elsewhere."""
    values = parts[0].new_zeros(len(parts), max(map(len, parts)), said.shape[1])
    for of_photo, part, words in zip(values, parts, said, strict=True):
        of_photo[: len(part), words] = part
    return values


def _thingness(xyxy: Tensor, objectness: Tensor, salience: Tensor) -> Tensor:
    """How likely a caption is to name each region (P, R), whatever its words."""
    around = (inside(xyxy[:, :, None], xyxy[:, None]) > 0.8) & (area(xyxy)[:, None] > 1.5 * area(xyxy)[..., None])
    part_of = (around * (objectness * salience**2)[:, None]).amax(-1)  # people name a thing sooner than its part
    size = (area(xyxy).sqrt() / 0.6).clamp_max(1)
    return OBJECT * objectness + SALIENCE * salience + SIZE * size - PART * part_of


@dataclass(frozen=True, eq=False)
class RegionBatch:
    """P photos, R regions each, W words."""

    xyxy: Tensor  # (P, R, 4)
    real: Tensor  # (P, R) False for padding
    pooled: Tensor  # (P, R, patch)
    backdrop: Tensor  # (P, patch)
    direction: Tensor  # (P, R, patch) unit: how a region differs from its photo, whitened
    spots: Tensor  # (P, S, patch)
    spot_centres: Tensor  # (S, 2)
    said: Tensor  # (P, W) whether the caption has the word
    maybe: Tensor  # (P, W) whether the photo may show it: a "brown dog" is no negative for "dog"
    named: Tensor  # (W,) the untaught word's best confidence, a mean over its photos
    understood: Tensor  # (P, R, W) the untaught word's confidence, where it picks out a thing and not the scene
    pinned: Tensor  # (P, R, W) where somebody said that the word means this region
    prior: Tensor  # (P, R, W) how good a match a region is before anything is learned
    whitening: Whitening

    @classmethod
    def of(
        cls, photos: Sequence[Regions], said: Tensor, maybe: Tensor, text: Prompts, whitening: Whitening
    ) -> "RegionBatch":
        xyxy, pooled = _padded(photo.xyxy for photo in photos), _padded(photo.pooled for photo in photos)
        real = _padded(torch.ones(len(photo.xyxy), dtype=torch.bool) for photo in photos)
        backdrop = torch.stack([photo.backdrop for photo in photos])
        named = _by_word([photo.named for photo in photos], said)
        pinned = _by_word([photo.pinned for photo in photos], said)
        white = (pooled - backdrop[:, None]) @ whitening.matrix
        salience = (white.norm(dim=-1) / SALIENT).clamp_max(1)
        thingness = _thingness(xyxy, _padded(photo.objectness for photo in photos), salience)
        # A word that the towers half know lights up the whole scene, so only its rise above the scene counts.
        rise = (pooled - backdrop[:, None]) @ text.weight.T
        # Where a word was put right, its text was wrong.
        understood = named * (rise / 1.5).clamp(0, 1) * ~pinned.any(1).any(0)
        reliability = understood.amax(1).sum(0) / said.sum(0)  # a word that is often right is followed all the more
        prior = thingness[..., None] + TEXT * (rise / 4).tanh() + NAMED * reliability * understood + PINNED * pinned
        return cls(
            xyxy=xyxy,
            real=real,
            pooled=pooled,
            backdrop=backdrop,
            direction=F.normalize(white, dim=-1),
            spots=torch.stack([photo.spots for photo in photos]),
            spot_centres=photos[0].spot_centres,
            said=said,
            maybe=maybe,
            named=named.amax(1).sum(0) / said.sum(0),
            understood=understood,
            pinned=pinned,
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
