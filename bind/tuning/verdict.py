"""Before and after, on photos that were kept out of training. Captions say only whether a thing is there, not where."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import supervision as sv

from bind.data.sample import Sample

WHOLE_SCENE = 0.85  # of the photo: an unknown word often boxes all of it, which finds nothing


class Comparison(NamedTuple):
    photo: Sample
    size: tuple[int, int]
    before: sv.Detections
    after: sv.Detections


class Verdict(NamedTuple):
    helped: bool
    text: str


def judge(comparisons: Sequence[Comparison], words: Sequence[str]) -> Verdict:
    if not words:
        return Verdict(False, "There was nothing new to teach, so nothing has changed.")
    if not comparisons:
        return Verdict(False, "No photo was kept back to check the result. Try it on some new photos.")
    said = np.array([[word in own.photo.words for word in words] for own in comparisons])
    before = np.array([_found(own.before, own.size, words) for own in comparisons])
    after = np.array([_found(own.after, own.size, words) for own in comparisons])
    photos = "the photo that was" if len(comparisons) == 1 else f"the {len(comparisons)} photos that were"
    counts = f"On {photos} kept out of training, it found {(before & said).sum()} of the {said.sum()} named things "
    counts += f"before, and {(after & said).sum()} after."
    if ((before | after) & ~said).any():
        counts += f" It boxed {(before & ~said).sum()} that no caption named before, and {(after & ~said).sum()} after."
    gain = (after == said).sum() - (before == said).sum()
    if gain > 0:
        return Verdict(True, f"It helped. {counts} Captions cannot say if a box is in the right place, so take a look.")
    if gain < 0:
        return Verdict(False, f"It made things worse. {counts} Check the captions, or add more varied photos.")
    advice = "Compare the boxes yourself." if (after == said).all() else "More photos, and more varied ones, may help."
    return Verdict(False, f"It did not help by this count. {counts} {advice}")


def _found(found: sv.Detections, size: tuple[int, int], words: Sequence[str]) -> list[bool]:
    shares = ((found.xyxy[:, 2:] - found.xyxy[:, :2]) / size).prod(1)
    things = found.data["class_name"][shares < WHOLE_SCENE]
    return [word in things for word in words]
