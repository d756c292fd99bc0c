"""A search's result as the page's script takes it."""

import base64
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from bind.data.sample import Box
from bind.inference import tiles
from bind.inference.answer import Finding
from bind.inference.language import Reading
from bind.inference.language.result import Result
from bind.model.search import Trace
from bind.web.classes import class_name

LEAST_THRESHOLD = 0.02  # the slider's
MOST_GROWTH, MOST_AROUND = 1.2, 6  # a merged box's area, as a multiple of its larger and of its smaller part's


def describe(result: Result, threshold: float) -> dict[str, Any]:
    """It holds the answer at every threshold, so the slider needs no call. `threshold` is where that starts."""
    targets = result.reading.targets
    names = [*map(class_name, targets), *result.names[len(targets) :]]
    objects = [
        {
            "name": names[row.class_id],
            "xyxy": _rounded(row.xyxy),
            "confidence": row.confidence,
            "above": max(row.above, 0),
            "upTo": row.up_to,
            "also": row.also,
            "anchor": [row.query, *result.findings[row.query].origin[row.row].tolist()],
        }
        for row in result.rows
        if row.up_to >= LEAST_THRESHOLD
    ]
    steps = itertools.groupby(enumerate(result.sentences()), lambda step: step[1])
    classes = {row.query: names[row.class_id] for row in reversed(result.rows)}
    return {
        "names": names,
        "objects": objects,
        "seconds": [{"name": other.name, "xyxy": _rounded(other.xyxy)} for other in result.others],
        "sentences": [next(same) for _, same in steps],  # each with the threshold, in hundredths, from which it holds
        "offers": [offer.model_dump() for offer in result.offers],
        "threshold": threshold,
        "settled": result.settled,
        "look": {
            "findings": [_finding(finding, classes.get(query)) for query, finding in enumerate(result.findings)],
            "crops": result.crops,
        },
    }


def describe_hidden(boxes: Sequence[Box], reading: Reading, aliases: Sequence[tuple[str, str]]) -> dict[str, Any]:
    """Every box is hidden, however doubtful, so there is no threshold. Several searches made them, so no one look."""
    boxes = _merged(boxes)
    names = dict(zip(reading.labels, map(class_name, reading.targets), strict=True))
    objects = [
        {"name": names.get(box.label or "", box.label), "xyxy": _rounded(box.xyxy), "confidence": box.confidence}
        | {"above": 0, "upTo": 1, "also": ()}
        for box in boxes
    ]
    count = {0: "Nothing is", 1: "1 place is"}.get(len(boxes), f"{len(boxes):,} places are")
    return {
        "names": list(dict.fromkeys([*names.values(), *(name for _, name in aliases)])),
        "objects": objects,
        "sentences": [(0, f"{count} hidden.")],
        "threshold": 1,
        "settled": True,
    } | dict.fromkeys(("seconds", "offers", "subjects"), ())


def _merged(boxes: Sequence[Box]) -> list[Box]:
    """A face joins the head around it, so that one press uncovers a person. No less is hidden."""
    merged: list[Box] = []
    for box in sorted(boxes, key=lambda box: -math.prod(box.size)):
        for place, outer in enumerate(merged):
            corners = (*map(min, box.xyxy[:2], outer.xyxy[:2]), *map(max, box.xyxy[2:], outer.xyxy[2:]))
            both = replace(outer, xyxy=corners, confidence=max(outer.confidence or 0, box.confidence or 0))
            fits = math.prod(both.size) < min(MOST_GROWTH * math.prod(outer.size), MOST_AROUND * math.prod(box.size))
            if fits and box.label == outer.label:
                merged[place] = both
                break
        else:
            merged.append(box)
    return merged


def _rounded(xyxy: tuple[float, ...]) -> list[float]:
    return [round(float(value), 2) for value in xyxy]


def _finding(finding: Finding, name: str | None) -> dict[str, Any]:
    traces = [_trace(trace, window) for trace, window in zip(finding.traces, finding.windows, strict=True)]
    return {"name": name or finding.name, "traces": traces, "crops": finding.crops}


def _trace(trace: Trace, window: tiles.Window) -> dict[str, Any]:
    paths = tiles.from_tile(trace.steps, window).transpose(0, 1).double().round(decimals=3).tolist()
    return {
        "window": window,
        "grid": len(trace.similarity),
        "similarity": _bytes(trace.similarity.sigmoid()),
        "filter": _bytes(trace.positional_filter),
        "anchors": [{"patch": patch, "steps": steps} for patch, steps in zip(trace.patch.tolist(), paths, strict=True)],
    }


def _bytes(shares: Tensor) -> str:
    """Values in 0..1 as one byte each, in base64. Only zero becomes zero."""
    return base64.b64encode((255 * shares).ceil().to(torch.uint8).numpy().tobytes()).decode()
