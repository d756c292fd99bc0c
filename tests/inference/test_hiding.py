import numpy as np
from known import BOXES, photo
from PIL import Image

from bind.data.hiding import padded
from bind.inference.hiding import to_hide

[FACE] = BOXES["astronaut"]["face"]


def test_every_face_is_hidden_unless_the_request_picks_one(detector):
    pair, astronaut = Image.new("RGB", (768, 512), "grey"), Image.open(photo("astronaut"))
    pair.paste(astronaut, (0, 0))
    pair.paste(astronaut.resize((102, 102)), (620, 300))
    faces = [np.array(FACE), np.array(FACE) // 5 + (620, 300) * 2]
    scene = detector.encode(pair)

    def covered(request):
        *steps, boxes = to_hide(detector, scene, request)
        assert set(steps) == {None}
        mask = np.zeros((512, 768), dtype=bool)
        for left, top, right, bottom in (padded(box.xyxy, pair.size) for box in boxes):
            mask[top:bottom, left:right] = True
        assert mask.mean() < 0.25
        return [bool(mask[top:bottom, left:right].mean() > 0.9) for left, top, right, bottom in faces]

    assert covered("faces") == [True, True]
    assert covered("the biggest face") == [True, False]
