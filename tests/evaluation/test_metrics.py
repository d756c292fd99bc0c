import json
from dataclasses import replace

import pytest

from bind.data.sets import read_labelled
from bind.evaluation.metrics import at_threshold, score


def test_scoring_by_hand(coco_folder):
    data = read_labelled(coco_folder)
    results = [
        box | {"score": 0.5} for box in json.loads((coco_folder / "annotations.json").read_text())["annotations"]
    ]
    assert score(data, results).figures["AP"] == 100
    assert score(data, []).figures["AP50"] == 0
    results.append({"image_id": 1, "category_id": 1, "bbox": [0, 0, 50, 50], "score": 0.9})  # a cup on the astronaut
    scores = score(data, results)
    assert scores.figures["AP50"] == pytest.approx(100 * 6.5 / 7, abs=0.05)
    expected = {"precision": 100 * 8 / 9, "recall": 100, "absent words boxed": 100 / 14}
    assert at_threshold(data, results, scores.verdicts, 0.4) == pytest.approx(expected, abs=0.01)
    data.samples[0] = replace(data.samples[0], checked=data.samples[0].present)  # nobody checked that photo for cups
    assert score(data, results).figures["AP50"] == 100
