"""The `scat` command. These modules handle arguments and printing only."""

import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from scat_env import __version__

from ..reports.text import message_text
from ..utils.interrupts import sigterm_as_interrupt
from .arguments import INTERRUPTED, Parser

__all__ = ["main"]

_COMMANDS = (
    "train",
    "evaluate",
    "compare",
    "review",
    "exploit",
    "export",
    "solve",
    "benchmark",
    "scoreboard",
    "verify",
    "tune",
    "tournament",
    "rules",
    "play",
    "replay",
)
_LEFT_OUT_OF_LIGHT = (
    "torch",
    "stable_baselines3",
    "sb3_contrib",
    "tensorboard",
    "matplotlib",
    "PIL",
    "pygame",
)
_BAD_INPUT = 2
_READER_LEFT = 141  # as a shell reports SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run `scat` with the arguments `argv`, or else the command line's, and return its exit status."""
    # Torch's own threads gain nothing on networks this small, and stall on a busy machine.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    warnings.formatwarning = lambda message, *where, **more: f"warning: {message_text(message)}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with sigterm_as_interrupt():
            status = _run(sys.argv[1:] if argv is None else list(argv))
        print(end="", flush=True)
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again at exit
        return _READER_LEFT
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except ModuleNotFoundError as error:
        if (library := (error.name or "").partition(".")[0]) not in _LEFT_OUT_OF_LIGHT:
            raise
        return _fail(f"error: this needs {library}; `pip install .` in the clone brings it", _BAD_INPUT)
    except (ValueError, OSError) as error:
        if os.environ.get("SCAT_TRACEBACK"):
            raise
        return _fail(f"error: {message_text(error)}", _BAD_INPUT)


def _run(argv: list[str]) -> int:
    parser = Parser(prog="scat", description="Train, evaluate and play agents for the card game Scat.")
    parser.add_argument("--version", action="version", version=f"scat-env {__version__}")
    choices = parser.add_subparsers(dest="command", required=True)
    # A command loads only its own libraries.
    names = argv[:1] if argv and argv[0] in _COMMANDS else _COMMANDS
    commands = {name: importlib.import_module(f".{name}", __package__) for name in names}
    for name, command in commands.items():
        command.add_arguments(choices.add_parser(name, help=command.__doc__, description=command.__doc__))
    arguments = parser.parse_args(argv)
    return commands[arguments.command].run(arguments)


def _fail(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status
