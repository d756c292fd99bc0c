"""A checkpoint: a config, the trained weights and a vocabulary, in a folder or on the Hub."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from bind.checkpoint.config import FORMAT_VERSION, Config, Part
from bind.checkpoint.hub import CONFIG, WEIGHTS, file_of, folder_of
from bind.errors import InputError
from bind.files import SHIPPED, write_atomically
from bind.model.network import Network
from bind.towers.encoders import Loader, loader
from bind.towers.hardware import Hardware


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words whose embeddings ship with the weights."""

    words: tuple[str, ...]
    embeddings: Tensor  # (V, meaning), as the text tower gives them


@dataclass(frozen=True, eq=False)
class Checkpoint:
    config: Config
    network: Network
    vocabulary: Vocabulary
    # int8's statistics, the bank of ordinary regions, the edge network, and DINOv2's layers if they were tuned.
    parts: dict[Part, dict[str, Tensor]] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        tensors = {f"network.{name}": value for name, value in self.network.state_dict().items()}
        tensors["vocabulary"] = self.vocabulary.embeddings
        stored = {name: (t.half() if t.ndim > 1 else t).cpu().contiguous() for name, t in tensors.items()}
        metadata = {"vocabulary": json.dumps(self.vocabulary.words)}
        write_atomically(folder / WEIGHTS, safetensors.torch.save(stored, metadata))
        for part, part_tensors in self.parts.items():
            write_atomically(folder / file_of(part), safetensors.torch.save(part_tensors))
        config = self.config.model_copy(update={"parts": tuple(self.parts)})
        write_atomically(folder / CONFIG, config.model_dump_json(indent=2).encode() + b"\n")

    @classmethod
    def load(cls, source: str | os.PathLike[str] | None = None, revision: str | None = None) -> "Checkpoint":
        """From a folder or a Hub id; without either, the shipped one."""
        folder = folder_of(source, revision)
        try:
            fields = json.loads((folder / CONFIG).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"The checkpoint in {folder} was made by a newer BIND. Upgrade bind-detector.")
            config = Config.migrated(fields)
            with safetensors.safe_open(folder / WEIGHTS, "pt") as file:
                words = tuple(json.loads(file.metadata()["vocabulary"]))
                tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
            vocabulary = Vocabulary(words, tensors.pop("vocabulary"))
            network = Network(config.width, config.layers, config.towers.widths)
            network.load_state_dict({name.removeprefix("network."): value for name, value in tensors.items()})
            parts = _parts(folder, config, fields["format_version"])
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError(f"{folder} is not a BIND checkpoint: it needs {CONFIG} and {WEIGHTS}.") from None
        except (ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
            raise InputError(f"The checkpoint in {folder} is damaged, or is not BIND's.") from error
        return cls(config, network.eval().requires_grad_(False), vocabulary, parts)

    def loader(self, hardware: Hardware) -> Loader:
        """Of its towers."""
        return loader(hardware, self.parts.get("int8", {}), self.parts.get("look", {}))

    def fingerprint(self) -> str:
        """Names these weights, so that what was learned on top of them is never used with others."""
        digest = hashlib.sha256()
        for _, value in sorted(self.network.state_dict().items()):
            digest.update(value.cpu().half().numpy().tobytes())
        return digest.hexdigest()[:16]


def _parts(folder: Path, config: Config, stored_format: int) -> dict[Part, dict[str, Tensor]]:
    """Formats 1 and 2 carried none, and ran with the statistics and the bank that ship with BIND."""
    names = config.parts
    if stored_format < 3:
        folder, names = SHIPPED, ("int8", "bank")
    if missing := [file_of(part) for part in names if not (folder / file_of(part)).is_file()]:
        raise InputError(f"The checkpoint in {folder} lacks {', '.join(missing)}. Copy or download all of it again.")
    return {part: safetensors.torch.load((folder / file_of(part)).read_bytes()) for part in names}
