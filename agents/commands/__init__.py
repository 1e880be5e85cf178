"""The `scat` command. These modules handle arguments and printing only."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from . import evaluate, exploit, export, solve, train
from .arguments import INTERRUPTED, Parser

_COMMANDS = {"train": train, "evaluate": evaluate, "exploit": exploit, "export": export, "solve": solve}
_BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="scat", description="Train and evaluate agents for the card game Scat.")
    choices = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        command.add_arguments(choices.add_parser(name, help=command.__doc__, description=command.__doc__))
    arguments = parser.parse_args(argv)
    return _run(_COMMANDS[arguments.command], arguments)


def _run(command: ModuleType, arguments: argparse.Namespace) -> int:
    warnings.formatwarning = lambda message, *where, **more: f"warning: {message}\n"
    try:
        return command.run(arguments)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    except (ValueError, OSError) as error:
        if os.environ.get("SCAT_TRACEBACK"):
            raise
        print(f"error: {error}", file=sys.stderr)
        return _BAD_INPUT
