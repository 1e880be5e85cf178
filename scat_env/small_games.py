"""A ladder of two-player games, small enough for exact answers. docs/solved.md gives their sizes."""

from .checks import one_of
from .rules import Rules

SMALL_GAMES: dict[str, Rules] = {
    "tiny": Rules(ranks=("A", "3", "7", "9"), suits=2, max_turns=2, episode="hand"),
    "small": Rules(ranks=("A", "9", "10", "K"), suits=3, max_turns=3, episode="hand"),
    "medium": Rules(ranks=("A", "7", "8", "9", "10", "K"), suits=3, max_turns=3, episode="hand"),
}


def game_rules(game: Rules | str) -> Rules:
    """Rules as given, or those of the small game with this name."""
    return game if isinstance(game, Rules) else SMALL_GAMES[one_of("game", game, tuple(SMALL_GAMES))]
