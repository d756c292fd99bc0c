"""What `detect` writes. Every name is checked before the search, and nothing of the user's is replaced."""

import argparse
import filecmp
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bind.data import exports, finishing, ledger
from bind.data.names import kept_stems, unique_stems
from bind.data.sample import Sample
from bind.data.sources import File, files_in
from bind.errors import InputError
from bind.files import check_folder, check_output, write_atomically

_CUTOUT = re.compile(r"(.+)\.([^.]+-\d+|cutout)\.png")


@dataclass(frozen=True)
class Folder:
    """Where one kind of picture goes."""

    path: Path
    kind: str  # as in "a hidden photo"
    stems: dict[Path, str]  # by the photo's path

    def write(self, photo: Sample, files: Iterable[tuple[str, bytes]]) -> None:
        for ending, content in files:
            write_atomically(target := self.path / (self.stems[photo.path] + ending), content)
            ledger.record(target, self.kind)


class Outputs:
    def __init__(self, args: argparse.Namespace, photos: Sequence[File]) -> None:
        """Raises `InputError` if one cannot be written, or would replace an input or a file of another kind."""
        self._photos, self._planned = photos, dict[str, str]()
        given = [*(photo.path for photo in photos), *(Path(path) for _, path in args.like), args.tuning]
        self._inputs = {_identity(path): path for path in given if path and path.exists()}
        self._zip, self._labels = args.zip, args.labels
        if args.zip:
            self._check(args.zip, "a zip that detect wrote", exports.is_data_set)
        names = [photo.name for photo in photos]
        plain, kept = unique_stems(names), kept_stems(names)
        self.annotated = self._folder(args.save, "an annotated picture", plain, lambda name: ledger.ANNOTATED)
        self.hidden = self._folder(args.blur, "a hidden photo", kept, finishing.hidden_suffix)
        self.matches = self._folder(args.copy_matches, "a copy of a match", kept, finishing.original_suffix)
        self.others = self._folder(
            args.copy_others, "a copy of a photo without a match", kept, finishing.original_suffix
        )
        self.cutouts = self._folder(args.cutouts, "a cut-out", kept, None)

    def _folder(
        self, path: Path | None, kind: str, stems: list[str], ending: Callable[[str], str] | None
    ) -> Folder | None:
        """Without `ending`, the names depend on what is found, so every file that could get one is checked."""
        if path is None:
            return None
        for folder in {path / posixpath.dirname(stem) for stem in stems}:
            check_folder(folder)
        for target, source in self._targets(path, stems, ending):

            def is_kind(existing: Path, source: Path | None = source) -> bool:
                copied = ending is finishing.original_suffix and source and filecmp.cmp(existing, source, False)
                return ledger.kind_of(existing) in (kind, ledger.ANNOTATED) or bool(copied)

            self._check(target, kind, is_kind)
        return Folder(path, kind, {photo.path: stem for photo, stem in zip(self._photos, stems, strict=True)})

    def _targets(
        self, folder: Path, stems: list[str], ending: Callable[[str], str] | None
    ) -> Iterator[tuple[Path, Path | None]]:
        if ending:
            yield from ((folder / (s + ending(p.name)), p.path) for p, s in zip(self._photos, stems, strict=True))
            return
        taken = {stem.casefold() for stem in stems}
        for file in files_in(folder, max(stem.count("/") for stem in stems)):
            if (match := _CUTOUT.fullmatch(file.name.casefold())) and match[1] in taken:
                yield file.path, None

    def _check(self, target: Path, kind: str, is_kind: Callable[[Path], bool]) -> None:
        if (other := self._planned.setdefault(str(target.resolve()).casefold(), kind)) != kind:
            raise InputError(f"{target} would be both {other} and {kind}. Give each option its own folder.")
        check_output(target, kind, is_kind, [self._inputs.get(_identity(target))] if target.exists() else [])

    def write_zip(
        self, photos: Sequence[Sample], classes: Sequence[str], skipped: Sequence[str], whole: bool
    ) -> Path | None:
        """The labels of a run that was stopped never replace an earlier zip."""
        target, number = self._zip, 1
        if not (target and photos):
            return None
        while not whole and target.exists():
            target, number = self._zip.with_stem(f"{self._zip.stem}.partial-{number}"), number + 1
        exports.write_data_set(photos, classes, self._labels, target, skipped)
        return Path(target)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
