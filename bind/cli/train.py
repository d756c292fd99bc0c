"""Train a checkpoint."""

import argparse
from pathlib import Path

from bind.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="a TOML file, such as recipes/shipped.toml")
    options.add_device(parser)


def run(args: argparse.Namespace) -> int:
    from bind.towers.hardware import Hardware
    from bind.training.config import TrainingConfig
    from bind.training.run import train

    config = TrainingConfig.read(args.config)
    train(config, Hardware.choose(args.device))
    print(f"The checkpoint is in {config.output / 'checkpoint'}.")
    return 0
