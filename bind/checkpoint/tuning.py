"""A tuning: the prompts of taught words, and the file that holds them."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pydantic
import safetensors
import safetensors.torch

from bind.errors import InputError
from bind.files import write_atomically
from bind.model.prompts import Prompts
from bind.text import bare, normal_form

FORMAT_VERSION = 1
KEY = "bind_tuning"  # of the file's metadata
MAX_BYTES = 10 * 2**20  # a word takes 8 KB


class _Header(pydantic.BaseModel):
    format_version: int
    checkpoint: str
    words: tuple[str, ...]
    spellings: dict[str, int]
    sha256: str


@dataclass(frozen=True, eq=False)
class Tuning:
    checkpoint: str  # the fingerprint of the weights that it was taught on
    words: tuple[str, ...]
    spellings: Mapping[str, int]  # each word's row, and its plural's
    prompts: Prompts

    @property
    def widths(self) -> tuple[int, int]:
        """Of a query, and of an aligned patch."""
        return self.prompts.query.shape[1], self.prompts.weight.shape[1]

    def prompt(self, phrase: str) -> Prompts | None:
        row = self.spellings.get(normal_form(phrase), self.spellings.get(bare(phrase)))
        return None if row is None else self.prompts.rows([row])

    def as_bytes(self) -> bytes:
        header = _Header(
            format_version=FORMAT_VERSION,
            checkpoint=self.checkpoint,
            words=self.words,
            spellings=dict(self.spellings),
            sha256=self._digest(),
        )
        tensors = {name: part.contiguous() for name, part in self.prompts._asdict().items()}
        return safetensors.torch.save(tensors, {KEY: header.model_dump_json()})

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), self.as_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str], name: str) -> "Tuning":
        """`name` is what an error calls the file."""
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
                header = _Header.model_validate(fields)
                prompts = Prompts(*(file.get_tensor(part).float().clone() for part in Prompts._fields))
        except InputError:
            raise
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError):
            raise damaged from None
        tuning, rows = cls(header.checkpoint, header.words, header.spellings, prompts), len(header.words)
        if (
            [(part.ndim, part.shape[:1]) for part in prompts] != [(2, (rows,)), (2, (rows,)), (1, (rows,))]
            or not all(part.isfinite().all() for part in prompts)
            or not all(0 <= row < rows for row in header.spellings.values())
            or header.sha256 != tuning._digest()
        ):
            raise damaged
        return tuning

    def _digest(self) -> str:
        names = json.dumps([self.checkpoint, self.words, dict(self.spellings)], sort_keys=True).encode()
        return hashlib.sha256(names + b"".join(part.numpy().tobytes() for part in self.prompts)).hexdigest()
