"""Puts a checkpoint, or a whole Space, on the Hugging Face Hub."""

import re
from pathlib import Path
from typing import Any, cast

from huggingface_hub import CommitOperationAdd, HfApi, SpaceHardware
from huggingface_hub.errors import HfHubHTTPError

from bind.checkpoint.hub import CARD, CONFIG, WEIGHTS, file_of, folder_of
from bind.checkpoint.weights import Checkpoint
from bind.errors import InputError
from bind.files import ASSETS, PACKAGE, ROOT, write_atomically
from bind.towers import download
from bind.towers.description import Towers

Files = dict[str, Path | bytes]  # by their names in the repository
SPACE_TORCH = "torch==2.11.0"  # the newest that ZeroGPU lists
ZERO_GPU = SpaceHardware.ZERO_A10G.value
TRAINING_ONLY = "# Training and evaluation"  # heads the last part of requirements.txt
LARGE = ("safetensors", "jpg", "zip")  # the Hub refuses a binary file that is pushed as plain git content


def checkpoint_files(source: str | None) -> Files:
    """Only a checkpoint's own files go, whatever else its folder holds."""
    folder = folder_of(source)
    config = Checkpoint.load(folder).config
    card = (
        f"---\npipeline_tag: zero-shot-object-detection\nbase_model: [{', '.join(_downloads(config.towers))}]\n---\n\n"
        "A checkpoint of BIND, an open-vocabulary object detector. Load it with `bind.Detector.from_pretrained`.\n"
        f"`{CONFIG}` holds the recipe of the run that made it.\n"
    )
    files: Files = {name: folder / name for name in (CONFIG, WEIGHTS, *map(file_of, config.parts))}
    return files | {CARD: folder / CARD if (folder / CARD).is_file() else card.encode()}


def _downloads(towers: Towers) -> dict[str, str]:
    """By Hub id, the files that the towers need and their commit, as a Space's `preload_from_hub` lists them."""
    images = {tower.hub_id: f"{download.WEIGHTS} {tower.revision}" for tower in (towers.look, towers.meaning) if tower}
    return images | {towers.text.hub_id: f"{download.WEIGHTS},{download.TOKENIZER} {towers.text.revision}"}


def _space_card(towers: Towers) -> bytes:
    downloads = _downloads(towers)
    models = "".join(f"\n  - {name}" for name in downloads)
    preloaded = "".join(f"\n  - {name} {files}" for name, files in downloads.items())
    template = (PACKAGE / "space.md").read_text(encoding="utf-8")
    return template.format(models=models, preloaded=preloaded).encode()


def space_files(source: str | None) -> Files:
    served = (ROOT / "requirements.txt").read_text().partition(TRAINING_ONLY)[0]
    files: Files = {
        CARD: _space_card(Checkpoint.load(source).config.towers),
        ".gitattributes": "".join(f"*.{kind} filter=lfs diff=lfs merge=lfs -text\n" for kind in LARGE).encode(),
        "requirements.txt": re.sub("(?m)^torch>.*", SPACE_TORCH, served).encode(),
        "app.py": ROOT / "app.py",
        "LICENSE": ROOT / "LICENSE",
    }
    files |= {f"checkpoints/{name}": file for name, file in checkpoint_files(source).items()}
    files |= {f"assets/{path.name}": path for path in sorted(ASSETS.glob("[!.]*.*"))}
    for path in sorted(PACKAGE.rglob("[!.]*.*")):
        name = path.relative_to(PACKAGE).as_posix()
        carried = name in files or name.startswith(("checkpoints/", "assets/"))  # a wheel holds these in the package
        if path.is_file() and "__pycache__" not in path.parts and not carried:
            files[f"bind/{name}"] = path
    return files


def size_of(file: Path | bytes) -> int:
    return len(file) if isinstance(file, bytes) else file.stat().st_size


def stage(files: Files, folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    for name, file in files.items():
        write_atomically(folder / name, file if isinstance(file, bytes) else file.read_bytes())


def upload(files: Files, repository: str, *, space: bool, public: bool, hardware: str | None = None) -> str:
    """One commit, so that a cut-off upload changes nothing -> the repository's address."""
    api, kind = HfApi(), "space" if space else "model"
    flavour = cast(SpaceHardware, hardware)  # the Hub judges the name: the client's list may be behind
    settings: dict[str, Any] = {"space_sdk": "gradio", "space_hardware": flavour} if space else {}
    try:
        url = api.create_repo(repository, repo_type=kind, private=not public, exist_ok=True, **settings)
        if hardware:  # a Space that exists ignores what it would have been created with
            api.request_space_hardware(url.repo_id, flavour)
        operations = [CommitOperationAdd(name, file) for name, file in files.items()]
        api.create_commit(url.repo_id, operations, commit_message="Publish BIND", repo_type=kind)
    except Exception as error:  # the client raises its own errors, its HTTP library's, and the disk's
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if status == 402 and space:
            raise InputError(
                f"The Hub wants payment for a Space on {hardware or 'its default CPU'}. A free personal account in "
                f"good standing may host two Gradio Spaces, and only on ZeroGPU (--hardware {ZERO_GPU}). "
                "Anything else takes a paid plan."
            ) from error
        if status == 402:
            raise InputError(f"The Hub wants a paid plan for {repository}: {error}") from error
        if status in (401, 403):
            raise InputError(
                f"The Hub does not let you write to {repository}. Check the name, and run `hf auth login` "
                "with a token that may write."
            ) from error
        raise InputError(f"Publishing to {repository} failed: {error}\nCheck the name and the network.") from error
    return str(url)
