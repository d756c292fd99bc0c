"""A checkpoint's files, in a folder or fetched from the Hub."""

import os
from pathlib import Path
from typing import get_args

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError, RevisionNotFoundError

from bind.checkpoint.config import Part
from bind.errors import InputError
from bind.files import SHIPPED

CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


def file_of(part: Part) -> str:
    return f"{part}.safetensors"


def folder_of(source: str | os.PathLike[str] | None, revision: str | None = None) -> Path:
    """A Hub id may end in `@revision`. What was fetched once is used when the Hub cannot be reached."""
    if source is None or Path(source).is_dir():
        return Path(source or SHIPPED)
    name, _, suffix = str(source).partition("@")
    revision = revision or suffix or None
    try:
        folder = Path(
            snapshot_download(
                name, revision=revision, allow_patterns=[CONFIG, WEIGHTS, CARD, *map(file_of, get_args(Part))]
            )
        )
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
