"""Puts a checkpoint, or a whole Space, on the Hugging Face Hub."""

import re
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi
from huggingface_hub.errors import HfHubHTTPError

from bind.checkpoint.weights import CONFIG, WEIGHTS, Checkpoint, folder_of
from bind.errors import InputError
from bind.files import ASSETS, PACKAGE, ROOT, write_atomically
from bind.towers.download import DINO, SIGLIP

Files = dict[str, Path | bytes]  # by their names in the repository
CARD = "README.md"
SPACE_TORCH = "torch==2.11.0"  # the newest that ZeroGPU lists
TRAINING_ONLY = "# Training and evaluation"  # heads the last part of requirements.txt
LARGE = ("safetensors", "jpg", "zip")  # the Hub refuses a binary file that is pushed as plain git content


def checkpoint_files(source: str | None) -> Files:
    """Only the three files of a checkpoint go, whatever else its folder holds."""
    folder = folder_of(source)
    Checkpoint.load(folder)
    card = (
        f"---\npipeline_tag: zero-shot-object-detection\nbase_model: [{DINO}, {SIGLIP}]\n---\n\n"
        "A checkpoint of BIND, an open-vocabulary object detector. Load it with `bind.Detector.from_pretrained`.\n"
        f"`{CONFIG}` holds the recipe of the run that made it.\n"
    )
    own_card = folder / CARD
    return {CONFIG: folder / CONFIG, WEIGHTS: folder / WEIGHTS, CARD: own_card if own_card.is_file() else card.encode()}


def space_files(source: str | None) -> Files:
    served = (ROOT / "requirements.txt").read_text().partition(TRAINING_ONLY)[0]
    files: Files = {
        CARD: PACKAGE / "space.md",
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
        if path.suffix in (".py", ".js", ".css", ".html", ".md", ".safetensors") and not carried:
            files[f"bind/{name}"] = path
    return files


def size_of(file: Path | bytes) -> int:
    return len(file) if isinstance(file, bytes) else file.stat().st_size


def stage(files: Files, folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    for name, file in files.items():
        write_atomically(folder / name, file if isinstance(file, bytes) else file.read_bytes())


def upload(files: Files, repository: str, *, space: bool, public: bool) -> str:
    """One commit, so that a cut-off upload changes nothing -> the repository's address."""
    api, kind = HfApi(), "space" if space else "model"
    try:
        url = api.create_repo(
            repository, repo_type=kind, private=not public, exist_ok=True, space_sdk="gradio" if space else None
        )
        operations = [CommitOperationAdd(name, file) for name, file in files.items()]
        api.create_commit(url.repo_id, operations, commit_message="Publish BIND", repo_type=kind)
    except Exception as error:  # the client raises its own errors, its HTTP library's, and the disk's
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            raise InputError(
                f"The Hub does not let you write to {repository}. Check the name, and run `hf auth login` "
                "with a token that may write."
            ) from error
        raise InputError(f"Publishing to {repository} failed: {error}\nCheck the name and the network.") from error
    return str(url)
