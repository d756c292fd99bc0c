"""Files of models on the Hugging Face Hub, kept on disk so that they are downloaded once."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from torch import Tensor
from tqdm import tqdm

from bind.errors import InputError
from bind.towers.description import Published

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.model"


def on_disk(model: Published, file: str, progress: Callable[[float], None] | None = None) -> Path:
    """The network is used only if the file is not in the local cache. `progress` is told the share downloaded."""
    if isinstance(cached := try_to_load_from_cache(model.hub_id, file, revision=model.revision), str):
        return Path(cached)
    try:
        bar = _reporting(progress) if progress else None
        return Path(hf_hub_download(model.hub_id, file, revision=model.revision, tqdm_class=bar))
    except Exception as error:  # the client raises its own errors, its HTTP library's, and the disk's
        raise InputError(
            f"The model {model.hub_id} is not on this computer, and downloading it from huggingface.co failed. "
            "Check the network and the free disk space, then try again. Once downloaded, it works offline."
        ) from error


def _reporting(progress: Callable[[float], None]) -> Any:
    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.update(disable=False, file=io.StringIO())
            super().__init__(*args, **options)

        def display(self, *args: Any, **options: Any) -> None:
            if self.total:
                progress(min(1, self.n / self.total))

    return Bar


def _opened(model: Published) -> safetensors.safe_open:
    path = on_disk(model, WEIGHTS)
    try:
        return safetensors.safe_open(path, "pt")
    except safetensors.SafetensorError:
        raise InputError(
            f"{model.hub_id} is damaged or cut short. Delete {path.resolve()}, and it will be downloaded again."
        ) from None


def names_in(model: Published) -> list[str]:
    """Of its tensors."""
    return list(_opened(model).keys())


def reader(model: Published) -> Callable[[str], Tensor]:
    """Maps a model's file. Its pages leave memory once the reader and all that it gave are dropped."""
    file = _opened(model)

    def read(name: str) -> Tensor:
        try:
            return file.get_tensor(name)
        except safetensors.SafetensorError:
            raise InputError(
                f"{model.hub_id} is not the kind of model that the config says: it lacks {name}."
            ) from None

    return read
