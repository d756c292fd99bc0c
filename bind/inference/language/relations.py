"""Relations between two things, judged from their boxes alone, as ReCLIP does."""

from typing import NamedTuple

import numpy as np
import supervision as sv

from bind.inference.language import english
from bind.inference.language.places import Array
from bind.inference.language.reading import Link
from bind.inference.naming import SAME_OBJECT

_OVERHEAD = english.words("umbrella parasol")
_RIDDEN = english.words("horse pony donkey camel bicycle motorcycle scooter bench chair couch")
_COMPANY = english.PEOPLE | english.words("dog cat horse")  # one is with them by being near


class _Edges(NamedTuple):
    left: Array
    top: Array
    right: Array
    bottom: Array
    width: Array
    height: Array
    x: Array
    y: Array

    @classmethod
    def of(cls, xyxy: Array) -> "_Edges":
        left, top, right, bottom = np.moveaxis(xyxy, -1, 0)
        width, height = np.maximum(right - left, 1e-3), np.maximum(bottom - top, 1e-3)
        return cls(left, top, right, bottom, width, height, (left + right) / 2, (top + bottom) / 2)


def has_one_owner(link: Link, other: str) -> bool:
    """A hat is on one head, while a table can have many cups on it."""
    return link in ("wearing", "holding") or (link == "with" and english.head(other) not in _COMPANY)


def fit(link: Link, subject: str, other: str, subjects: Array, others: Array) -> Array:
    """How well each subject's box stands in that relation to each other box (subjects, others): 0 if it does not."""
    a, b = _Edges.of(subjects[:, None]), _Edges.of(others[None])
    across = np.minimum(a.right, b.right) - np.maximum(a.left, b.left)  # negative where there is a gap
    down = np.minimum(a.bottom, b.bottom) - np.maximum(a.top, b.top)
    common = across.clip(0) * down.clip(0)
    gap = np.hypot(across.clip(None, 0), down.clip(None, 0))
    same = sv.box_iou_batch(subjects, others).reshape(common.shape) > SAME_OBJECT
    if link == "except":
        return same.astype(float)
    if has_one_owner(link, other):
        noun, on_a_person = english.head(other), english.head(subject) in english.PEOPLE
        inside = common / (b.width * b.height)
        worn = _worn(noun if on_a_person else "", a, b, inside)
        if noun in english.WORN and link != "holding":
            return worn
        return _carried(noun, a, b, gap, inside) * ~same * ~((worn > 0) & (noun in english.HATS))
    subject_inside = common / (a.width * a.height)
    over_it = (b.left - 0.1 * a.width < a.x) & (a.x < b.right + 0.1 * a.width)
    if link == "on":
        rests = (
            over_it
            & (b.top - 0.15 * a.height < a.bottom)
            & (a.bottom < b.bottom + 0.3 * a.height)
            & (a.y < b.y + 0.3 * b.height)
        )
        holds = rests | (subject_inside > 0.8)
        if english.head(subject) in english.PEOPLE and english.head(other) in _RIDDEN:
            holds &= a.height > 0.35 * b.height  # onlookers far behind a horse lie within its box too
    elif link == "in":
        holds = (subject_inside > 0.6) | (over_it & (subject_inside > 0.15) & (a.bottom < b.bottom))
    elif link in ("left of", "right of"):
        holds = a.x < b.left + 0.25 * b.width if link == "left of" else a.x > b.right - 0.25 * b.width
    elif link in ("above", "under"):
        in_line = across > -0.25 * np.minimum(a.width, b.width)
        holds = in_line & (a.y < b.top + 0.25 * b.height if link == "above" else (a.y > b.y) & (a.top > b.top))
    else:
        holds = gap < 0.5 * (a.width * a.height * b.width * b.height) ** 0.25
    # A cat can fill the box that it is in, but nothing is next to itself.
    return (holds & ~(same & (link not in ("in", "on") or subject == other))).astype(float)


def _worn(noun: str, a: _Edges, b: _Edges, inside: Array) -> Array:
    off_centre = np.abs(b.x - a.x) / a.width
    if noun not in english.ON_THE_HEAD:
        return (inside > 0.6) * inside * (1 - off_centre).clip(0.01) * _snug(a, b)
    drop = (b.top - a.top) / np.maximum(b.height, b.width)  # from the top of the person, in the thing's own size
    is_on_head = (off_centre < 0.55) & (drop > -1.1) & (b.y < a.top + 0.6 * a.height) & (b.height < 0.8 * a.height)
    is_on_head &= b.top < a.top + (0.22 if noun in english.HATS else 0.5) * a.height  # a raised arm is above it
    return is_on_head * (1 - off_centre).clip(0) / (1 + np.abs(drop))


def _carried(noun: str, a: _Edges, b: _Edges, gap: Array, inside: Array) -> Array:
    if noun in _OVERHEAD:
        off_centre = np.abs(b.x - a.x) / (a.width + b.width)
        is_overhead = (
            (off_centre < 0.45) & (b.y < a.y) & (gap < 0.15 * a.height) & (b.width < 3 * np.maximum(a.width, a.height))
        )
        return np.maximum(is_overhead * (1 - off_centre) * _snug(a, b), 0.3 * (inside > 0.5))
    reach = np.hypot((b.x - a.x) / (a.width + b.width), (b.y - a.y) / (a.height + b.height))
    return (gap < 0.03 * np.maximum(a.width, a.height)) * (0.3 + inside) * (1 - reach).clip(0.01) * _snug(a, b)


def _snug(a: _Edges, b: _Edges) -> Array:
    """A thing of a far-off person lies within the box of a near one too, so the nearer in size has the better claim."""
    ratio = (b.width * b.height) / (a.width * a.height)
    return np.minimum(ratio, 1 / ratio) ** 0.1
