"""Put a checkpoint or a Space on the Hub."""

import argparse
from pathlib import Path

from bind.cli import options
from bind.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repository", nargs="?", metavar="OWNER/NAME")
    parser.add_argument("--space", action="store_true", help="the whole app, with the checkpoint in it")
    parser.add_argument("--public", action="store_true", help="make a new repository public (default: private)")
    parser.add_argument(
        "--hardware",
        metavar="NAME",
        help="what the Space runs on, such as cpu-basic; a free account needs zero-a10g (ZeroGPU)",
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--dry-run", action="store_true", help="only list what would go")
    instead.add_argument("--stage", type=Path, metavar="FOLDER", help="write it to a new folder, and send nothing")
    options.add_checkpoint(parser)


def run(args: argparse.Namespace) -> int:
    from bind.checkpoint import publishing

    if not (args.repository or args.dry_run or args.stage):
        raise InputError("Name the repository on the Hub, as owner/name, or give --dry-run or --stage.")
    if args.hardware and not args.space:
        raise InputError("Only a Space has hardware. Add --space, or leave out --hardware.")
    files = (publishing.space_files if args.space else publishing.checkpoint_files)(args.checkpoint)
    for name, file in files.items():
        print(f"{publishing.size_of(file):>12,}  {name}")
    if args.dry_run:
        print("Nothing was sent.")
    elif args.stage:
        publishing.stage(files, args.stage)
    else:
        url = publishing.upload(files, args.repository, space=args.space, public=args.public, hardware=args.hardware)
        print(f"Published at {url}")
    return 0
