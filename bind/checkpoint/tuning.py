"""A tuning: a list of taught words, and the file that holds it."""

import functools
import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pydantic
import safetensors
import safetensors.torch
from torch import Tensor

from bind.errors import InputError
from bind.files import write_atomically
from bind.model.prompts import Prompts
from bind.text import bare, normal_form

FORMAT_VERSION = 2
KEY = "bind_tuning"  # of the file's metadata
MAX_WORDS, MAX_BYTES = 1000, 32 * 2**20  # a word takes 8 to 20 KB
CUES = 22  # of a box; `bind.inference.heads` names them


class Head(NamedTuple):
    """What boxes taught a word beyond its prompt: linear corrections to each of its boxes."""

    size: Tensor  # (2,) the log width and height of a typical box, in the picture's unit square
    region: Tensor  # (patch,) its product with the pooled patches is added to the box's logit
    score: Tensor  # (CUES,) and so is this one's with the box's cues
    reshape: Tensor  # (CUES, 4) cues -> the centre's shift as a share of the size, and the log of the stretch


@dataclass(frozen=True, eq=False)
class Word:
    name: str
    spellings: tuple[str, ...]  # that it also answers to, such as its plural
    checkpoint: str  # the fingerprint of the weights that it was taught on
    prompt: Prompts  # of one row
    head: Head | None = None  # if it was taught from boxes
    photos: frozenset[str] = frozenset()  # a short digest of each photo that it learned from

    @property
    def tensors(self) -> dict[str, Tensor]:
        return self.prompt._asdict() | (self.head._asdict() if self.head else {})

    @property
    def widths(self) -> tuple[int, int]:
        """Of a query, and of an aligned patch."""
        return self.prompt.query.shape[1], self.prompt.weight.shape[1]

    def same_as(self, other: "Word") -> bool:
        return _digest(self.name, self.tensors.values()) == _digest(other.name, other.tensors.values())


@dataclass(frozen=True, eq=False)
class Tuning:
    """Each word stands alone, so words can be added and removed without changing the others."""

    entries: tuple[Word, ...] = ()

    def __post_init__(self) -> None:
        if len(self.entries) > MAX_WORDS:
            raise InputError(f"That makes {len(self.entries):,} taught words, and the limit is {MAX_WORDS:,}.")

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word.name for word in self.entries)

    @functools.cached_property
    def spellings(self) -> dict[str, Word]:
        """All that its words answer to. A word's name wins over another word's plural."""
        plurals = {spelling: word for word in self.entries for spelling in word.spellings}
        return plurals | {word.name: word for word in self.entries}

    def find(self, phrase: str) -> Word | None:
        return self.spellings.get(normal_form(phrase), self.spellings.get(bare(phrase)))

    def only(self, words: Iterable[str]) -> "Tuning":
        chosen = set(map(normal_form, words))
        return Tuning(tuple(word for word in self.entries if word.name in chosen))

    def without(self, words: Iterable[str]) -> "Tuning":
        return self.only(set(self.words) - set(map(normal_form, words)))

    def clashes(self, other: "Tuning") -> list[str]:
        """The names that both have, and were taught differently."""
        theirs = {word.name: word for word in other.entries}
        return [word.name for word in self.entries if not word.same_as(theirs.get(word.name, word))]

    def merged(self, newer: "Tuning") -> "Tuning":
        """The words of both. Where a name clashes, `newer` wins."""
        return Tuning(tuple({word.name: word for word in self.entries + newer.entries}.values()))

    def as_bytes(self) -> bytes:
        records = [
            _Record(name=word.name, spellings=word.spellings, checkpoint=word.checkpoint, photos=sorted(word.photos))
            for word in self.entries
        ]
        tensors = {
            f"{row}.{name}": part.contiguous().clone()
            for row, word in enumerate(self.entries)
            for name, part in word.tensors.items()
        }
        header = _Header(words=records, sha256=_digest([r.model_dump() for r in records], tensors.values()))
        return safetensors.torch.save(tensors, {KEY: header.model_dump_json()})

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), self.as_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str], name: str | None = None) -> "Tuning":
        """`name` is what an error calls the file."""
        name = name or Path(path).name
        if not Path(path).is_file():
            raise InputError(f"Cannot read {name}: there is no such file.")
        damaged = InputError(f"{name} is damaged, or is not a BIND tuning file.")
        if Path(path).stat().st_size > MAX_BYTES:
            raise damaged
        try:
            with safetensors.safe_open(path, "pt") as file:
                fields = json.loads(file.metadata()[KEY])
                if fields["format_version"] > FORMAT_VERSION:
                    raise InputError(f"{name} was made by a newer BIND. Upgrade bind-detector.")
                tensors = {key: file.get_tensor(key).float().clone() for key in file.keys()}  # noqa: SIM118
            words = (_read_format_1 if fields["format_version"] == 1 else _read)(fields, tensors)
            if not all(map(_well_formed, words)) or len({word.name for word in words}) < len(words):
                raise damaged
        except InputError:
            raise
        except (safetensors.SafetensorError, ValueError, LookupError, TypeError, RuntimeError):
            raise damaged from None
        return cls(tuple(words))


def is_tuning(path: Path) -> bool:
    try:
        Tuning.load(path)
    except InputError:
        return False
    return True


class _Record(pydantic.BaseModel):
    name: str
    spellings: tuple[str, ...]
    checkpoint: str
    photos: list[str]


class _Header(pydantic.BaseModel):
    format_version: int = FORMAT_VERSION
    words: list[_Record]
    sha256: str


class _Header1(pydantic.BaseModel):
    checkpoint: str
    words: tuple[str, ...]
    spellings: dict[str, pydantic.NonNegativeInt]  # each spelling's row
    sha256: str


def _read(fields: dict[str, Any], tensors: dict[str, Tensor]) -> Sequence[Word]:
    header, words = _Header.model_validate(fields), []
    for row, record in enumerate(header.words):
        prompt = Prompts(*(tensors[f"{row}.{part}"] for part in Prompts._fields))
        head = Head(*(tensors[f"{row}.{part}"] for part in Head._fields)) if f"{row}.size" in tensors else None
        words.append(Word(record.name, record.spellings, record.checkpoint, prompt, head, frozenset(record.photos)))
    parts = [part for word in words for part in word.tensors.values()]
    if header.sha256 != _digest([record.model_dump() for record in header.words], parts):
        raise ValueError("wrong checksum")
    return words


def _read_format_1(fields: dict[str, Any], tensors: dict[str, Tensor]) -> Sequence[Word]:
    header, prompts = _Header1.model_validate(fields), Prompts(*(tensors[part] for part in Prompts._fields))
    if header.sha256 != _digest([header.checkpoint, header.words, header.spellings], prompts):
        raise ValueError("wrong checksum")
    words = [Word(name, (), header.checkpoint, prompts.rows([row])) for row, name in enumerate(header.words)]
    for spelling, row in header.spellings.items():
        if spelling != words[row].name:
            words[row] = replace(words[row], spellings=(*words[row].spellings, spelling))
    return words


def _well_formed(word: Word) -> bool:
    meaning, patch = word.widths
    shapes = [(1, meaning), (1, patch), (1,), (2,), (patch,), (CUES,), (CUES, 4)]
    pairs = zip(word.tensors.values(), shapes, strict=False)
    return all(part.shape == shape and part.isfinite().all() for part, shape in pairs)


def _digest(names: object, tensors: Iterable[Tensor]) -> str:
    text = json.dumps(names, sort_keys=True).encode()
    return hashlib.sha256(text + b"".join(part.numpy().tobytes() for part in tensors)).hexdigest()
