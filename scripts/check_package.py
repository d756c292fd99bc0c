"""Installs BIND outside the checkout, as users and Spaces do, and there detects, serves the page and teaches.

python -m scripts.check_package          the wheel, and `pip install git+file://...` of the last commit
python -m scripts.check_package --space  the staged Space; run it with the Space's Python, or give --python
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from scripts.serving import Server

CHECKOUT = Path(__file__).parent.parent


def run(*command: str | Path, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(python: Path, serve: Sequence[str], folder: Path) -> None:
    installed = [
        entry["name"] for entry in json.loads(run(python, "-m", "pip", "list", "--format=json", folder=folder))
    ]
    assert len([name for name in installed if name.startswith("opencv")]) == 1, installed
    assets = Path(run(python, "-c", "from bind.files import ASSETS; print(ASSETS, end='')", folder=folder))
    assert not assets.is_relative_to(CHECKOUT), assets
    assert "cup" in run(python, "-m", "bind", "detect", assets / "coffee.jpg", "--find", "cup", folder=folder)
    listed = run(python, "-m", "bind", "publish", "--space", "--dry-run", folder=folder).split()
    assert {"app.py", "checkpoints/model.safetensors", "checkpoints/bank.safetensors"} <= set(listed)
    with Server([python, *serve], folder) as server:
        assert server.get("/bind/static/main.js") == (CHECKOUT / "bind/web/static/main.js").read_bytes()
        assert server.get("/bind/assets/cat.jpg") == (CHECKOUT / "assets/cat.jpg").read_bytes()
        found = server.call("search", {"photo": server.upload(assets / "cat.jpg"), "text": "a feline"})["objects"]
        assert found[0]["confidence"] > 0.4
        files = [server.upload(assets / "toys.zip")]
        photos = server.call("pair", {"files": files})["photos"][:10:2]
        lesson = {"files": files, "photos": [{"key": photo["key"], "words": "pip"} for photo in photos]}
        assert server.call("teach", lesson)["outcome"]["words"] == ["pip"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--space", action="store_true")
    parser.add_argument("--python", default=sys.executable)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        run(args.python, "-m", "venv", "venv", folder=folder)
        python = folder / "venv/bin/python"
        install = python, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"  # so, no compiler
        if args.space:
            run(sys.executable, "-m", "bind", "publish", "--space", "--stage", folder / "space", folder=CHECKOUT)
            run(*install, "-r", "space/requirements.txt", "spaces", folder=folder)
            check(python, ["app.py"], folder / "space")
            print("The staged Space works.")
            return
        run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", CHECKOUT, folder=folder)
        for source in (str(next(folder.glob("*.whl"))), f"git+{CHECKOUT.as_uri()}"):
            run(python, "-m", "pip", "uninstall", "--quiet", "--yes", "bind-detector", folder=folder)
            run(*install, source, folder=folder)
            check(python, ["-m", "bind", "serve"], folder)
            print(f"{source} works.")


if __name__ == "__main__":
    main()
