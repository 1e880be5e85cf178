"""The observation's layouts, declared once: the encoders, the spaces and the docs all read them.

A released layout never changes. Other pieces or meanings make a new `Layout` beside the old ones.
"""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .cards import (
    HAND_SIZE,
    NUM_ACTIONS,
    NUM_CARDS,
    NUM_PLACES,
    NUM_RANKS,
    NUM_SORTED_ACTIONS,
    NUM_SUITS,
    RANK_POINTS,
)
from .checks import one_of, whole_number
from .rules import MAX_PLAYERS, MAX_SCORE, Rules

ENCODINGS = ("cards", "sorted")
Memory = bool | str  # an env's `memory` option: False, True, "recall" or "last-hand"

LOWEST_SCORE_STEP = 15
SCORE_STEPS = 16
LAP_STEPS = 5
LIFE_STEPS = 4
PLAYING_PHASES = 4
COUNT_SCALE = 10
RECALLED_TURNS = 6
TURN_STARTS = 4  # draw, take, knock, pass
CARD_FLAGS = NUM_SUITS + NUM_RANKS
TOOK, THREW, PASSED = 1.0, 0.5, 0.25
SHARE_STEPS = 200  # a share is rounded down to one of so many steps, so that it fits a compact byte
HIGH_CARD = 10  # points
KNOCK_SCORE_BANDS = (0, 18, 21, 24, 27, 29)  # where each begins
KNOCK_TURN_BANDS = (0, 1, 2, 3, 5)
HANDS_SCALE, KNOCKS_SCALE, LIVES_SCALE = 10, 3, 3
SUITED_FLAGS = 3

FRACTION = 0.0  # in place of a unit
_HALF_POINT = 1 / (2 * MAX_SCORE)
# Pieces by suit are scaled in single precision.
_SUIT_POINT = float(np.float32(1 / sum(sorted(RANK_POINTS)[-HAND_SIZE - 1 :])))
_SUIT_BEST_POINT = float(np.float32(1 / max(RANK_POINTS)))
_CARD_POINT = 1 / max(RANK_POINTS)
_SHARE = 1 / SHARE_STEPS


class Piece(NamedTuple):
    name: str
    size: int
    meaning: str
    unit: float = 1.0  # each of its numbers is a whole count of this, below 256; or FRACTION


_COMMON = (
    Piece("hand", NUM_CARDS, "1 for each card held; all 0 while the cards are hidden"),
    Piece("score_without", NUM_CARDS, "for each card held, the score of the others / 31", _HALF_POINT),
    Piece("top_suit", NUM_SUITS, "the top discard's suit, one-hot"),
    Piece("top_rank", NUM_RANKS, "the top discard's rank, one-hot"),
    Piece("suit_totals", NUM_SUITS, "points held in each suit / 41", _SUIT_POINT),
    Piece("suit_counts", NUM_SUITS, "cards held in each suit / 4", 1 / (HAND_SIZE + 1)),
    Piece("top_points", 1, "the top discard's points / 11", _CARD_POINT),
    Piece("score", 1, "the score / 31; with four cards, the best that a legal discard leaves", _HALF_POINT),
    Piece(
        "score_with_top",
        1,
        "the best score after taking the top discard / 31; 0 if that cannot be",
        _HALF_POINT,
    ),
    Piece("score_steps", SCORE_STEPS, "score ≥ 15, 16, … 30"),
    Piece("phase", PLAYING_PHASES, "throw down, show, draw, discard, one-hot; all 0 at the end"),
    Piece("knocked", 1, "somebody has knocked"),
    Piece("turn", 1, "turns played in this hand / `max_turns`, at most 1", FRACTION),
    Piece("laps", 1, "turns played for each player still in / 10, at most 1", FRACTION),
    Piece("lap_steps", LAP_STEPS, "whole laps played ≥ 1, 2, … 5"),
    Piece("stock", 1, "cards in the stock / 52", 1 / NUM_CARDS),
    Piece("players", 1, "players still in / 9", 1 / MAX_PLAYERS),
    Piece("match", 1, '`episode="match"`'),
    Piece("pays_win", 1, '`reward="win"`'),
    Piece("three_of_a_kind", 1, "0, 0.5 or 1 for `None`, 30 or 30.5", 0.5),
    Piece("straight_flush", 1, "the option"),
    Piece("min_knock", 1, "the option / 31", _HALF_POINT),
    Piece("knock_penalty", 1, "1 − 1 / the option", FRACTION),
    Piece("stand_pat", 1, "the option"),
    Piece("stock_out", 1, '0, 0.5 or 1 for `"showdown"`, `"reshuffle"` or `"redeal"`', 0.5),
)
_COMMON_MEMORY = (
    Piece("buried", NUM_CARDS, "1 for each card under the top discard, or left out of the deck"),
)
_SEAT = (
    Piece("life_steps", LIFE_STEPS, "lives it must lose to go out ≥ 1, 2, 3, 4; all 0 once out"),
    Piece("pennies", 1, "pennies / (pennies + 3)", FRACTION),
    Piece("dealer", 1, "it dealt this hand"),
    Piece("knocker", 1, "it has knocked"),
    Piece("to_move", 1, "it is to move"),
    Piece("plays_next", 1, "it is the first seat still in to the observer's left"),
    Piece("finished", 1, "it has knocked, or had its turn since the knock"),
)
_SEAT_MEMORY = (
    Piece(
        "cards", NUM_CARDS, "1: took it and holds it; else 0.5: threw it; else 0.25: passed it over", PASSED
    ),
    Piece("took_totals", NUM_SUITS, "points that it took and holds, in each suit / 41", _SUIT_POINT),
    Piece("threw_best", NUM_SUITS, "points of the best card it threw, in each suit / 11", _SUIT_BEST_POINT),
    Piece(
        "passed_best",
        NUM_SUITS,
        "points of the best card it passed over, in each suit / 11",
        _SUIT_BEST_POINT,
    ),
    Piece("draws", 1, "its draws from the stock in this hand / 10, at most 1", 1 / COUNT_SCALE),
    Piece("takes", 1, "discards it took in this hand / 10, at most 1", 1 / COUNT_SCALE),
    Piece("took_last", 1, "its latest card came from the discard pile"),
    Piece("threw_last", 1, "points of its latest discard / 11", _CARD_POINT),
)
_TURNS = (
    Piece("upcard", CARD_FLAGS, "the card that began the pile: its suit, then its rank, each one-hot"),
    *(
        Piece(
            f"turn_{back}_back", TURN_STARTS + CARD_FLAGS, "draw, take, knock or pass; then the card thrown"
        )
        for back in range(RECALLED_TURNS)
    ),
)
_PAST_SEAT = (
    Piece("last_cards", NUM_CARDS, "1 for each card that it showed"),
    Piece("last_score", 1, "their score / 31", _HALF_POINT),
    Piece("last_score_steps", SCORE_STEPS, "that score ≥ 15, 16, … 30"),
    Piece("last_lost", 1, "it lost a life or more"),
    Piece("last_dealer", 1, "it dealt"),
    Piece("last_knocker", 1, "it knocked or threw down"),
    Piece("last_turns", 1, "cards that it drew or took / 10, at most 1", 1 / COUNT_SCALE),
    Piece("last_takes", 1, "cards that it took / 10, at most 1", 1 / COUNT_SCALE),
    *(
        piece
        for back in range(RECALLED_TURNS)
        for piece in (
            Piece(
                f"last_turn_{back}",
                TURN_STARTS + CARD_FLAGS + SUITED_FLAGS,
                "draw, take, knock or pass; the suit and the rank thrown; then three flags: the top discard "
                "was in its suit, the card thrown was in its suit, and that card was in the next seat's",
            ),
            Piece(
                f"last_turn_{back}_points", 2, "points of that top discard and card thrown / 11", _CARD_POINT
            ),
        )
    ),
    Piece("knocks", 1, "its knocks so far / (that + 3)", _SHARE),
    Piece("knock_rate", 1, "the share of its hands in which it knocked", _SHARE),
    Piece("failed_knock_rate", 1, "the share of its knocks that cost it lives", _SHARE),
    Piece("mean_knock", 1, "the mean score with which it knocked / 31", _SHARE),
    Piece("lowest_knock", 1, "the lowest such score / 31", _HALF_POINT),
    Piece(
        "knocks_by_score",
        len(KNOCK_SCORE_BANDS),
        "the shares of its knocks with under 18, 18–20, 21–23, 24–26, 27–28, and more",
        _SHARE,
    ),
    Piece(
        "knocks_by_turn",
        len(KNOCK_TURN_BANDS),
        "the shares of its hands in which it knocked after 0, 1, 2, 3–4, and more turns of its own",
        _SHARE,
    ),
    Piece("mean_other_score", 1, "the mean score that it showed when it had not knocked / 31", _SHARE),
    Piece("take_rate", 1, "the share of its new cards that came from the discard pile", _SHARE),
    Piece(
        "high_throw_rate",
        1,
        "cards of 10 or 11 points that it threw, each once a hand / its discards",
        _SHARE,
    ),
    Piece("loss_rate", 1, "lives that it lost / (its hands × `knock_penalty`)", _SHARE),
)
_PAST = (
    Piece("last_upcard", CARD_FLAGS, "the card that began the last hand's pile: its suit, then its rank"),
    Piece("last_ending", 6, "knock, 31, throw down, stock out, turn limit or redeal, one-hot"),
    Piece("fresh", 1, "the observer has not yet drawn or taken a card in the hand in play"),
    Piece("hands", 1, "hands that have ended / (that + 10)", _SHARE),
    Piece("progress", 1, "hands that have ended / the series' `hands`; 0 in a match", _SHARE),
)


def _counted(name: str, size: int, meaning: str, most: int = 1) -> Piece:
    """A piece of the sorted encoding: whole counts, times 1 / `most` in single precision."""
    return Piece(name, size, meaning, float(np.float32(1 / most)))


_ACE, _HALVES, _FOUR_CARDS = max(RANK_POINTS), 2 * MAX_SCORE, sum(sorted(RANK_POINTS)[-NUM_PLACES:])
# What is remembered has a smaller unit than the cards in hand, or stock learners would fit its noise.
_SORTED_COMMON = (
    _counted("points", NUM_PLACES, "by place, the card's points / 11; 0 for an empty place", _ACE),
    _counted("score_without", NUM_PLACES, "by place, the score of the other cards / 31", _HALVES),
    _counted("ranks", NUM_PLACES, "by place, the card's rank / 13 if ranks count, else 0", NUM_RANKS),
    _counted("suit_totals", NUM_SUITS, "by suit, the points held / 41", _FOUR_CARDS),
    _counted("suit_counts", NUM_SUITS, "by suit, the cards held / 4", NUM_PLACES),
    _counted("top", NUM_SUITS, "by suit, the top discard's points / 11", _ACE),
    _counted("top_points", 1, "the same, whatever its suit", _ACE),
    _counted("top_rank", 1, "its rank / 13 if ranks count, else 0", NUM_RANKS),
    _counted("top_gain", 1, "what it would add to the score of three cards / 11, from 0 to 1", 2 * _ACE),
    _counted("score", 1, "the score / 31; with four cards, the best that a legal discard leaves", _HALVES),
    _counted("laps", 1, "whole laps played / 10, at most 1", COUNT_SCALE),
    _counted("turns_left", 1, "turns until `max_turns` / 10, from 0 to 1", COUNT_SCALE),
    _counted("stock", 1, "cards in the stock / 52", NUM_CARDS),
    _counted("score_below", SCORE_STEPS, "score < 15, 16, … 30"),
    _counted("lap_steps", LAP_STEPS, "whole laps played ≥ 1, 2, … 5"),
)
_SORTED_COMMON_MEMORY = (
    _counted("unseen_totals", NUM_SUITS, "by suit, the points of the unseen cards / 95", sum(RANK_POINTS)),
    _counted("unseen_best", NUM_SUITS, "by suit, the points of the best of them / 41", _FOUR_CARDS),
)
_SORTED_SEAT = (
    _counted("lives", 1, "lives it must lose to go out / (that + 3), rounded down to 200ths", SHARE_STEPS),
    _counted("dealer", 1, "it dealt this hand"),
    _counted("knocker", 1, "it has knocked"),
)
_SORTED_SEAT_MEMORY = (
    _counted("took_totals", NUM_SUITS, "by suit, the points that it took and holds / 41", _FOUR_CARDS),
    _counted("threw_best", NUM_SUITS, "by suit, the points of the best card it threw / 41", _FOUR_CARDS),
    _counted("passed_best", NUM_SUITS, "the same for the cards that it passed over", _FOUR_CARDS),
    _counted("draws", 1, "its draws from the stock in this hand / 10, at most 1", COUNT_SCALE),
    _counted("takes", 1, "discards it took in this hand / 10, at most 1", COUNT_SCALE),
    _counted("threw_last", 1, "the points of its latest discard / 41", _FOUR_CARDS),
)


def _sorted_card(name: str) -> tuple[Piece, ...]:
    return (
        _counted(f"{name}_suit", NUM_SUITS, "1 for the card's suit, and for any suit that ties with it"),
        _counted(f"{name}_points", 1, "its points / 11", _ACE),
        _counted(f"{name}_rank", 1, "its rank / 13 if ranks count, else 0", NUM_RANKS),
    )


_SORTED_TURNS = _sorted_card("upcard") + tuple(
    piece
    for name in (f"turn_{back}_back" for back in range(RECALLED_TURNS))
    for piece in (_counted(name, TURN_STARTS, "draw, take, knock or pass"), *_sorted_card(name))
)
# The last hand's suits mean nothing in this one, so the sorted past is the other without its cards.
_SORTED_PAST_SEAT = tuple(
    piece._replace(size=TURN_STARTS + SUITED_FLAGS)
    if piece.size == TURN_STARTS + CARD_FLAGS + SUITED_FLAGS
    else piece
    for piece in _PAST_SEAT
    if piece.name != "last_cards"
)
_SORTED_PAST = tuple(piece for piece in _PAST if piece.name != "last_upcard")


def state_pieces(num_players: int) -> tuple[Piece, ...]:
    """A row of an env's `states()`, in either encoding. `seat_0` is the seat to move."""
    return (
        *(Piece(f"seat_{place}.cards", NUM_CARDS, "1 for each card held") for place in range(num_players)),
        Piece("stock", NUM_CARDS, "1 for each card in the stock"),
        *(
            Piece(f"seat_{place}.score", 1, "its score / 31; 0 once out", _HALF_POINT)
            for place in range(1, num_players)
        ),
    )


def block_slices(pieces: tuple[Piece, ...], start: int = 0) -> dict[str, slice]:
    """Where each piece lies, in a block that begins at `start`."""
    slices = {}
    for piece in pieces:
        slices[piece.name] = slice(start, start + piece.size)
        start += piece.size
    return slices


@dataclass(frozen=True, repr=False)
class Layout:
    """A vector of a common block, a block for each seat from the observer's on, and the action mask.

    One with a past has a `past_seat` block for each seat, and then a `past` block, before all that.
    """

    name: str
    version: int
    common: tuple[Piece, ...]
    seat: tuple[Piece, ...]
    past: tuple[Piece, ...] = ()
    past_seat: tuple[Piece, ...] = ()

    @property
    def id(self) -> str:
        """The name and the version, as model files record them."""
        return f"{self.name}-v{self.version}"

    @property
    def encoding(self) -> str:
        """The `encoding` option that gives this layout."""
        return "sorted" if self.name.startswith("sorted") else "cards"

    @property
    def memory(self) -> Memory:
        """The `memory` option that gives this layout."""
        named = next((name for name in NAMED_MEMORIES if self.name.endswith(name)), None)
        return named or not self.name.endswith("no-memory")

    @functools.cached_property
    def num_actions(self) -> int:
        """The size of the action space, and of the mask that ends the vector."""
        return NUM_SORTED_ACTIONS if self.encoding == "sorted" else NUM_ACTIONS

    @functools.cached_property
    def common_size(self) -> int:
        return sum(piece.size for piece in self.common)

    @functools.cached_property
    def seat_size(self) -> int:
        return sum(piece.size for piece in self.seat)

    @functools.cached_property
    def _past_sizes(self) -> tuple[int, int]:
        return sum(piece.size for piece in self.past), sum(piece.size for piece in self.past_seat)

    def past_size(self, num_players: int) -> int:
        """Where the common block begins."""
        return self._past_sizes[0] + num_players * self._past_sizes[1]

    def pieces(self, num_players: int) -> tuple[Piece, ...]:
        """All that come before the action mask, in order."""
        return self.past_seat * num_players + self.past + self.common + self.seat * num_players

    def size(self, num_players: int) -> int:
        """The vector's length at a table of this size."""
        return (
            self.past_size(num_players) + self.common_size + num_players * self.seat_size + self.num_actions
        )

    def compact_size(self, num_players: int) -> int:
        """A compact vector has a byte for each number, and then a float32 for each that is a FRACTION."""
        return self.size(num_players) + 4 * sum(piece.unit == FRACTION for piece in self.pieces(num_players))

    def slices(self, num_players: int) -> dict[str, slice]:
        """Where each named piece lies. `seat_0.…` is the observer, and `seat_1.…` is to its left."""
        places = range(whole_number("num_players", num_players, 2, MAX_PLAYERS))

        def by_seat(block: tuple[Piece, ...]) -> list[Piece]:
            return [piece._replace(name=f"seat_{place}.{piece.name}") for place in places for piece in block]

        mask = Piece("action_mask", self.num_actions, "")
        return block_slices((*by_seat(self.past_seat), *self.past, *self.common, *by_seat(self.seat), mask))

    def players_for(self, size: int) -> int | None:
        """The number of players that gives vectors of this length, if any does."""
        players, rest = divmod(size - self.size(0), self.size(1) - self.size(0))
        return players if rest == 0 and 2 <= players <= MAX_PLAYERS else None

    def __repr__(self) -> str:
        return f"Layout({self.id!r})"


NO_MEMORY = Layout("no-memory", 0, _COMMON, _SEAT)
# Remembered pieces come last in a block, so that the others lie at the same places within it in both.
STANDARD = Layout("standard", 0, _COMMON + _COMMON_MEMORY, _SEAT + _SEAT_MEMORY)
RECALL = Layout("recall", 0, _TURNS + STANDARD.common, STANDARD.seat)
LAST_HAND = Layout("last-hand", 0, STANDARD.common, STANDARD.seat, _PAST, _PAST_SEAT)
SORTED_NO_MEMORY = Layout("sorted-no-memory", 0, _SORTED_COMMON, _SORTED_SEAT)
SORTED = Layout("sorted", 0, _SORTED_COMMON + _SORTED_COMMON_MEMORY, _SORTED_SEAT + _SORTED_SEAT_MEMORY)
SORTED_RECALL = Layout("sorted-recall", 0, _SORTED_TURNS + SORTED.common, SORTED.seat)
SORTED_LAST_HAND = Layout("sorted-last-hand", 0, SORTED.common, SORTED.seat, _SORTED_PAST, _SORTED_PAST_SEAT)
LAYOUTS = {
    layout.id: layout
    for layout in (
        NO_MEMORY,
        STANDARD,
        RECALL,
        LAST_HAND,
        SORTED_NO_MEMORY,
        SORTED,
        SORTED_RECALL,
        SORTED_LAST_HAND,
    )
}
NAMED_MEMORIES = ("recall", "last-hand")
_BY_OPTIONS = {(layout.memory, layout.encoding): layout for layout in LAYOUTS.values()}


def memory_asked(memory: Memory | None, rules: Rules) -> Memory:
    """An env's `memory` option, where None stands for what suits the episode."""
    if memory is None:
        return LAST_HAND.name if rules.episode == "series" else True
    return memory


def encoding_named(encoding: str) -> str:
    """An `encoding` option, checked."""
    return one_of("encoding", encoding, ENCODINGS)


def layout_for(memory: Memory = True, encoding: str = "cards") -> Layout:
    """The layout that an env's `memory` and `encoding` options stand for."""
    spelled = memory.lower().replace("_", "-") if isinstance(memory, str) else memory
    if not (isinstance(spelled, bool | np.bool_) or spelled in NAMED_MEMORIES):
        names = " or ".join(map(repr, NAMED_MEMORIES))
        raise ValueError(f"memory must be True or False, or {names}, not {memory!r}")
    return _BY_OPTIONS[spelled, encoding_named(encoding)]


def layout_named(id: str) -> Layout:
    """The layout with this id. ValueError if this release has none."""
    return LAYOUTS[one_of("observation layout", id, tuple(LAYOUTS))]


def observation_size(num_players: int, memory: Memory = True, encoding: str = "cards") -> int:
    """The length of the vector that an env with these options gives."""
    return layout_for(memory, encoding).size(num_players)


def observation_layout(
    num_players: int = 2, memory: Memory = True, encoding: str = "cards"
) -> dict[str, slice]:
    """Find the named pieces of the observation vector.

    Args:
        num_players: The players at the table.
        memory: The env's option of that name.
        encoding: The env's option of that name, which is `"sorted"` for the `-v1` ids.

    Returns:
        Each piece's slice of the vector, by a name such as `"hand"` or `"seat_1.knocker"`.
    """
    return layout_for(memory, encoding).slices(num_players)


def expand_observations(compact: Any, memory: Memory = True, encoding: str = "cards") -> Any:
    """Turn the bytes that an env with `compact=True` gave into the usual vectors.

    Args:
        compact: A uint8 NumPy array or torch tensor of any shape, whose last axis is the observation.
        memory: The env's option of that name.
        encoding: The env's option of that name, which is `"sorted"` for the `-v1` ids.

    Returns:
        A float32 array of the same kind, on the same device. NumPy's is exactly what the env would have
            given; torch's may differ in the last bit.
    """
    if not str(getattr(compact, "dtype", "")).endswith("uint8") or not compact.ndim:
        kind = getattr(compact, "dtype", type(compact).__name__)
        raise ValueError(f"compact observations are arrays or tensors of uint8, not {kind}")
    units, fractions = _expansion(layout_for(memory, encoding), compact.shape[-1])
    counts, tail = compact[..., : len(units)], compact[..., len(units) :]
    if type(compact).__module__.partition(".")[0] == "torch":
        return _expand_tensors(counts, tail, layout_for(memory, encoding))
    floats = np.multiply(counts, units, out=np.empty(counts.shape, np.float32), casting="same_kind")
    if len(fractions):
        floats[..., fractions] = np.ascontiguousarray(tail).view(np.float32)
    return floats


def _expand_tensors(counts: Any, tail: Any, layout: Layout) -> Any:
    import torch

    units, fractions = _expansion_on(counts.device, layout, counts.shape[-1] + tail.shape[-1])
    floats = counts * units
    if len(fractions):
        floats[..., fractions] = tail.clone(memory_format=torch.contiguous_format).view(torch.float32)
    return floats


@functools.cache
def _expansion_on(device: Any, layout: Layout, width: int) -> tuple[Any, Any]:
    import torch

    units, fractions = _expansion(layout, width)
    with torch.inference_mode(False):
        return torch.tensor(units, dtype=torch.float32, device=device), torch.tensor(fractions, device=device)


@functools.cache
def _expansion(layout: Layout, width: int) -> tuple[Array, Array]:
    """Each element's unit, and the places of the fractions in the order of the tail."""
    for players in range(2, MAX_PLAYERS + 1):
        if layout.compact_size(players) == width:
            pieces = layout.pieces(players)
            units = np.ones(layout.size(players))
            listed = np.repeat([piece.unit for piece in pieces], [piece.size for piece in pieces])
            units[: len(listed)] = listed
            return units, np.flatnonzero(units == FRACTION)[::-1].copy()
    raise ValueError(f"no compact observation of the layout {layout.id} has {width} bytes; check its options")
