"""Where things are in the example photos. Model-labelled, by looking at the photos and not at BIND's output."""

from pathlib import Path

import numpy as np
import supervision as sv
from PIL import Image

from bind.files import ASSETS

STORED = Path(__file__).with_name("stored")  # files as each release wrote them
BOXES = {
    "astronaut": {"face": [(175, 70, 275, 180)], "helmet": [(277, 342, 505, 512)], "flag": [(0, 0, 100, 510)]},
    "cat": {"eye": [(135, 85, 207, 147), (295, 110, 347, 162)], "nose": [(228, 220, 298, 272)]},
    "coffee": {"cup": [(170, 17, 412, 305)], "spoon": [(322, 65, 425, 328)]},
}
TOYS = {"pip": (324, 208, 453, 380), "klank": (106, 145, 264, 318)}  # in toys.jpg, where they were pasted
TOY_BOXES = {  # and in the photos of toys.zip
    1: {"pip": (338, 229, 473, 401)},
    2: {"klank": (8, 155, 208, 368)},
    3: {"pip": (64, 60, 238, 280), "klank": (341, 147, 513, 338)},
    4: {"klank": (318, 73, 523, 300)},
    5: {"pip": (56, 188, 188, 357)},
    6: {"klank": (304, 108, 513, 342)},
    7: {"pip": (410, 212, 528, 366)},
    8: {"klank": (363, 101, 506, 267)},
    9: {"pip": (327, 140, 461, 313)},
    12: {"pip": (333, 116, 492, 329)},
}


def photo(name):
    return ASSETS / f"{name}.jpg"


def overlap(a, b):
    """The IoU of every box in a with every box in b."""
    return sv.box_iou_batch(np.asarray(a, dtype=float).reshape(-1, 4), np.asarray(b, dtype=float).reshape(-1, 4))


def cups(size, corners, side):
    """A grey picture with the coffee cup pasted at each corner -> the picture and the cups' boxes."""
    sheet = Image.new("RGB", size, (150, 150, 150))
    with Image.open(photo("coffee")) as coffee:
        tile = coffee.crop((90, 0, 490, 400)).resize((side, side))
    for corner in corners:
        sheet.paste(tile, corner)
    cup = (np.array(BOXES["coffee"]["cup"][0]) - (90, 0, 90, 0)) * side / 400
    return sheet, np.array([cup + corner * 2 for corner in corners])
