"""What the commands' arguments have in common."""

import argparse
import re
import tomllib
from typing import Any, NoReturn

from scat_env.checks import unknown
from scat_env.rules import EPISODES, USUAL_HANDS, Rules, changed_options, rules_from

from ..reports.text import message_text

INTERRUPTED = 130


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
    """`KEY=VALUE`, where the value is TOML or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise argparse.ArgumentTypeError(f"must look like KEY=VALUE, not {text!r}")
    words = {"true": True, "false": False, "none": None}
    if value.lower() in words:
        return key.lower(), words[value.lower()]
    try:
        return key.lower(), tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key.lower(), value


def asked_rules(arguments: argparse.Namespace, usual: Rules, **implied: Any) -> Rules:
    """The usual rules as changed by `--rule`, `--players`, `--episode` and `--hands`, which win."""
    flags = given(
        num_players=arguments.players, episode=arguments.episode, hands=vars(arguments).get("hands")
    )
    asked = implied | dict(arguments.rule) | flags
    if asked.get("hands") is not None:
        asked.setdefault("episode", "series")
    return rules_from(changed_options(usual, asked))


def add_episode_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--episode", type=str.lower, choices=EPISODES, help=f"default: {default}")
    parser.add_argument("--hands", type=count, metavar="N", help=f"in a series (default: {USUAL_HANDS})")


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
