"""The `scat` command. These modules handle arguments and printing only."""

import argparse
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from scat_env import __version__

from .arguments import INTERRUPTED, Parser

_COMMANDS = ("train", "evaluate", "exploit", "export", "solve", "benchmark", "tournament", "play", "replay")
_BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    # Torch's own threads gain nothing on networks this small, and stall on a busy machine.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    parser = Parser(prog="scat", description="Train, evaluate and play agents for the card game Scat.")
    parser.add_argument("--version", action="version", version=f"scat-env {__version__}")
    choices = parser.add_subparsers(dest="command", required=True)
    # A command loads only its own libraries.
    names = argv[:1] if argv and argv[0] in _COMMANDS else _COMMANDS
    commands = {name: importlib.import_module(f".{name}", __package__) for name in names}
    for name, command in commands.items():
        command.add_arguments(choices.add_parser(name, help=command.__doc__, description=command.__doc__))
    arguments = parser.parse_args(argv)
    return _run(commands[arguments.command], arguments)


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
