"""One small set, laid out as each tool exports it."""

import io
import json
import shutil

import pytest
from PIL import Image

from bind import InputError
from bind.data.sets import is_labelled, labelled_from, read_labelled
from bind.data.sources import File


def jpeg(size):
    Image.new("RGB", size).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


WIDE, TALL = jpeg((200, 100)), jpeg((100, 200))
EXPECTED = {(200, 100): [("red cup", (20, 10, 120, 60))], (100, 200): [("spoon", (20, 10, 70, 110))]}
CUP, SPOON = "0 0.35 0.35 0.5 0.5\n", "1 0.45 0.3 0.5 0.5\n"
NAMES = "names: ['Red_Cup', spoon]\n"


def coco(wide=None, tall=None, parent=None, id=int):
    classes = [
        {"id": 1, "name": "Red_Cup", "supercategory": parent},
        {"id": 2, "name": "spoon", "supercategory": parent},
    ]
    data = {"images": [], "annotations": [], "categories": [{"id": 0, "name": parent}] * bool(parent) + classes}
    for number, name, size, bbox in (
        (1, wide, (200, 100), [20, 10, 100, 50]),
        (2, tall, (100, 200), [20, 10, 50, 100]),
    ):
        if name:
            data["images"].append({"id": len(data["images"]), "file_name": name, "width": size[0], "height": size[1]})
            data["annotations"].append(
                {"image_id": id(len(data["images"]) - 1), "category_id": id(number), "bbox": bbox}
            )
    return json.dumps(data)


def voc(name, right, bottom, size=""):
    corners = f"<xmin>21</xmin><ymin>11.0</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>"
    part = "<part><name>handle</name><bndbox><xmin>1</xmin></bndbox></part>"
    entry = f"<object>{part}<name>{name}</name><bndbox>{corners}</bndbox></object>"
    return f'<?xml version="1.0" encoding="utf-8"?><annotation><filename>old.jpg</filename>{size}{entry}</annotation>'


CUP_XML, SPOON_XML = voc("Red_Cup", 120, 60, "<size><width>0</width><height>0</height></size>"), voc("spoon", 70, 110)
LAYOUTS = {
    "COCO, Roboflow": {
        "train/_annotations.coco.json": coco("1.jpg", parent="cups"),
        "valid/_annotations.coco.json": coco(None, "1.jpg", parent="cups"),
        "test/_annotations.coco.json": coco(parent="cups"),
        "train/1.jpg": WIDE,
        "valid/1.jpg": TALL,
        "README.roboflow.txt": "Exported",
    },
    "COCO, Roboflow, a project named after its class": {
        "_annotations.coco.json": coco("a.jpg", "b.jpg", parent="spoon"),
        "a.jpg": WIDE,
        "b.jpg": TALL,
    },
    "COCO, CVAT": {
        "annotations/instances_Train.json": coco("1.jpg"),
        "annotations/instances_my_val.json": coco(None, "1.jpg"),
        "images/Train/1.jpg": WIDE,
        "images/my_val/1.jpg": TALL,
    },
    "COCO, Label Studio": {
        "result.json": coco("..\\..\\media\\upload\\4\\a.jpg", "/data/local-files/?d=set/b%20c.jpg"),
        "images/a.jpg": WIDE,
        "images/b c.jpg": TALL,
    },
    "COCO, other case and ids as text": {
        "Annotations.JSON": coco("a.JPG", "b.jpg", id=str).encode("utf-16"),
        "Images/A.jpg": WIDE,
        "Images/b.JPG": TALL,
    },
    "YOLO, Roboflow": {
        "data.yaml": "train: ../train/images\nnc: 2\n" + NAMES,
        "train/images/1.jpg": WIDE,
        "train/labels/1.txt": CUP,
        "valid/images/1.jpg": TALL,
        "valid/labels/1.txt": "1 0.2 0.05 0.7 0.05 0.5 0.55",  # a polygon
    },
    "YOLO, CVAT": {
        "data.yaml": "names:\n  0: Red_Cup\n  1: spoon\npath: .\ntrain: train.txt\n",
        "train.txt": "data/images/train/1.jpg",
        "images/train/1.jpg": WIDE,
        "labels/train/1.txt": CUP,
        "images/val/1.jpg": TALL,
        "labels/val/1.txt": SPOON,
    },
    "YOLO, Darknet": {
        "obj.names": "Red_Cup\nspoon\n",
        "obj_train_data/a.jpg": WIDE,
        "obj_train_data/a.txt": CUP,
        "obj_train_data/b.x.jpg": TALL,
        "obj_train_data/b.x.txt": SPOON,
    },
    "YOLO, Label Studio": {
        "classes.txt": "\ufeffRed_Cup\r\nspoon\r\n",
        "notes.json": '{"categories": [{"id": 0, "name": "Red_Cup"}]}',
        "images/a.JPG": WIDE,
        "Labels/A.TXT": f"\ufeff{CUP}\r\n",
        "images/b.jpg": TALL,
        "Labels/b.txt": SPOON,
    },
    "VOC, Roboflow": {"train/1.jpg": WIDE, "train/1.xml": CUP_XML, "test/1.jpg": TALL, "test/1.XML": SPOON_XML},
    "VOC, CVAT": {
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nRed_Cup:1,2,3::\nspoon:4,5,6::",
        "Annotations/x/1.xml": CUP_XML,
        "Annotations/y/1.xml": SPOON_XML,
        "JPEGImages/x/1.jpg": WIDE,
        "JPEGImages/y/1.jpg": TALL,
    },
}


def laid_out(folder, files):
    for name, content in files.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_tools_export_is_the_same_set_as_a_folder_and_as_a_zip(tmp_path, layout):
    folder = laid_out(tmp_path / "set", LAYOUTS[layout] | {"__MACOSX/._a.json": "{"})
    shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")
    for path in (folder, tmp_path / "set.zip"):
        assert is_labelled(path)
        data = read_labelled(path, scratch=tmp_path)
        assert (data.names, data.left_out) == (["red cup", "spoon"], ())
        assert {s.picture().size: [(box.label, box.xyxy) for box in s.boxes] for s in data.samples} == EXPECTED
        assert all(sample.checked == set(data.names) for sample in data.samples)
        assert len({sample.id for sample in data.samples}) == len({category.id for category in data.categories}) == 2


@pytest.mark.parametrize(
    ("layout", "part"),
    [("COCO, Roboflow", "valid"), ("COCO, CVAT", "annotations/instances_my_val.json"), ("YOLO, Roboflow", "valid")],
)
def test_one_part_can_be_named(tmp_path, layout, part):
    [sample] = read_labelled(laid_out(tmp_path, LAYOUTS[layout]) / part).samples
    assert (sample.picture().size, sample.present) == ((100, 200), {"spoon"})


def test_a_yolo_photo_without_labels_is_background_and_a_stray_one_is_named(tmp_path):
    data = read_labelled(laid_out(tmp_path, LAYOUTS["YOLO, CVAT"] | {"images/val/2.jpg": TALL, "runs/plot.jpg": TALL}))
    assert [len(sample.boxes) for sample in data.samples] == [1, 1, 0]
    assert data.left_out == ("The labels do not name runs/plot.jpg.",)


@pytest.mark.parametrize(
    ("layout", "change", "message"),
    [
        ("COCO, Roboflow", {"valid/1.jpg": None}, "the photo 1.jpg is missing"),
        ("COCO, Label Studio", {"copy.json": coco("a.jpg")}, "both copy.json and result.json hold labels"),
        ("COCO, Label Studio", {"result.json": coco("x/a.jpg", "y/a.jpg")}, "x/a.jpg, y/a.jpg are two photos"),
        ("COCO, Label Studio", {"result.json": coco("a.jpg")[:-9]}, "result.json.*Invalid JSON"),
        ("YOLO, CVAT", {"images/val/1.jpg": None}, "the photo of labels/val/1.txt is missing"),
        ("YOLO, CVAT", {"images/train/1.jpg": None, "images/train/2.jpg": WIDE}, "labels/train/1.txt is missing"),
        ("YOLO, CVAT", {"labels/val/1.txt": SPOON + "7 0.5 0.5 0.1 0.1"}, "line 2 of labels/val/1.txt has the class 7"),
        ("YOLO, CVAT", {"labels/val/1.txt": "0 50 50 10 10"}, "and not pixels"),
        ("YOLO, CVAT", {"labels/val/1.txt": "0 0,5 0,5 0,1 0,1"}, "decimal point"),
        ("YOLO, CVAT", {"data.yaml": None}, "no data.yaml or classes.txt"),
        ("VOC, CVAT", {"Annotations/x/1.xml": CUP_XML[:-5]}, "x/1.xml is not valid XML"),
        ("VOC, CVAT", {"Annotations/x/1.xml": voc("cup", 5, 5)}, "a box in Annotations/x/1.xml .* is empty"),
    ],
)
def test_a_fault_is_named_and_no_photo_gets_its_namesakes_boxes(tmp_path, layout, change, message):
    with pytest.raises(InputError, match=message):
        read_labelled(laid_out(tmp_path, LAYOUTS[layout] | change))


def test_uploaded_labels_reach_no_other_file(tmp_path):
    laid_out(tmp_path, {"other.jpg": WIDE, "set/labels.json": coco(str(tmp_path / "other.jpg"))})
    assert read_labelled(tmp_path / "set").samples[0].path == tmp_path / "other.jpg"
    with pytest.raises(InputError, match="other.jpg is missing"):
        labelled_from([File("labels.json", tmp_path / "set/labels.json")], "The set")


def test_captions_are_no_labelled_set(tmp_path):
    captions = {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [{"caption": "a"}], "categories": []}
    files = {"a.jpg": WIDE, "a.txt": "2 cups on a table", "classes.txt": "cup", "captions.json": json.dumps(captions)}
    laid_out(tmp_path, files)
    assert not any(is_labelled(tmp_path / name) for name in ("", "captions.json", "a.txt", "gone"))
