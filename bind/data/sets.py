"""Reads labelled and captioned sets as samples, and reports what is wrong with them by name."""

import atexit
import posixpath
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from bind.data.captions.tables import read_rows
from bind.data.labels import coco, voc, yolo
from bind.data.labels.reading import Reading, key
from bind.data.sample import LabelledSet, Sample
from bind.data.sources import TEXTS, File, files_in, unpacked
from bind.data.tables import COUNTS_FILE, never_asked
from bind.errors import InputError
from bind.files import named_file
from bind.text import listed

FORMATS: dict[str, ModuleType] = {"coco": coco, "voc": voc, "yolo": yolo}  # a set in two forms is read in the first
SHOWN_FAULTS = 20
CAPTIONS_FILE = "metadata.csv"
NEARBY = 4  # folders down from a file of labels


def report(place: Path | str, faults: list[str]) -> None:
    if faults:
        more = [f"... and {len(faults) - SHOWN_FAULTS} more"] * (len(faults) > SHOWN_FAULTS)
        raise InputError("\n  ".join([f"{place} cannot be used:", *faults[:SHOWN_FAULTS], *more]))


def is_labelled(path: Path) -> bool:
    """Whether `read_labelled` is the reader for a folder, a zip or a file. It opens no photo, and checks no box."""
    if not path.exists():
        return False
    with tempfile.TemporaryDirectory(prefix="bind-") as scratch:
        return holds_labels(_gather(path, Path(scratch), TEXTS)[0])


def holds_labels(files: Sequence[File]) -> bool:
    return any(form.find(files) for form in FORMATS.values()) or any(map(yolo.holds_rows, files))


def read_labelled(path: Path, *, strict_boxes: bool = True, scratch: Path | None = None) -> LabelledSet:
    """A COCO, YOLO or VOC set: its folder, its zip, or its JSON or YAML file.

    Without `strict_boxes`, empty or outlying boxes are let through. A zip is unpacked into `scratch`, or else into a
    folder that lasts as long as the program.
    """
    if not path.exists():
        raise InputError(f"There is no {path}.")
    if scratch is None and path.suffix.lower() == ".zip":
        scratch = Path(tempfile.mkdtemp(prefix="bind-"))
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    files, root = _gather(path, scratch or Path())
    return _read(Reading(files, strict_boxes, root), str(path))


def labelled_from(files: Sequence[File], name: str, *, strict_boxes: bool = True) -> LabelledSet:
    """A set among files that `unpacked` gave. No other file is opened, whatever path the labels name."""
    return _read(Reading(files, strict_boxes), name)


def _gather(path: Path, scratch: Path, suffixes: frozenset[str] | None = None) -> tuple[list[File], Path | None]:
    """-> the set's files, and their folder unless they came from a zip."""
    if path.is_dir():
        files = list(files_in(path))
        if any(map(yolo.holds_rows, files)) and not yolo.find(files):  # one of train, valid and test
            files += [file for file in files_in(path.resolve().parent, depth=0) if file.suffix in yolo.CONFIGS]
        return files, path
    if path.suffix.lower() == ".zip":
        inside = unpacked([File(path.name, path)], scratch, suffixes)
        return [File(file.name.removeprefix(f"{path.name}/"), file.path) for file in inside], None
    home = path.absolute().parent
    root = home.parent if home.name.lower() == "annotations" else home
    labels = File(path.absolute().relative_to(root).as_posix(), path)
    rivals = {".json", ".xml", *yolo.CONFIGS, *[".txt"] * (labels.suffix not in yolo.CONFIGS)}
    return [labels, *(file for file in files_in(root, NEARBY) if file.suffix not in rivals)], root


def _read(reading: Reading, name: str) -> LabelledSet:
    form, labels = _format(reading.files, name)
    try:
        categories = form.read(labels, reading)
    except InputError as error:
        reading.faults.append(str(error))
    if not reading.faults and not (reading.samples and categories):
        reading.faults.append("it lists no photos or no classes")
    report(name, reading.faults)
    names = frozenset(category.name for category in categories)
    skipped = {} if form is coco else _never_asked(reading.files)
    samples = [
        replace(sample, checked=(sample.checked & names) - skipped.get(key(sample.name), set()))
        if skipped or not sample.checked <= names
        else sample
        for sample in reading.samples
    ]
    used = {sample.path for sample in samples}
    unlabelled = [photo.name for photo in reading.photos if photo.path not in used]
    return LabelledSet(samples, categories, (f"The labels do not name {listed(unlabelled)}.",) if unlabelled else ())


def _format(files: Sequence[File], name: str) -> tuple[ModuleType, list[File]]:
    for form in FORMATS.values():
        if labels := form.find(files):
            return form, labels
    if any(map(yolo.holds_rows, files)):
        raise InputError(f"{name} has YOLO labels, but no data.yaml or classes.txt that names their classes.")
    if broken := [file for file in files if file.suffix == ".json"][:1]:  # its reader says what is amiss
        return coco, broken
    raise InputError(f"{name} holds no labels: no COCO JSON file, no YOLO text files and no Pascal VOC XML files.")


def _never_asked(files: Sequence[File]) -> dict[str, set[str]]:
    """YOLO and VOC cannot say that a class was not looked for in a photo, but the table in our zip does."""
    return {
        key(posixpath.join(posixpath.dirname(file.name), "images", photo)): classes
        for file in files
        if posixpath.basename(file.name) == COUNTS_FILE
        for photo, classes in never_asked(file).items()
    }


def read_captions(folder: Path) -> dict[Path, list[str]]:
    """A Hub-style image folder: photos, and a table of their captions."""
    table, captions = folder / CAPTIONS_FILE, dict[Path, list[str]]()
    for name, caption in read_rows(table, str(table)):
        captions.setdefault(named_file([folder], name), []).append(caption)
    report(table, [f"the photo {path.name} is missing" for path in captions if not path.is_file()])
    return captions


def read_captioned(folder: Path) -> list[Sample]:
    """The same, with each caption as its words."""
    from bind.data.captions.words import words_in

    return [
        Sample(path.name, path, captions=tuple(filter(None, (tuple(words_in(caption)) for caption in captions))))
        for path, captions in read_captions(folder).items()
    ]
