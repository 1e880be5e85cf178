"""The game's options, checked once."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from numbers import Real
from typing import Any

from .cards import HAND_SIZE, NUM_RANKS, NUM_SUITS, RANKS
from .checks import flag, one_of, unknown, whole_number

MAX_PLAYERS = 9
MAX_SCORE = 31
# These two keep a seat's pennies, and its turns in a hand, within 16 bits.
MAX_LIVES = 1_000
MAX_TURNS = 100_000
MAX_HANDS = 10_000
USUAL_HANDS = 50
EPISODES = ("match", "hand", "series")
STOCK_OUTS = ("showdown", "reshuffle", "redeal")


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What is played and what it pays. It cannot be changed: use `dataclasses.replace` for a variant.

    Args:
        num_players: From 2 to 9.
        lives: Each player's pennies at the start of a match.
        free_ride: Whether a player with no pennies stays in until the next loss.
        three_of_a_kind: What three cards of one rank score: 30, 30.5, or None for nothing special.
        straight_flush: Whether three consecutive cards of a suit score 30.
        min_knock: The score needed to knock.
        throw_down: Whether players may call a showdown before seeing their cards.
        stock_out: What an empty stock leads to: `"showdown"`, `"reshuffle"` or `"redeal"`.
        max_turns: The turn limit of one hand, counting all players' turns.
        knock_penalty: The lives lost by a knocker who has the lowest score alone.
        stand_pat: Whether the other players may pass after a knock.
        ranks: The ranks in the deck.
        suits: How many suits the deck has.
        episode: A `"match"`, a `"hand"`, or a `"series"` of hands in which nobody goes out.
        reward: `"win"` or `"lives"`. None means `"win"` for a match, and otherwise `"lives"`.
        hands: The length of a series, from 1 to 10,000. None means 50, and any other episode needs None.

    Raises:
        ValueError: If a value is out of range.
    """

    num_players: int = 2
    lives: int = 3
    free_ride: bool = True
    three_of_a_kind: float | None = None
    straight_flush: bool = False
    min_knock: int = 0
    throw_down: bool = False
    stock_out: str = "showdown"
    max_turns: int = 100
    knock_penalty: int = 2
    stand_pat: bool = False
    ranks: tuple[str, ...] = RANKS  # also given as text, such as "A 9 10 K"
    suits: int = NUM_SUITS
    episode: str = "match"
    reward: str | None = None  # None becomes the episode's default
    hands: int | None = None  # in a series, where None becomes USUAL_HANDS

    def __post_init__(self) -> None:
        episode = one_of("episode", self.episode, EPISODES)
        checked = {
            "num_players": whole_number("num_players", self.num_players, 2, MAX_PLAYERS),
            "lives": whole_number("lives", self.lives, 1, MAX_LIVES),
            "free_ride": flag("free_ride", self.free_ride),
            "three_of_a_kind": _three_of_a_kind(self.three_of_a_kind),
            "straight_flush": flag("straight_flush", self.straight_flush),
            "min_knock": whole_number("min_knock", self.min_knock, 0, MAX_SCORE),
            "throw_down": flag("throw_down", self.throw_down),
            "stock_out": one_of("stock_out", self.stock_out, STOCK_OUTS),
            "max_turns": whole_number("max_turns", self.max_turns, 1, MAX_TURNS),
            "knock_penalty": whole_number("knock_penalty", self.knock_penalty, 1, MAX_LIVES),
            "stand_pat": flag("stand_pat", self.stand_pat),
            "ranks": _ranks(self.ranks),
            "suits": whole_number("suits", self.suits, 1, NUM_SUITS),
            "episode": episode,
            "reward": _reward(self.reward, episode),
            "hands": _hands(self.hands, episode),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        size, needed = len(self.ranks) * self.suits, HAND_SIZE * self.num_players + 2
        if size < needed:
            raise ValueError(
                f"ranks and suits make a deck of {size} cards, but num_players={self.num_players} needs "
                f"at least {needed}: three each, one to turn up and one for the stock"
            )

    @property
    def deck(self) -> tuple[int, ...]:
        """The cards in play, sorted."""
        return tuple(
            NUM_RANKS * suit + RANKS.index(rank) for suit in range(self.suits) for rank in self.ranks
        )


RULE_NAMES = tuple(field.name for field in fields(Rules))


def rules_from(options: dict[str, Any], *other_names: str) -> Rules:
    """Rules from keywords; `other_names` are the caller's own options, offered for a misspelling."""
    for name in options:
        if name not in RULE_NAMES:
            raise ValueError(unknown("option", name, RULE_NAMES + other_names))
    return Rules(**options)


def changed_options(rules: Rules, changes: dict[str, Any]) -> dict[str, Any]:
    """The options of `rules` with these changes. Another kind of episode has its own reward and length."""
    other_episode = str(changes.get("episode", rules.episode)).lower() != rules.episode
    return asdict(rules) | ({"reward": None, "hands": None} if other_episode else {}) | changes


def single_hands(rules: Rules) -> Rules:
    """For a series, the game that each of its hands is. Any other rules are returned as they are."""
    return replace(rules, episode="hand", hands=None) if rules.episode == "series" else rules


def turn_order(num_players: int, dealer: int) -> list[int]:
    """The seats in the order in which they are dealt cards and take turns: from the dealer's left."""
    return [(dealer + 1 + place) % num_players for place in range(num_players)]


def _three_of_a_kind(points: Any) -> float | None:
    if points is None:
        return None
    if not isinstance(points, Real) or points not in (30, 30.5):
        raise ValueError(f"three_of_a_kind must be None, 30 or 30.5, not {points!r}")
    return 30 if points == 30 else 30.5


def _ranks(given: Any) -> tuple[str, ...]:
    if given is RANKS:
        return RANKS
    if not isinstance(given, Iterable):
        raise ValueError(f"ranks must list ranks, as in 'A 9 10 K' or ['A', 9, 10, 'K'], not {given!r}")
    listed = given.replace(",", " ").split() if isinstance(given, str) else given
    names = ["10" if name == "T" else name for name in (str(rank).strip().upper() for rank in listed)]
    for name in names:
        if name not in RANKS:
            raise ValueError(f"ranks has {name!r}, which is none of {' '.join(RANKS)}")
        if names.count(name) > 1:
            raise ValueError(f"ranks has {name} twice")
    return tuple(sorted(names, key=RANKS.index))


def _reward(reward: str | None, episode: str) -> str:
    if reward is None:
        return "win" if episode == "match" else "lives"
    reward = one_of("reward", reward, ("win", "lives"))
    if reward == "win" and episode != "match":
        what = "one hand" if episode == "hand" else "a series"
        raise ValueError(f"reward='win' needs episode='match': {what} has no winner, so use reward='lives'")
    return reward


def _hands(hands: Any, episode: str) -> int | None:
    if episode == "series":
        return USUAL_HANDS if hands is None else whole_number("hands", hands, 1, MAX_HANDS)
    if hands is not None:
        raise ValueError(f"hands={hands!r} needs episode='series', not episode={episode!r}")
    return None
