"""A view as the vector of the `"cards"` encoding, which `scat_env.observation` lays out."""

from collections import namedtuple
from typing import Any

import numpy as np

from ..arrays import Array
from ..cards import DRAW_STOCK, HAND_SIZE, NUM_ACTIONS, NUM_CARDS, NUM_RANKS, NUM_SUITS, PASS, RANK_POINTS
from ..observation import (
    CARD_FLAGS,
    COUNT_SCALE,
    LAP_STEPS,
    LIFE_STEPS,
    LIVES_SCALE,
    LOWEST_SCORE_STEP,
    NO_MEMORY,
    PASSED,
    PLAYING_PHASES,
    RECALLED_TURNS,
    SCORE_STEPS,
    STANDARD,
    THREW,
    TOOK,
    TURN_STARTS,
    Piece,
    block_slices,
)
from ..rules import MAX_LIVES
from .deal import left_of
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, count_bits, lowest_bit
from .jit.vectors import (
    highest_byte,
    write_bits,
    write_by_suit,
    write_count,
    write_flag,
    write_fraction,
    write_levels,
)
from .sets import (
    bests_by_suit,
    bit,
    card_points,
    has,
    ranks_in,
    seat_count,
    totals_by_suit,
    variant_score,
    without_lowest,
)
from .showdown import lives_to_lose
from .state import DISCARDING, HALVES_PER_POINT, NO_CARD, NOBODY, SeatView, Struct


def places_and_units(*blocks: tuple[Piece, ...]) -> tuple[Any, Any]:
    """Where each piece begins within its block, and its unit, as named tuples that compiled code can read."""
    starts = {name: place.start for block in blocks for name, place in block_slices(block).items()}
    pieces = namedtuple("pieces", starts)  # type: ignore[misc]
    return pieces(*starts.values()), pieces(*(piece.unit for block in blocks for piece in block))


AT, UNIT = places_and_units(STANDARD.common)
SEAT_AT, SEAT_UNIT = places_and_units(STANDARD.seat)
_COMMON_SIZE, _COMMON_SIZE_FORGETFUL = STANDARD.common_size, NO_MEMORY.common_size
_SEAT_SIZE, _SEAT_SIZE_FORGETFUL = STANDARD.seat_size, NO_MEMORY.seat_size
_CARD_LEVELS = tuple(round(level / SEAT_UNIT.cards) for level in (TOOK, THREW, PASSED))
# A compact vector's tail holds the fractions, backwards from its end. Each seat's pennies follow these.
_TURN_FROM_END, _LAPS_FROM_END, _PENALTY_FROM_END, _PENNIES_FROM_END = 1, 2, 3, 4
_LIVES = np.arange(MAX_LIVES + 1)  # these two are looked up, as a division is slow
_PENNIES = (_LIVES / (_LIVES + LIVES_SCALE)).astype(np.float32)
_PENALTIES = (1 - 1 / _LIVES.clip(1)).astype(np.float32)
# By card, with NO_CARD last: as a set, as `totals_by_suit` counts it, and as its suit's and rank's flags.
_SUITS, _RANKS = np.divmod(np.arange(NUM_CARDS), NUM_RANKS)
_AS_SET = np.append(1 << np.arange(NUM_CARDS), 0)
_AS_TOTALS = np.append(np.array(RANK_POINTS)[_RANKS] << 8 * _SUITS, 0)
_AS_FLAGS = np.append(1 << _SUITS | 1 << NUM_SUITS + _RANKS, 0)
_DECK_ORDER = 0x03020100
_HALF_WAY_TRIPLE = 30 * HALVES_PER_POINT
_TURN_FLAGS = TURN_STARTS + CARD_FLAGS


@rule
def card_flags(card: int) -> int:
    """A bit for its suit and a bit for its rank; none for NO_CARD."""
    return _AS_FLAGS[card]


@rule
def steps(count: int, most: int) -> int:
    """A thermometer: the lowest `count` bits."""
    return bit(min(max(count, 0), most)) - 1


@rule
def score_steps(score: int) -> int:
    return steps(score // HALVES_PER_POINT - LOWEST_SCORE_STEP + 1, SCORE_STEPS)


@rule
def turn_flag(start: int) -> int:
    """A bit for the action that began a turn: draw, take, knock or pass."""
    return bit(TURN_STARTS - 1 if start == PASS else start - DRAW_STOCK)


@rule
def turn_before(log: Array, end: int) -> tuple[int, int, int]:
    """The turn whose actions end here: its `turn_flag`, the card thrown or NO_CARD, and where it begins."""
    discarded = log[end - 1] < NUM_CARDS
    begin = end - 1 - discarded
    return turn_flag(as_int(log[begin])), as_int(log[end - 1] if discarded else NO_CARD), begin


@rule
def turns_begun(public: Struct) -> int:
    return public.turn + (public.phase == DISCARDING)


@rule
def _score(rules: Struct, cards: int, totals: int) -> int:
    """`hand_score`, given the cards' totals by suit."""
    score = highest_byte(totals) * HALVES_PER_POINT
    if rules.three_of_a_kind or rules.straight_flush:
        return max(score, variant_score(rules, cards))
    return score


@rule
def _encode_hand(view: SeatView, out: Array) -> None:
    """It takes the same path for three cards and for four, as the CPU cannot foresee which it will be."""
    public, rules, hand, totals = view.public, view.public.rules, view.hand, totals_by_suit(view.hand)
    write_bits(out, AT.hand, NUM_CARDS, hand)
    write_bits(out, AT.score_without, NUM_CARDS, 0)
    top, top_total = _AS_SET[public.top], _AS_TOTALS[public.top]
    score = with_top = 0
    rest = hand
    for _ in range(HAND_SIZE + 1 if hand else 0):
        card = lowest_bit(rest)
        others, others_totals = hand & ~bit(card), totals - _AS_TOTALS[card]
        left = _score(rules, others, others_totals)
        write_count(out, AT.score_without + card, left, UNIT.score_without)
        score = max(score, left * (card != public.just_taken))
        with_top = max(with_top, _score(rules, others | top, others_totals + top_total))
        rest = without_lowest(rest) | rest * (count_bits(rest) == 1)  # the last of three comes twice
    three_held = count_bits(hand) == HAND_SIZE
    score = max(score, _score(rules, hand, totals) * three_held)
    with_top *= three_held & (top != 0)
    counts = 0
    for suit in range(NUM_SUITS):
        counts |= count_bits(ranks_in(hand, suit)) << 8 * suit
    write_by_suit(out, AT.suit_totals, totals, _DECK_ORDER, UNIT.suit_totals)
    write_by_suit(out, AT.suit_counts, counts, _DECK_ORDER, UNIT.suit_counts)
    write_count(out, AT.score, score, UNIT.score)
    write_count(out, AT.score_with_top, with_top, UNIT.score_with_top)
    write_bits(out, AT.score_steps, SCORE_STEPS, score_steps(score))


@rule
def _encode_table(public: Struct, out: Array) -> None:
    top, players = as_int(public.top), count_bits(public.in_game)
    write_bits(out, AT.top_suit, CARD_FLAGS, card_flags(top))  # and top_rank
    write_count(out, AT.top_points, card_points(top), UNIT.top_points)
    write_bits(out, AT.phase, PLAYING_PHASES, bit(as_int(public.phase)))
    write_flag(out, AT.knocked, public.knocker != NOBODY)
    write_fraction(
        out, AT.turn, min(public.turn, public.rules.max_turns) / public.rules.max_turns, _TURN_FROM_END
    )
    laps = public.turn / players
    write_fraction(out, AT.laps, min(laps * (1 / COUNT_SCALE), 1.0), _LAPS_FROM_END)
    write_bits(out, AT.lap_steps, LAP_STEPS, steps(int(laps), LAP_STEPS))
    write_count(out, AT.stock, public.stock_size, UNIT.stock)
    write_count(out, AT.players, players, UNIT.players)


@rule
def _encode_rules(rules: Struct, out: Array) -> None:
    write_flag(out, AT.match, rules.match)
    write_flag(out, AT.pays_win, rules.pays_win)
    write_count(
        out, AT.three_of_a_kind, max(0, rules.three_of_a_kind - _HALF_WAY_TRIPLE + 1), UNIT.three_of_a_kind
    )
    write_flag(out, AT.straight_flush, rules.straight_flush)
    write_count(out, AT.min_knock, rules.min_knock, UNIT.min_knock)
    write_fraction(out, AT.knock_penalty, _PENALTIES[rules.knock_penalty], _PENALTY_FROM_END)
    write_flag(out, AT.stand_pat, rules.stand_pat)
    write_count(out, AT.stock_out, rules.stock_out, UNIT.stock_out)


@rule
def _finished_seats(public: Struct) -> int:
    """The knocker, and the seats from there up to the one to move."""
    from_knocker, before_mover = -bit(max(public.knocker, 0)), bit(max(public.to_move, 0)) - 1
    between = from_knocker & before_mover if public.knocker < public.to_move else from_knocker | before_mover
    return (between & public.in_game) * (min(public.knocker, public.to_move) != NOBODY)


@rule
def _encode_seat(view: SeatView, seat: int, place: int, finished: int, out: Array) -> None:
    public = view.public
    pennies = public.seats[seat].lives
    write_bits(out, SEAT_AT.life_steps, LIFE_STEPS, steps(lives_to_lose(public, seat), LIFE_STEPS))
    write_fraction(out, SEAT_AT.pennies, _PENNIES[pennies], _PENNIES_FROM_END + place)
    write_flag(out, SEAT_AT.dealer, seat == public.dealer)
    write_flag(out, SEAT_AT.knocker, seat == public.knocker)
    write_flag(out, SEAT_AT.to_move, seat == public.to_move)
    write_flag(out, SEAT_AT.plays_next, seat == left_of(public, view.seat))
    write_flag(out, SEAT_AT.finished, has(finished, seat))


@rule
def _encode_memory(known: Struct, out: Array) -> None:
    took, threw, passed = known.took, known.threw, known.passed
    write_levels(out, SEAT_AT.cards, NUM_CARDS, (took, threw, passed), _CARD_LEVELS, SEAT_UNIT.cards)
    write_by_suit(out, SEAT_AT.took_totals, totals_by_suit(took), _DECK_ORDER, SEAT_UNIT.took_totals)
    write_by_suit(out, SEAT_AT.threw_best, bests_by_suit(threw), _DECK_ORDER, SEAT_UNIT.threw_best)
    write_by_suit(out, SEAT_AT.passed_best, bests_by_suit(passed), _DECK_ORDER, SEAT_UNIT.passed_best)
    write_count(out, SEAT_AT.draws, min(as_int(known.draws), COUNT_SCALE), SEAT_UNIT.draws)
    write_count(out, SEAT_AT.takes, min(as_int(known.takes), COUNT_SCALE), SEAT_UNIT.takes)
    write_flag(out, SEAT_AT.took_last, known.took_last)
    write_count(out, SEAT_AT.threw_last, card_points(as_int(known.threw_last)), SEAT_UNIT.threw_last)


@shared_rule
def encode(view: SeatView, memory: bool, out: Array) -> int:
    """Write every element of `out`, and return the legal actions."""
    public = view.public
    _encode_hand(view, out)
    _encode_table(public, out)
    _encode_rules(public.rules, out)
    if memory:
        write_bits(out, AT.buried, NUM_CARDS, public.buried | ~public.rules.deck)
    start = _COMMON_SIZE if memory else _COMMON_SIZE_FORGETFUL
    seat, finished = view.seat, _finished_seats(public)
    for place in range(seat_count(public)):
        block = out[start:]
        _encode_seat(view, seat, place, finished, block)
        if memory:
            _encode_memory(public.seats[seat], block)
        start += _SEAT_SIZE if memory else _SEAT_SIZE_FORGETFUL
        seat = seat + 1 if seat + 1 < public.rules.num_players else 0
    write_bits(out, start, NUM_ACTIONS, view.legal)
    return view.legal


@rule
def encode_turns(view: SeatView, log: Array, out: Array) -> None:
    """The latest turns in order, which `memory="recall"` puts before the rest."""
    public, end = view.public, as_int(view.public.logged)
    write_bits(out, 0, CARD_FLAGS, card_flags(as_int(public.upcard)))
    for back in range(RECALLED_TURNS):
        flags = 0
        if back < turns_begun(public):
            flags, card, end = turn_before(log, end)
            flags |= card_flags(card) << TURN_STARTS
        write_bits(out, CARD_FLAGS + back * _TURN_FLAGS, _TURN_FLAGS, flags)
