"""The options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bind.inference.detector import Detector


def confidence(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def add_checkpoint(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--checkpoint", help="a folder, or a Hub id with an optional @revision (default: the shipped)")


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: the fastest that works)")


def add_model(parser: argparse.ArgumentParser) -> None:
    add_checkpoint(parser)
    add_device(parser)
    parser.add_argument("--fast", action="store_true", help="look at a smaller picture: quicker, and misses more")


def add_tuning(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tuning", type=Path, metavar="FILE", help="words taught with `tune` or in the page")


def load_detector(args: argparse.Namespace) -> "Detector":
    from bind.inference.detector import Detector

    detector = Detector.from_pretrained(args.checkpoint, device=args.device, fast=args.fast)
    return detector.with_tuning(getattr(args, "tuning", None))
