"""The observation's layout, declared once: the encoder, the spaces and the docs all read it."""

from typing import NamedTuple

from .cards import NUM_ACTIONS, NUM_CARDS, NUM_RANKS, NUM_SUITS
from .checks import flag, whole_number
from .rules import MAX_PLAYERS

LOWEST_SCORE_STEP = 15
SCORE_STEPS = 16
LAP_STEPS = 5
LIFE_STEPS = 4
PLAYING_PHASES = 4
COUNT_SCALE = 10
TOOK, THREW, PASSED = 1.0, 0.5, 0.25


class Piece(NamedTuple):
    name: str
    size: int
    meaning: str
    memory: bool = False  # present only with memory=True


# Remembered pieces come last in a block, so that `memory` moves no other piece within it.
COMMON_PIECES = (
    Piece("hand", NUM_CARDS, "1 for each card held; all 0 while the cards are hidden"),
    Piece("score_without", NUM_CARDS, "for each card held, the score of the others / 31"),
    Piece("top_suit", NUM_SUITS, "the top discard's suit, one-hot"),
    Piece("top_rank", NUM_RANKS, "the top discard's rank, one-hot"),
    Piece("suit_totals", NUM_SUITS, "points held in each suit / 41"),
    Piece("suit_counts", NUM_SUITS, "cards held in each suit / 4"),
    Piece("top_points", 1, "the top discard's points / 11"),
    Piece("score", 1, "the score / 31; with four cards, the best that a legal discard leaves"),
    Piece("score_with_top", 1, "the best score after taking the top discard / 31; 0 if that cannot be"),
    Piece("score_steps", SCORE_STEPS, "score ≥ 15, 16, … 30"),
    Piece("phase", PLAYING_PHASES, "throw down, show, draw, discard, one-hot; all 0 at the end"),
    Piece("knocked", 1, "somebody has knocked"),
    Piece("turn", 1, "turns played in this hand / `max_turns`, at most 1"),
    Piece("laps", 1, "turns played for each player still in / 10, at most 1"),
    Piece("lap_steps", LAP_STEPS, "whole laps played ≥ 1, 2, … 5"),
    Piece("stock", 1, "cards in the stock / 52"),
    Piece("players", 1, "players still in / 9"),
    Piece("match", 1, '`episode="match"`'),
    Piece("pays_win", 1, '`reward="win"`'),
    Piece("three_of_a_kind", 1, "0, 0.5 or 1 for `None`, 30 or 30.5"),
    Piece("straight_flush", 1, "the option"),
    Piece("min_knock", 1, "the option / 31"),
    Piece("knock_penalty", 1, "1 − 1 / the option"),
    Piece("stand_pat", 1, "the option"),
    Piece("stock_out", 1, '0, 0.5 or 1 for `"showdown"`, `"reshuffle"` or `"redeal"`'),
    Piece("buried", NUM_CARDS, "1 for each card under the top discard, or left out of the deck", True),
)
SEAT_PIECES = (
    Piece("life_steps", LIFE_STEPS, "lives it must lose to go out ≥ 1, 2, 3, 4; all 0 once out"),
    Piece("pennies", 1, "pennies / (pennies + 3)"),
    Piece("dealer", 1, "it dealt this hand"),
    Piece("knocker", 1, "it has knocked"),
    Piece("to_move", 1, "it is to move"),
    Piece("plays_next", 1, "it is the first seat still in to the observer's left"),
    Piece("finished", 1, "it has knocked, or had its turn since the knock"),
    Piece("cards", NUM_CARDS, "1: took it and holds it; else 0.5: threw it; else 0.25: passed it over", True),
    Piece("took_totals", NUM_SUITS, "points that it took and holds, in each suit / 41", True),
    Piece("threw_best", NUM_SUITS, "points of the best card it threw, in each suit / 11", True),
    Piece("passed_best", NUM_SUITS, "points of the best card it passed over, in each suit / 11", True),
    Piece("draws", 1, "its draws from the stock in this hand / 10, at most 1", True),
    Piece("takes", 1, "discards it took in this hand / 10, at most 1", True),
    Piece("took_last", 1, "its latest card came from the discard pile", True),
    Piece("threw_last", 1, "points of its latest discard / 11", True),
)


def block_slices(pieces: tuple[Piece, ...], memory: bool = True) -> dict[str, slice]:
    """Where each piece lies within its block."""
    slices, start = {}, 0
    for piece in pieces:
        if memory or not piece.memory:
            slices[piece.name] = slice(start, start + piece.size)
            start += piece.size
    return slices


def block_size(pieces: tuple[Piece, ...], memory: bool = True) -> int:
    return sum(piece.size for piece in pieces if memory or not piece.memory)


_BLOCK_SIZES = {
    memory: (block_size(COMMON_PIECES, memory), block_size(SEAT_PIECES, memory)) for memory in (False, True)
}


def observation_size(num_players: int, memory: bool = True) -> int:
    common, seat = _BLOCK_SIZES[memory]
    return common + num_players * seat + NUM_ACTIONS


def observation_layout(num_players: int = 2, memory: bool = True) -> dict[str, slice]:
    """Where each named piece lies in the vector. `seat_0.…` is the observer, `seat_1.…` is to its left."""
    num_players = whole_number("num_players", num_players, 2, MAX_PLAYERS)
    start, seat_size = _BLOCK_SIZES[flag("memory", memory)]
    layout = block_slices(COMMON_PIECES, memory)
    for place in range(num_players):
        for name, where in block_slices(SEAT_PIECES, memory).items():
            layout[f"seat_{place}.{name}"] = slice(start + where.start, start + where.stop)
        start += seat_size
    layout["action_mask"] = slice(start, start + NUM_ACTIONS)
    return layout
