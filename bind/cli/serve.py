"""Open the page."""

import argparse

from bind.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)


def run(args: argparse.Namespace) -> int:
    from bind.web.server import serve

    serve(args.checkpoint, args.fast, args.device)
    return 0
