"""One run of `detect`: searches each photo, prints what it holds, and writes what was asked for."""

import argparse
import json
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from bind.cli import options
from bind.cli.outputs import Outputs
from bind.data import exports, finishing, ledger
from bind.data.folders import photos_in
from bind.data.pictures import TILED_SIDE, Picture, load_picture
from bind.data.sample import Sample, boxes_of
from bind.data.sources import File
from bind.errors import InputError
from bind.inference.hiding import to_hide
from bind.inference.language.resolution import reading_for, resolve
from bind.inference.outlines.outliner import Outliner, Target
from bind.inference.queries import Example
from bind.inference.scene import Scene

STOPPED = 130  # the exit status that shells give to Ctrl-C


def say(sentence: str) -> None:
    tqdm.write(sentence, sys.stderr)


class Batch:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.failed = args, False
        self.files, self.left_out = photos_in(args.photos)
        self.outputs = Outputs(args, self.files)
        for sentence in self.left_out:
            say(sentence)
        self.detector = options.load_detector(args)
        self.examples = [Example(name, self.detector.encode(path)) for name, path in args.like]
        self.reading = reading_for(self.detector, ", ".join(args.find), self.examples)
        if self.reading.refusal:
            raise InputError(self.reading.refusal)
        self.classes: tuple[str, ...] = ()  # as the first result names them
        self.outliner = self._outliner() if args.masks or args.cutouts else None

    def run(self) -> int:
        photos, whole = dict[Sample, str](), True  # each with its answer in words
        if self.reading.targets and not self.args.json:
            print(f"Looking for: {self.reading.text()}")
        try:
            for file, scene in self._scenes():
                photo, sentence = self._search(file, scene)
                photos[photo] = sentence
                if not self.args.json:
                    tqdm.write(_table(photo, sentence))
                try:
                    self._write(photo, scene)
                except InputError as error:
                    self._fail(error)
        except KeyboardInterrupt:
            whole = False
        except OSError as error:  # such as a full disk: the labels so far are still given
            whole = False
            self._fail(error)
        if self.args.json:
            print(json.dumps([self._as_json(*answered) for answered in photos.items()], indent=2))
        if not whole:
            self.left_out.append(f"Stopped after {len(photos)} of {len(self.files)} photos.")
            say(f"{self.left_out[-1]} Their results are kept.")
        if (written := self.outputs.write_zip(list(photos), self.classes, self.left_out, whole)) and not whole:
            say(f"The labels so far are in {written}.")
        return 1 if self.failed else 0 if whole else STOPPED

    def _fail(self, error: Exception) -> None:
        self.failed = True
        self.left_out.append(str(error))
        say(str(error))

    def _outliner(self) -> Outliner | None:
        """None if the model is out of reach, since the boxes are still worth having."""
        outliner = self.detector.outliner
        with tqdm(total=1, bar_format="{desc} {percentage:.0f}%", leave=False) as bar:

            def progress(doing: str, share: float | None) -> None:
                bar.n = share or 0
                bar.set_description_str(doing)

            try:
                outliner.load(progress)
            except InputError as error:
                self._fail(error)
                return None
        return outliner

    def _scenes(self) -> Iterator[tuple[File, Scene]]:
        read = deque[File]()

        def readable() -> Iterator[Picture]:
            for file in tqdm(self.files, unit="photo", disable=len(self.files) < 2):
                try:
                    picture = load_picture(file.path, name=file.name, keep=TILED_SIDE)
                except InputError as error:
                    self._fail(error)
                    continue
                if picture.left_out:
                    self.left_out.append(picture.left_out)
                    say(picture.left_out)
                read.append(file)
                yield picture

        for scene in self.detector.encode_many(readable(), closer=bool(self.args.closer)):
            yield read.popleft(), scene

    def _as_json(self, photo: Sample, sentence: str) -> dict[str, Any]:
        answer = {"sentence": sentence, "reading": self.reading.model_dump(mode="json")}
        return exports.as_json(replace(photo, name=str(photo.path))) | answer

    def _search(self, file: File, scene: Scene) -> tuple[Sample, str]:
        args = self.args
        results = resolve(self.detector, scene, self.reading, self.examples, closer=args.closer, shared=args.shared)
        [result] = deque(results, 1)
        threshold = self.detector.threshold if args.confidence is None else args.confidence
        boxes, self.classes = boxes_of(result.detections(threshold)), result.names
        if self.outliner:
            outlines = self.outliner.outlines(scene, [Target(box.xyxy) for box in boxes])
            boxes = tuple(replace(box, outline=outline) for box, outline in zip(boxes, outlines, strict=True))
        return Sample(file.name, file.path, scene.size, boxes, checked=frozenset(self.classes)), result.sentence(
            threshold
        )

    def _write(self, photo: Sample, scene: Scene) -> None:
        outputs = self.outputs
        if outputs.annotated:
            outputs.annotated.write(photo, [(ledger.ANNOTATED, exports.annotated(photo, self.classes))])
        if outputs.hidden:
            boxes = deque(to_hide(self.detector, scene, self.reading, self.examples), 1)[0]
            assert boxes is not None
            outputs.hidden.write(photo, finishing.hidden(replace(photo, boxes=(*photo.boxes, *boxes)), self.args.style))
            if not (photo.boxes or boxes):
                say(f"Nothing is hidden in {photo.name}.")
        if outputs.cutouts:
            outputs.cutouts.write(photo, (finishing.foreground if self.args.whole else finishing.cutouts)(photo))
        if folder := outputs.matches if photo.boxes else outputs.others:
            folder.write(photo, finishing.original(photo))


def _table(photo: Sample, sentence: str) -> str:
    name = photo.path
    lines = [f"{name}\n  sure   left    top  right bottom  what" if photo.boxes else f"{name}: nothing found"]
    for box in photo.boxes:
        also = f" (also {', '.join(box.also)})" if box.also else ""
        lines.append(f"  {box.confidence:4.0%} {' '.join(f'{value:6.0f}' for value in box.xyxy)}  {box.label}{also}")
    return "\n".join([*lines, f"  {sentence}"])
