import pytest
from PIL import Image

from bind.training.pseudo_labels.colours import COLOURS, verdicts


@pytest.mark.parametrize(
    ("paint", "right", "unsure"),
    [
        ((210, 25, 30), ["red"], ["pink"]),
        ((210, 30, 25), ["red"], ["orange"]),
        ((30, 80, 200), ["blue"], []),
        ((110, 70, 35), ["brown"], []),
        ((245, 245, 240), ["white"], []),
        ((15, 15, 18), ["black"], []),
    ],
)
def test_a_flat_colour_has_its_name_and_is_wrong_for_unlike_ones(paint, right, unsure):
    said = dict(zip(COLOURS, verdicts(Image.new("RGB", (20, 20), paint)), strict=True))
    assert [name for name in said if said[name] > 0] == right
    assert all(said[name] < 0 for name in ("green", "purple", "yellow"))
    assert {name for name in said if said[name] == 0} <= {*unsure, "brown"}


def test_grey_has_no_verdict_and_a_second_colour_is_not_wrong():
    assert not verdicts(Image.new("RGB", (20, 20), "grey")).any()
    striped = Image.new("RGB", (20, 20), (210, 25, 30))
    striped.paste((30, 80, 200), (0, 0, 5, 20))
    said = dict(zip(COLOURS, verdicts(striped), strict=True))
    assert (said["red"], said["blue"], said["green"]) == (1, 0, -1)
