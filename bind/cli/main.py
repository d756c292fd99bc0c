"""Runs a command. Each imports what it needs when it runs, so that `--help` and a typing error answer at once."""

import argparse
import io
import sys
from collections.abc import Sequence

from bind.cli import detect, evaluate, publish, serve, train, tune
from bind.errors import InputError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bind", description="Find things in photos, by word or by example.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (detect, evaluate, tune, publish, train, serve):
        subparser = subparsers.add_parser(command.__name__.rpartition(".")[2], help=command.__doc__)
        subparser.set_defaults(run=command.run)
        command.add_arguments(subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the run
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(arguments)
    try:
        return int(args.run(args))
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
