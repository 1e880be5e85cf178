"""One table with nothing hidden, stepped from Python; and the seed and set-up that start any table."""

import functools
import secrets
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..cards import HAND_SIZE, card_text, illegal_move_text, members, parse_action, parse_card, parse_cards
from ..checks import whole_number
from ..engine.single import REFUSED, score_cards, stack_one, start_one, step_one
from ..engine.state import NOBODY, SETUP, TABLE, new_tables
from ..rules import MAX_LIVES, Rules
from ..small_games import game_rules, rules_asked
from .buffers import writable
from .steps import note_steps
from .view import View, callers_views, points, views_at

_FIRST_ROW = np.zeros(1, np.int64)

STREAMS = 2**64

# With a full deck, a dealt 31 alone costs a life once in 460 hands.
QUIET_HANDS = 10_000
STALEMATE = (
    f"the match may never end: nobody has lost a life in {QUIET_HANDS:,} hands. That happens when nobody "
    'knocks or makes 31 under stock_out="redeal", or when all hands tie; change the rules or the agents'
)


class Game:
    """A game in progress, for search and analysis. It knows every card: hand agents only its views.

    Args:
        rules: A `Rules` or a small game's name. The default is a two-player match.
        seed: Fixes the cards.
        options: As for `reset`.
    """

    def __init__(
        self,
        rules: Rules | str | None = None,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.rules = Rules() if rules is None else game_rules(rules)
        self._tables, self._logs = new_tables(self.rules, 1)
        self._tables["stream"] = stream_from(seed)
        self.reset(options=options)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal a new episode, from `seed` if given. `options` may set its `deck`, `dealer` and `lives`."""
        setup = setup_from(self.rules, options)
        if seed is not None:
            self._tables["stream"], self._tables["episodes"] = stream_from(seed), 0
        start_one(self._tables, self._logs, setup)

    def step(self, action: int) -> None:
        """Play `action` for the seat to move. An illegal one raises ValueError and changes nothing."""
        action = parse_action(action)
        note_steps(1)
        if step_one(self._tables, self._logs, action, False) == REFUSED:
            over = self.to_move is None
            raise ValueError("the game is over" if over else illegal_move_text(action, self.legal_actions))

    def draw_next(self, card: int | str) -> None:
        """Make `card`, which must be in the stock, the next one drawn, in place of any stacked ones."""
        card = parse_card(card)
        if self.to_move is None:
            raise ValueError("the game is over")
        if card not in self.stock:
            raise ValueError(f"{card_text(card)} is not in the stock")
        stack_one(self._tables, card)

    @property
    def to_move(self) -> int | None:
        """The seat to move, or None when the episode is over."""
        seat = int(self._tables["public"]["to_move"][0])
        return None if seat < 0 else seat

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The actions open to the seat to move; none when the episode is over."""
        return members(int(self._tables["legal"][0]))

    @property
    def returns(self) -> tuple[float, ...]:
        """By seat, the rewards of the episode so far."""
        return tuple(self._tables["seats"]["unpaid"][0, : self.rules.num_players].tolist())

    @property
    def cards(self) -> tuple[tuple[int, ...], ...]:
        """By seat, the cards held."""
        return tuple(map(members, self._tables["seats"]["hand"][0, : self.rules.num_players].tolist()))

    @property
    def stock(self) -> tuple[int, ...]:
        """The cards in the stock, sorted: their order is settled only as they are drawn."""
        return tuple(sorted(self._tables["stock"][0, : self._tables["public"]["stock_size"][0]].tolist()))

    def view(self, seat: int) -> View:
        """Return what this `seat` may know."""
        seat = whole_number("seat", seat, 0, self.rules.num_players - 1)
        return views_at(self.rules, self._tables, self._logs, _FIRST_ROW, np.array([seat]))[0]

    def copy(self) -> "Game":
        """An independent game that goes on identically."""
        return game_at(self.rules, self._tables, self._logs, 0)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Compiled calls recognise the dtype fastest by identity.
        vars(self).update(
            state, _tables=writable(state["_tables"]).view(TABLE), _logs=writable(state["_logs"])
        )


def game_at(rules: Rules, tables: Array, logs: Array, row: int) -> Game:
    """A copy of one table of a batch."""
    game = Game.__new__(Game)
    game.rules = rules
    game._tables = tables[row : row + 1].view(np.uint8).copy().view(TABLE)  # bytes copy far faster
    game._logs = logs[row : row + 1].copy()
    return game


def score(cards: Iterable[int | str], **options: Any) -> float:
    """Score a hand: `score(["KS", "10S", "4H"])` is 20.

    Args:
        cards: Three cards, as numbers or as text.
        **options: Rule options, such as `three_of_a_kind=30.5`.

    Returns:
        The points of the best suit, or the score that a variant gives.
    """
    numbers = parse_cards("a hand", cards)
    if len(numbers) != HAND_SIZE:
        raise ValueError(f"a hand has {HAND_SIZE} cards, not {len(numbers)}")
    return points(score_cards(_table_for(rules_asked(options)), sum(1 << card for card in numbers)))


@functools.lru_cache(maxsize=64)
def _table_for(rules: Rules) -> Array:
    return new_tables(rules, 1)[0]


def final_view(game: Game, seat: int) -> View:
    """What an env shows a learner in this seat once it is out, or the game is over: it may only pass."""
    tables = game.copy()._tables
    tables["callers"] = 1 << seat
    return callers_views(game.rules, tables, game._logs)[0]


def stream_from(seed: int | None) -> int:
    """The random stream that a seed names, or an unpredictable one."""
    return secrets.randbelow(STREAMS) if seed is None else whole_number("seed", seed, 0) % STREAMS


@functools.cache
def _usual_setup(lives: int) -> Array:
    setup = np.zeros(1, SETUP)
    setup["dealer"], setup["lives"] = NOBODY, lives
    return setup


def setup_from(rules: Rules, options: Mapping[str, Any] | None = None) -> Array:
    """A SETUP struct. Unknown keys are ignored, as the libraries' own checks pass some."""
    if options is None:
        return _usual_setup(rules.lives)
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict with deck, dealer or lives, not {options!r}")
    setup = _usual_setup(rules.lives).copy()
    if options.get("dealer") is not None:
        setup["dealer"] = whole_number("dealer", options["dealer"], 0, rules.num_players - 1)
    if options.get("deck") is not None:
        deck = parse_cards("deck", options["deck"])
        if missing := set(deck).difference(rules.deck):
            raise ValueError(f"deck has {card_text(min(missing))}, which ranks and suits leave out")
        setup["stacked"] = len(deck)
        setup["deck"][0, : len(deck)] = deck
    if options.get("lives") is not None:
        setup["lives"][0, : rules.num_players] = _lives_by_seat(rules, options["lives"])
    return setup


def _lives_by_seat(rules: Rules, lives: Any) -> list[int]:
    pennies = list(lives) if isinstance(lives, Iterable) else []
    if len(pennies) != rules.num_players:
        raise ValueError(f"lives must list a number for each of the {rules.num_players} seats, not {lives!r}")
    fewest = 0 if rules.free_ride else 1
    return [whole_number("each of lives", count, fewest, MAX_LIVES) for count in pennies]


class StalemateWatch:
    """Counts the hands of all its tables together, so that a large batch takes no longer to tell."""

    def __init__(self) -> None:
        self._standing: tuple[int, ...] = ()
        self._hands = 0

    def is_stuck(self, tables: Array) -> bool:
        """Whether QUIET_HANDS have been played since a look that found the same lives on the tables."""
        public = tables["public"]
        if public["rules"]["hands"].any():  # a series always ends, and moves no pennies
            return False
        counts = tables["episodes"], public["in_game"], public["seats"]["lives"]
        standing, hands = tuple(int(count.sum()) for count in counts), int(public["hands"].sum())
        if standing != self._standing:
            self._standing, self._hands = standing, hands
        # One void hand at every table is no sign: a search's tables are all alike.
        return hands - self._hands >= max(QUIET_HANDS, 2 * len(tables))
