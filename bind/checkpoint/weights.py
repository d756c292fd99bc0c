"""A checkpoint: a config, the trained weights and a vocabulary, in a folder or on the Hub."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic
import safetensors
import safetensors.torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError, RevisionNotFoundError
from torch import Tensor

from bind.errors import InputError
from bind.files import SHIPPED, write_atomically
from bind.model.network import Network
from bind.model.search import SearchSettings
from bind.towers.encoders import Grids

FORMAT_VERSION = 2
CONFIG, WEIGHTS = "config.json", "model.safetensors"


class Config(pydantic.BaseModel, frozen=True, extra="forbid"):
    format_version: int = FORMAT_VERSION
    width: int = 256
    layers: int = 6
    grids: Grids = Grids(36, 20)
    search: SearchSettings = SearchSettings()
    parent: str | None = None  # the fingerprint of earlier weights whose tunings fit these too
    training: dict[str, Any] = {}  # the config of the run that made the weights


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words whose embeddings ship with the weights."""

    words: tuple[str, ...]
    embeddings: Tensor  # (V, 768), as the text tower gives them


@dataclass(frozen=True, eq=False)
class Checkpoint:
    config: Config
    network: Network
    vocabulary: Vocabulary

    def save(self, folder: Path) -> None:
        tensors = {f"network.{name}": value for name, value in self.network.state_dict().items()}
        tensors["vocabulary"] = self.vocabulary.embeddings
        stored = {name: (t.half() if t.ndim > 1 else t).cpu().contiguous() for name, t in tensors.items()}
        metadata = {"vocabulary": json.dumps(self.vocabulary.words)}
        write_atomically(folder / WEIGHTS, safetensors.torch.save(stored, metadata))
        write_atomically(folder / CONFIG, self.config.model_dump_json(indent=2).encode() + b"\n")

    @classmethod
    def load(cls, source: str | os.PathLike[str] | None = None, revision: str | None = None) -> "Checkpoint":
        """From a folder or a Hub id; without either, the shipped one."""
        folder = folder_of(source, revision)
        try:
            fields = json.loads((folder / CONFIG).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"The checkpoint in {folder} was made by a newer BIND. Upgrade bind-detector.")
            config = Config.model_validate(fields)
            with safetensors.safe_open(folder / WEIGHTS, "pt") as file:
                words = tuple(json.loads(file.metadata()["vocabulary"]))
                tensors = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
            vocabulary = Vocabulary(words, tensors.pop("vocabulary"))
            network = Network(config.width, config.layers)
            network.load_state_dict({name.removeprefix("network."): value for name, value in tensors.items()})
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError(f"{folder} is not a BIND checkpoint: it needs {CONFIG} and {WEIGHTS}.") from None
        except (ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
            raise InputError(f"The checkpoint in {folder} is damaged, or is not BIND's.") from error
        return cls(config, network.eval().requires_grad_(False), vocabulary)

    def fingerprint(self) -> str:
        """Names these weights, so that what was learned on top of them is never used with others."""
        digest = hashlib.sha256()
        for _, value in sorted(self.network.state_dict().items()):
            digest.update(value.cpu().half().numpy().tobytes())
        return digest.hexdigest()[:16]


def folder_of(source: str | os.PathLike[str] | None, revision: str | None = None) -> Path:
    """A Hub id may end in `@revision`. What was fetched once is used when the Hub cannot be reached."""
    if source is None or Path(source).is_dir():
        return Path(source or SHIPPED)
    name, _, suffix = str(source).partition("@")
    revision = revision or suffix or None
    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=[CONFIG, WEIGHTS, "README.md"]))
    except HFValidationError:
        raise InputError(f"{source} is neither a folder here nor a Hub id such as owner/name.") from None
    except RevisionNotFoundError:
        raise InputError(f"{name} has no revision {revision} on the Hugging Face Hub.") from None
    except RepositoryNotFoundError:
        raise InputError(
            f"{name} is neither a folder here nor a model on the Hugging Face Hub. "
            "Check the name; for a private model, run `hf auth login`."
        ) from None
    except Exception as error:  # the client raises its own errors, its HTTP library's, and the disk's
        raise InputError(
            f"{source} is not a folder here, and downloading it from the Hugging Face Hub failed. "
            "Check the name, the network and the free disk space, then try again."
        ) from error
    if not all((folder / file).is_file() for file in (CONFIG, WEIGHTS)):
        raise InputError(
            f"{source} lacks {CONFIG} or {WEIGHTS}. It is not a BIND checkpoint, or its download was cut off: "
            "check the network, then try again."
        )
    return folder
