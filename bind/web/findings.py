"""A finding as the page's script takes it."""

import base64
from typing import Any

import torch
from torch import Tensor

from bind.inference import tiles
from bind.inference.answer import Finding
from bind.inference.scene import Scene
from bind.model.search import Trace
from bind.text import normal_form


def describe(finding: Finding, scene: Scene, explain: bool) -> dict[str, Any]:
    boxes = [
        {"xyxy": xyxy, "confidence": confidence, "window": window, "patch": int(finding.traces[window].patch[anchor])}
        for xyxy, confidence, (window, anchor) in zip(
            finding.xyxy.tolist(), finding.confidence.tolist(), finding.origin.tolist(), strict=True
        )
    ]
    pairs = zip(finding.traces, finding.windows, strict=True)
    traces = [_trace(trace, window) for trace, window in pairs] if explain else []
    return {"name": finding.name, "key": normal_form(finding.name), "boxes": boxes, "traces": traces}


def _trace(trace: Trace, window: tiles.Window) -> dict[str, Any]:
    steps = tiles.from_tile(trace.steps, window).transpose(0, 1).double().round(decimals=4).tolist()
    return {
        "grid": len(trace.similarity),
        "similarity": _bytes(trace.similarity.sigmoid()),
        "filter": _bytes(trace.positional_filter),
        "anchors": [{"patch": patch, "steps": own} for patch, own in zip(trace.patch.tolist(), steps, strict=True)],
    }


def _bytes(shares: Tensor) -> str:
    """Values in 0..1 as one byte each, in base64."""
    return base64.b64encode((255 * shares).round().to(torch.uint8).numpy().tobytes()).decode()
