"""Files of models on the Hugging Face Hub, kept on disk so that they are downloaded once."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from bind.errors import InputError

DINO, SIGLIP = "facebook/dinov2-small", "google/siglip2-base-patch16-224"
WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.model"


def on_disk(name: str, file: str) -> Path:
    """The network is used only if the file is not in the local cache."""
    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(name, file))
    except Exception as error:  # the client raises its own errors, its HTTP library's, and the disk's
        raise InputError(
            f"The model {name} is not on this computer, and downloading it from huggingface.co failed. "
            "Check the network and the free disk space, then try again. Once downloaded, it works offline."
        ) from error
