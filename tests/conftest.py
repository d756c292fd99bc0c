import json
import shutil

import pytest
from hypothesis import settings
from known import BOXES, photo
from PIL import Image

from bind import Detector

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def detector():
    return Detector.from_pretrained()


@pytest.fixture(scope="session")
def scenes(detector):
    return {name: detector.encode(photo(name)) for name in BOXES}


@pytest.fixture
def coco_folder(tmp_path):
    """Three example photos as a COCO-format set."""
    folder = tmp_path / "set"
    (folder / "images").mkdir(parents=True)
    words = sorted({word for boxes in BOXES.values() for word in boxes})
    data = {"images": [], "annotations": [], "categories": [{"id": i, "name": w} for i, w in enumerate(words, 1)]}
    for number, (name, boxes) in enumerate(BOXES.items(), 1):
        shutil.copy(photo(name), folder / "images")
        with Image.open(photo(name)) as image:
            data["images"].append(
                {"id": number, "file_name": f"{name}.jpg", "width": image.width, "height": image.height}
            )
        for word, own in boxes.items():
            for left, top, right, bottom in own:
                bbox = [left, top, right - left, bottom - top]
                data["annotations"].append({"image_id": number, "category_id": words.index(word) + 1, "bbox": bbox})
    (folder / "annotations.json").write_text(json.dumps(data))
    return folder
