"""A view as the vector of the `"sorted"` encoding, which `scat_env.observation` lays out."""

import numpy as np

from ..arrays import Array
from ..cards import HAND_SIZE, NUM_CARDS, NUM_PLACES, NUM_RANKS, NUM_SORTED_ACTIONS, NUM_SUITS, RANK_POINTS
from ..observation import (
    COUNT_SCALE,
    LAP_STEPS,
    LIFE_STEPS,
    LIVES_SCALE,
    RECALLED_TURNS,
    SCORE_STEPS,
    SHARE_STEPS,
    SORTED,
    SORTED_NO_MEMORY,
    SORTED_RECALL,
    TURN_STARTS,
)
from ..rules import MAX_LIVES
from .encoding import (
    AS_SET,
    AS_TOTALS,
    places_and_units,
    score_from_totals,
    score_steps,
    steps,
    triple_level,
    turn_before,
    turns_begun,
)
from .jit import rule
from .jit.intrinsics import as_int, count_bits, write_bits
from .jit.memory import stack_array
from .sets import card_points, has, totals_by_suit, without_lowest
from .showdown import lives_to_lose
from .sorting import (
    MOST_WORDS,
    SEAT_WORDS,
    SUIT_FLAG,
    UNSEEN_WORDS,
    Ranking,
    first_card,
    place_of,
    rank_suits,
    ranks_count,
    sorted_hand,
    suit_order,
)
from .state import HALVES_PER_POINT, NO_CARD, NOBODY, SeatView, Struct
from .writing import write_count, write_flag, write_quarters, write_quarters_in_order

_AT, _UNIT = places_and_units(SORTED.common, SORTED.seat)
_TURN_AT, _TURN_UNIT = places_and_units(SORTED_RECALL.common)
_COMMON_SIZE, _COMMON_SIZE_FORGETFUL = SORTED.common_size, SORTED_NO_MEMORY.common_size
_SEAT_SIZE, _SEAT_SIZE_FORGETFUL = SORTED.seat_size, SORTED_NO_MEMORY.seat_size
_TURN_SIZE = _TURN_AT.turn_1_back - _TURN_AT.turn_0_back
_MOST_GAIN = max(RANK_POINTS) * HALVES_PER_POINT
_RANK_FROM_ONE = np.append(np.arange(NUM_CARDS) % NUM_RANKS + 1, 0).astype(np.int8)  # NO_CARD finds the 0
_COUNTS = np.arange(MAX_LIVES + 2)  # these two are looked up, as a division is slow
_LIVES = (SHARE_STEPS * _COUNTS // (_COUNTS + LIVES_SCALE)).astype(np.uint8)
_PENALTIES = (SHARE_STEPS * (_COUNTS - 1) // _COUNTS.clip(1)).astype(np.uint8)


@rule
def _rank(rules: Struct, card: int) -> int:
    return _RANK_FROM_ONE[card] * ranks_count(rules)


@rule
def _encode_hand(view: SeatView, ranking: Ranking, out: Array) -> int:
    """Returns the places that may be discarded from. Three cards take the same path as four."""
    public, rules, hand, totals = view.public, view.public.rules, view.hand, totals_by_suit(view.hand)
    order, rest, top = suit_order(ranking), sorted_hand(ranking, hand), as_int(public.top)
    points = ranks = lefts = counts = legal = score = with_top = 0
    for place in range(NUM_PLACES):
        card = first_card(rest, order)
        others, others_totals, held = hand & ~AS_SET[card], totals - AS_TOTALS[card], rest != 0
        left = score_from_totals(rules, others, others_totals) * held
        points |= card_points(card) << 8 * place
        ranks |= _rank(rules, card) << 8 * place
        lefts |= left << 8 * place
        counts += SUIT_FLAG[card]
        legal |= (view.legal & AS_SET[card] != 0) << place
        score = max(score, left * (card != public.just_taken))
        if place < HAND_SIZE:
            with_top = max(
                with_top, score_from_totals(rules, others | AS_SET[top], others_totals + AS_TOTALS[top])
            )
        rest = without_lowest(rest)
    three_held = count_bits(hand) == HAND_SIZE
    score = max(score, score_from_totals(rules, hand, totals) * three_held)
    write_quarters(out, _AT.points, points, _UNIT.points)
    write_quarters(out, _AT.ranks, ranks, _UNIT.ranks)
    write_quarters(out, _AT.score_without, lefts, _UNIT.score_without)
    write_quarters_in_order(out, _AT.suit_totals, totals, order, _UNIT.suit_totals)
    write_quarters_in_order(out, _AT.suit_counts, counts, order, _UNIT.suit_counts)
    write_quarters_in_order(out, _AT.top_suit, SUIT_FLAG[top], order, _UNIT.top_suit)
    write_count(out, _AT.top_points, card_points(top), _UNIT.top_points)
    write_count(out, _AT.top_rank, _rank(rules, top), _UNIT.top_rank)
    write_count(out, _AT.top_gain, min(max(with_top - score, 0), _MOST_GAIN) * three_held, _UNIT.top_gain)
    write_count(out, _AT.score, score, _UNIT.score)
    write_bits(out, _AT.score_steps, SCORE_STEPS, score_steps(score))
    return legal


@rule
def _encode_table(public: Struct, out: Array) -> None:
    rules, laps = public.rules, int(public.turn / count_bits(public.in_game))
    write_flag(out, _AT.knocked, public.knocker != NOBODY)
    write_bits(out, _AT.lap_steps, LAP_STEPS, steps(laps, LAP_STEPS))
    write_count(
        out, _AT.turns_left, min(max(rules.max_turns - public.turn, 0), COUNT_SCALE), _UNIT.turns_left
    )
    write_count(out, _AT.stock, public.stock_size, _UNIT.stock)
    write_flag(out, _AT.match, rules.match)
    write_flag(out, _AT.pays_win, rules.pays_win)
    write_count(out, _AT.three_of_a_kind, triple_level(rules), _UNIT.three_of_a_kind)
    write_flag(out, _AT.straight_flush, rules.straight_flush)
    write_count(out, _AT.min_knock, rules.min_knock, _UNIT.min_knock)
    write_count(out, _AT.knock_penalty, _PENALTIES[rules.knock_penalty], _UNIT.knock_penalty)
    write_flag(out, _AT.stand_pat, rules.stand_pat)
    write_count(out, _AT.stock_out, rules.stock_out, _UNIT.stock_out)


@rule
def _encode_seat(public: Struct, seat: int, out: Array) -> None:
    lives = lives_to_lose(public, seat)
    write_bits(out, _AT.life_steps, LIFE_STEPS, steps(lives, LIFE_STEPS))
    write_count(out, _AT.lives, _LIVES[lives], _UNIT.lives)
    write_flag(out, _AT.dealer, seat == public.dealer)
    write_flag(out, _AT.knocker, seat == public.knocker)


@rule
def _encode_memory(known: Struct, words: Array, order: int, out: Array) -> None:
    write_quarters_in_order(out, _AT.took_totals, words[0], order, _UNIT.took_totals)
    write_quarters_in_order(out, _AT.threw_best, words[1], order, _UNIT.threw_best)
    write_quarters_in_order(out, _AT.passed_best, words[2], order, _UNIT.passed_best)
    write_count(out, _AT.draws, min(as_int(known.draws), COUNT_SCALE), _UNIT.draws)
    write_count(out, _AT.takes, min(as_int(known.takes), COUNT_SCALE), _UNIT.takes)
    write_flag(out, _AT.took_last, known.took_last)
    write_count(out, _AT.threw_last, card_points(as_int(known.threw_last)), _UNIT.threw_last)


@rule
def encode_sorted(view: SeatView, memory: bool, out: Array) -> int:
    """Write every element of `out`, and return the legal actions of this encoding."""
    public, words = view.public, stack_array(MOST_WORDS, np.int64)
    ranking = rank_suits(view, words)
    order = suit_order(ranking)
    legal = _encode_hand(view, ranking, out) | view.legal >> NUM_CARDS << NUM_PLACES
    _encode_table(public, out)
    if memory:
        write_quarters_in_order(out, _AT.unseen_totals, words[0], order, _UNIT.unseen_totals)
        write_quarters_in_order(out, _AT.unseen_best, words[1], order, _UNIT.unseen_best)
    start, seat = _COMMON_SIZE if memory else _COMMON_SIZE_FORGETFUL, view.seat
    for place in range(public.rules.num_players):
        _encode_seat(public, seat, out[start:])
        if memory:
            _encode_memory(public.seats[seat], words[UNSEEN_WORDS + place * SEAT_WORDS :], order, out[start:])
        start += _SEAT_SIZE if memory else _SEAT_SIZE_FORGETFUL
        seat = seat + 1 if seat + 1 < public.rules.num_players else 0
    write_bits(out, start, NUM_SORTED_ACTIONS, legal)
    return legal


@rule
def _encode_card(rules: Struct, ranking: Ranking, card: int, out: Array) -> None:
    """Tied suits keep the deck's order, which must not show, so a card of one of them marks them all."""
    places = 0
    for suit in range(NUM_SUITS if card != NO_CARD else 0):
        places |= has(ranking.tied, 4 * (card // NUM_RANKS) + suit) << place_of(ranking, suit)
    write_bits(out, _TURN_AT.upcard_suit, NUM_SUITS, places)
    write_count(out, _TURN_AT.upcard_points, card_points(card), _TURN_UNIT.upcard_points)
    write_count(out, _TURN_AT.upcard_rank, _rank(rules, card), _TURN_UNIT.upcard_rank)


@rule
def encode_sorted_turns(view: SeatView, log: Array, out: Array) -> None:
    """The latest turns in order, which `memory="recall"` puts before the rest."""
    public, end = view.public, as_int(view.public.logged)
    ranking = rank_suits(view, stack_array(MOST_WORDS, np.int64))
    _encode_card(public.rules, ranking, as_int(public.upcard), out)
    for back in range(RECALLED_TURNS):
        flag, card, at = as_int(0), as_int(NO_CARD), _TURN_AT.turn_0_back + back * _TURN_SIZE
        if back < turns_begun(public):
            flag, card, end = turn_before(log, end)
        write_bits(out, at, TURN_STARTS, flag)
        _encode_card(public.rules, ranking, card, out[at + TURN_STARTS :])
