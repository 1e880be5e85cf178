"""What the commands' arguments have in common."""

import argparse
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from scat_env import SMALL_GAMES
from scat_env.checks import unknown
from scat_env.rules import EPISODES, USUAL_HANDS, Rules
from scat_env.runtime.threads import available_cores

from ..registry import parse_settings
from ..reports.text import message_text
from ..utils.games import STANDARD_HAND, find_game

SOME_FAILED = 1  # the exit status of a sweep whose report lists failures
INTERRUPTED = 130
AGENT_HELP = "a name, a run folder, a model file, or my_bot.py:MyBot"
_GAMES = {"standard": STANDARD_HAND, **SMALL_GAMES}


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, and suggests the nearest option."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"allow_abbrev": False, **kwargs})

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, extra = super().parse_known_args(args, namespace)
        if extra and extra[0].startswith("--"):
            options = re.findall(r"--[\w-]+", self.format_usage())
            self.error(unknown("option", extra[0].partition("=")[0], options))
        return parsed, extra

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message_text(message)} (see {self.prog} --help)\n")


def count(text: str) -> int:
    """A whole number, also as `1,000,000` or `1e6`."""
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        return int(text.replace(",", ""))
    if re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d{1,2}", text) and float(text).is_integer():
        return int(float(text))
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be a whole number, not {text!r}") from None


def setting(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is TOML, or else as after a name: `.5`, `(64, 64)` or plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise argparse.ArgumentTypeError(f"must look like KEY=VALUE, not {text!r}")
    words = {"true": True, "false": False, "none": None}
    if value.lower() in words:
        return key.lower(), words[value.lower()]
    try:
        return key.lower(), tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        read = parse_settings(f"value={value}")
        return key.lower(), read["value"] if len(read) == 1 else value


def add_game_arguments(parser: argparse.ArgumentParser, episode: str = "as trained, or hand") -> None:
    """The flags that `game_asked` reads. `episode` is the default that the help gives."""
    add = parser.add_argument_group(
        "the game (default: the one that the agents were trained for)"
    ).add_argument
    add("--game", type=str.lower, choices=tuple(_GAMES), help="the standard game, or a small one")
    add("--players", type=count, help="2 to 9 (default: as trained, or 2)")
    add("--episode", type=str.lower, choices=EPISODES, help=f"default: {episode}")
    add("--hands", type=count, metavar="N", help=f"in a series (default: {USUAL_HANDS})")
    add("--rule", type=setting, action="append", default=[], metavar="NAME=VALUE", help="any rule option")


def game_asked(arguments: argparse.Namespace, agents: Iterable[object], **implied: Any) -> Rules:
    """`find_game` for these loaded agents and the game's flags, which win over the `implied` rule options."""
    flags = given(num_players=arguments.players, episode=arguments.episode, hands=arguments.hands)
    for name, value in arguments.rule:
        if str(flags.get(name, value)).lower() != str(value).lower():
            raise ValueError(
                f"--rule {name}={value} and --{name.removeprefix('num_')} {flags[name]} disagree"
            )
    changes = implied | dict(arguments.rule) | flags
    if changes.get("hands") is not None:
        changes.setdefault("episode", "series")
    return find_game(agents, _GAMES.get(arguments.game), changes)


def add_measure_arguments(parser: argparse.ArgumentParser) -> None:
    """What `evaluate` and `compare` both take."""
    add = parser.add_argument
    add("--reduce-variance", action="store_true", help="take luck out of the figure: for slow agents")
    add("--seed", type=count, default=0)
    add("--threads", type=count, default=available_cores(), help="default: all cores")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")


def add_backend_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--workers", type=int, metavar="N", help="local processes (default: one a core; 0: this process)")
    add("--ray", metavar="ADDRESS", help="run on a Ray cluster: auto or HOST:PORT")


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
