import numpy as np
import pytest
import torch
from known import overlap, photo

from bind.data.pictures import load_picture
from bind.towers.hardware import Hardware
from bind.training.data.labels import Labels
from bind.training.pseudo_labels import detr

DOG, CAT = 18, 17


def test_its_boxes_replace_only_those_of_words_that_both_teachers_found():
    loose, elsewhere, tight = [0.1, 0.1, 0.5, 0.5], [0.6, 0.6, 0.9, 0.9], [0.15, 0.15, 0.45, 0.45]
    missed, doubted = [0.6, 0.1, 0.7, 0.2], [0.1, 0.8, 0.2, 0.9]
    dog, wolf, cat = range(3)
    labels = Labels(
        torch.tensor([loose, elsewhere, loose, elsewhere]),
        torch.tensor([dog, dog, wolf, cat]),
        torch.tensor([0.5, 0.5, 0.6, 0.7]),
        np.zeros(1, np.uint8),
        [],
    )
    found = detr.Boxes(
        torch.tensor([tight, missed, doubted, tight, tight]),
        torch.tensor([0.99, 0.95, 0.6, 0.6, 0.99]),
        torch.tensor([DOG, DOG, DOG, CAT, 1]),
    )
    after = detr.redrawn(labels, found, {DOG: dog, CAT: cat})
    assert after.word.tolist() == [dog, wolf, cat, dog, dog, dog]
    assert torch.equal(after.xyxy, torch.tensor([elsewhere, loose, elsewhere, tight, missed, doubted]))
    assert after.weight.tolist() == pytest.approx([0, 0.6, 0.7, 0.9, 0.9, 0])


def test_it_finds_the_cup_under_cocos_name():
    picture, names = load_picture(photo("coffee")), detr.classes()
    found = detr.Detr(Hardware.choose(), 400).look(picture)
    cups = torch.tensor([names.get(category) == "cup" for category in found.category.tolist()])
    assert len(names) == 80
    assert (
        overlap(found.xyxy[cups & (found.score > 0.9)] * torch.tensor(picture.size * 2), (170, 15, 412, 305)).max()
        > 0.7
    )
