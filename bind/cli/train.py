"""Train a checkpoint."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="a TOML file, such as recipes/shipped.toml")


def run(args: argparse.Namespace) -> int:
    from bind.training.config import TrainingConfig
    from bind.training.run import train

    config = TrainingConfig.read(args.config)
    train(config)
    print(f"The checkpoint is in {config.output / 'checkpoint'}.")
    return 0
