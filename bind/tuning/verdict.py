"""Whether a lesson helped, judged on photos that the words had not learned from."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from scipy.stats import binom

from bind.data.sample import Sample

TIE = 0.1  # a smaller gain in a photo is no change
CHANCE = 0.13  # a sign test's one-sided p: three photos of three pass, and two of two do not
ENOUGH = 3  # photos


class Count(NamedTuple):
    """At the default confidence."""

    right: int
    wrong: int


class Check(NamedTuple):
    """One word in one photo."""

    photo: Sample
    things: int
    before: Count
    after: Count
    gain: float  # mistakes that went away; by a caption, how far the confidence moved the right way


class Verdict(NamedTuple):
    helped: bool | None  # None where it cannot tell
    text: str


def improved(checks: Sequence[Check]) -> bool | None:
    """Whether more photos got better than chance explains, or more got worse. None if neither."""
    gains: dict[str, float] = defaultdict(float)
    for check in checks:
        gains[check.photo.key] += check.gain
    better, worse = sum(gain > TIE for gain in gains.values()), sum(gain < -TIE for gain in gains.values())
    return better > worse if binom.cdf(min(better, worse), better + worse, 0.5) < CHANCE else None


def judge(checks: Sequence[Check], changed: bool, captioned: bool) -> Verdict:
    """`changed`: whether any word was taught. `captioned`: whether any check rests on a caption alone."""
    if not changed:
        return Verdict(False, "It found nothing to do better, so nothing has changed.")
    if not checks:
        return Verdict(None, "It cannot tell whether that helped, with no photo to spare for a check. Try new photos.")
    photos = len({check.photo.key for check in checks})
    before, after = (
        Count(*map(sum, zip(*counts, strict=True))) for counts in zip(*(c[2:4] for c in checks), strict=True)
    )
    counts = f"On {photos} photo{'s' * (photos > 1)} kept out of training, it found {before.right} of "
    counts += f"{sum(check.things for check in checks)} things before, and {after.right} after."
    if before.wrong or after.wrong:
        counts += f" Wrong boxes went from {before.wrong} to {after.wrong}."
    if captioned:
        counts += " Captions cannot say if a box is in the right place, so take a look."
    if (helped := improved(checks)) is not None:
        return Verdict(helped, f"It helped. {counts}" if helped else f"It made things worse. {counts}")
    cause = "from so few photos" if photos < ENOUGH else "since too few photos changed the same way"
    return Verdict(None, f"It cannot tell whether that helped, {cause}. {counts}")
