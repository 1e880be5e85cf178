"""A ladder of two-player games, small enough for exact answers. docs/exploitability.md gives their sizes."""

from collections.abc import Mapping
from typing import Any

from .checks import one_of
from .rules import Rules, changed_options, rules_from

SMALL_GAMES: dict[str, Rules] = {
    "tiny": Rules(ranks=("A", "3", "7", "9"), suits=2, max_turns=2, episode="hand"),
    "small": Rules(ranks=("A", "9", "10", "K"), suits=3, max_turns=3, episode="hand"),
    "medium": Rules(ranks=("A", "7", "8", "9", "10", "K"), suits=3, max_turns=3, episode="hand"),
}
"""The rules of each game that is small enough to solve, by its name."""


def game_rules(game: Rules | str | Mapping[str, Any]) -> Rules:
    """Rules as given, or a small game's by its name, or from their fields as an env's spec writes them."""
    if isinstance(game, Mapping):
        return rules_from(dict(game))
    if isinstance(game, Rules):
        return game
    if not isinstance(game, str):
        names = ", ".join(map(repr, SMALL_GAMES))
        raise ValueError(
            f"rules must be a Rules, such as Rules(num_players=3), or one of {names}, not {game!r}"
        )
    return SMALL_GAMES[one_of("game", game.strip(), tuple(SMALL_GAMES))]


def rules_asked(options: dict[str, Any], *other_names: str) -> Rules:
    """The game that `options["rules"]` gives or names, if any, as changed by the other options."""
    changes = {name: value for name, value in options.items() if name != "rules"}
    if options.get("rules") is not None:
        changes = changed_options(game_rules(options["rules"]), changes)
    return rules_from(changes, "rules", *other_names)
