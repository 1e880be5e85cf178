"""The `"sorted"` encoding: its order of suits and cards, its actions, and its vector.

A number for each suit is kept in a byte of one word, spades lowest. Suits are compared by every such
word that the vector holds, so those that still tie are alike in it, and swapping suits cannot change it.
The *places* of a hand are a word too: a card in each byte, from the lowest card of the weakest suit.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..cards import (
    HAND_SIZE,
    NUM_CARDS,
    NUM_PLACES,
    NUM_RANKS,
    NUM_SORTED_ACTIONS,
    NUM_SUITS,
    RANK_POINTS,
    RANKS,
)
from ..observation import (
    COUNT_SCALE,
    LAP_STEPS,
    LIVES_SCALE,
    RECALLED_TURNS,
    SCORE_STEPS,
    SHARE_STEPS,
    SORTED,
    SORTED_NO_MEMORY,
    SORTED_RECALL,
    TURN_STARTS,
)
from ..rules import MAX_LIVES, MAX_PLAYERS
from .card_vector import places_and_units, score_steps, steps, turn_before, turns_begun
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, count_bits, lowest_bit, stack_array
from .jit.vectors import compare_bytes, highest_byte, write_bits, write_by_suit, write_counts
from .sets import (
    ALL_ACES,
    best_score_after_discard,
    bests_by_suit,
    bit,
    hand_score,
    has,
    ranks_in,
    seat_count,
    totals_by_suit,
    unseen_cards,
    without_lowest,
)
from .showdown import lives_to_lose
from .state import HALVES_PER_POINT, NO_CARD, SeatView, Struct

EMPTY = 63  # in place of a card; `NO_CARD & EMPTY` is EMPTY too
PLACES_SHIFT = 32  # `encode_sorted` returns the places above the legal actions
# The remembered words: two of the unseen cards, and then three of each seat from the observer's on.
_UNSEEN_WORDS, _SEAT_WORDS = 2, 3
MOST_WORDS = _UNSEEN_WORDS + _SEAT_WORDS * MAX_PLAYERS


def _by_card(numbers: Any) -> Array:
    return np.pad(numbers, (0, EMPTY + 1 - NUM_CARDS))


_SUITS, _RANKS = np.divmod(np.arange(NUM_CARDS), NUM_RANKS)
_POINTS, _RANK_FROM_ONE = _by_card(np.array(RANK_POINTS)[_RANKS]), _by_card(_RANKS + 1)
_SUIT_FLAG = _by_card(1 << 8 * _SUITS)
_AS_TOTALS = _POINTS * _SUIT_FLAG
_FIRST_TEN = RANKS.index("10")
_ALL_PAIRS = 0xFFFF
_EARLIER_SUITS = 0b0111_0011_0001_0000  # for each suit, those that come before it in the deck
# While a hand is sorted, it is a bit set with the weakest suit lowest and each ace above its king. By bit,
# or by the 64 that `lowest_bit` finds in an empty set: the rank, and the shift to its suit in an order.
_BITS = np.arange(65)
_RANK_AT = np.where(_BITS < NUM_CARDS, (_BITS + 1) % NUM_RANKS, EMPTY).astype(np.uint8)
_SUIT_AT = np.where(_BITS < NUM_CARDS, 8 * (NUM_SUITS - 1 - _BITS // NUM_RANKS), 32).astype(np.uint8)

_AT, _UNIT = places_and_units(SORTED.common, SORTED.seat)
_TURN_AT, _TURN_UNIT = places_and_units(SORTED_RECALL.common)
_TURN_SIZE = _TURN_AT.turn_1_back - _TURN_AT.turn_0_back
_COMMON_SIZE, _COMMON_SIZE_FORGETFUL = SORTED.common_size, SORTED_NO_MEMORY.common_size
_SEAT_SIZE, _SEAT_SIZE_FORGETFUL = SORTED.seat_size, SORTED_NO_MEMORY.seat_size
# The units of pieces that lie together, and are written from one word.
_CARD_UNITS = (_UNIT.points,) * NUM_PLACES + (_UNIT.score_without,) * NUM_PLACES
_RANK_UNITS = (_UNIT.ranks,) * NUM_PLACES
_TABLE_UNITS = (
    _UNIT.top_points,
    _UNIT.top_rank,
    _UNIT.top_gain,
    _UNIT.score,
    _UNIT.laps,
    _UNIT.turns_left,
    _UNIT.stock,
)
_SEAT_UNITS = _UNIT.lives, _UNIT.dealer, _UNIT.knocker
_PLAY_UNITS = _UNIT.draws, _UNIT.takes, _UNIT.threw_last
_THROWN_UNITS = _TURN_UNIT.upcard_points, _TURN_UNIT.upcard_rank
_MOST_GAIN = max(RANK_POINTS) * HALVES_PER_POINT
_COUNTS = np.arange(MAX_LIVES + 2)
_LIVES = (SHARE_STEPS * _COUNTS // (_COUNTS + LIVES_SCALE)).astype(np.uint8)  # as a division is slow


class Ranking(NamedTuple):
    """Bit `4 * i + j` of each set is about suit j as against suit i."""

    ahead: int
    tied: int


@rule
def _ranks_count(rules: Struct) -> bool:
    """Whether cards of equal points can score differently."""
    return rules.three_of_a_kind != 0 or rules.straight_flush


@rule
def refined(ranking: Ranking, word: int) -> Ranking:
    """Of suits that tie so far, the one with the higher byte in `word` goes ahead."""
    above, equal = compare_bytes(word)
    return Ranking(ranking.ahead | above & ranking.tied, ranking.tied & equal)


@rule
def ranks_by_suit(cards: int, lowest: int) -> int:
    """For each suit, seven of its ranks from `lowest` on, as a bit set."""
    word = 0
    for suit in range(NUM_SUITS):
        word |= (ranks_in(cards, suit) >> lowest & 0x7F) << 8 * suit
    return word


@rule
def rank_suits(view: SeatView, remembered: Array) -> Ranking:
    """Compare the suits, and leave the remembered words, at most MOST_WORDS, for the vector."""
    public, hand, seat = view.public, view.hand, view.seat
    marked = _SUIT_FLAG[public.top & EMPTY] << 1 | _SUIT_FLAG[public.just_taken & EMPTY]
    ranking = refined(Ranking(as_int(0), as_int(_ALL_PAIRS)), totals_by_suit(hand))
    ranking = refined(ranking, bests_by_suit(hand) << 2 | marked)
    if _ranks_count(public.rules):
        ranking = refined(ranking, ranks_by_suit(hand, as_int(_FIRST_TEN)))
    unseen = unseen_cards(public, hand)
    remembered[0], remembered[1] = totals_by_suit(unseen), bests_by_suit(unseen)
    ranking = refined(refined(ranking, remembered[0]), remembered[1])
    for place in range(seat_count(public)):
        known, at = public.seats[seat & 0xF], _UNSEEN_WORDS + place * _SEAT_WORDS
        took, threw, passed = (
            totals_by_suit(known.took),
            bests_by_suit(known.threw),
            bests_by_suit(known.passed),
        )
        remembered[at], remembered[at + 1], remembered[at + 2] = took, threw, passed
        ranking = refined(refined(ranking, took), threw << 4 | passed)
        seat = seat + 1 if seat + 1 < public.rules.num_players else 0
    return ranking


@rule
def place_of(ranking: Ranking, suit: int) -> int:
    """0 for the strongest suit. Suits that tie keep the deck's order."""
    return count_bits((ranking.ahead | ranking.tied & _EARLIER_SUITS) & 0xF << 4 * suit)


@rule
def _suit_order(ranking: Ranking) -> int:
    """A word with the suits' numbers in its bytes, the strongest lowest."""
    order = 0
    for suit in range(NUM_SUITS):
        order |= suit << 8 * place_of(ranking, suit)
    return order


@rule
def _places(ranking: Ranking, hand: int) -> int:
    aces_high, order = (hand & ~ALL_ACES) >> 1 | (hand & ALL_ACES) << NUM_RANKS - 1, _suit_order(ranking)
    rest = places = 0
    for suit in range(NUM_SUITS):
        rest |= ranks_in(aces_high, suit) << NUM_RANKS * (NUM_SUITS - 1 - place_of(ranking, suit))
    for place in range(NUM_PLACES):
        first, rest = lowest_bit(rest), without_lowest(rest)
        places |= as_int(_RANK_AT[first]) + NUM_RANKS * (order >> as_int(_SUIT_AT[first]) & 0xFF) << 8 * place
    return places


@shared_rule
def places_of(view: SeatView) -> int:
    return _places(rank_suits(view, stack_array(MOST_WORDS, np.int64)), view.hand)


@rule
def card_in(places: int, place: int) -> int:
    return places >> 8 * place & EMPTY


@rule
def card_action(places: int, action: int) -> int:
    """What a sorted action stands for. EMPTY is never legal."""
    return card_in(places, action & 3) if action < NUM_PLACES else action + NUM_CARDS - NUM_PLACES


@shared_rule
def _with_variants(view: SeatView, places: int) -> tuple[int, int, int, int]:
    """Where ranks count: the words of `ranks` and `score_without`, the score, and the score with the top."""
    public, rules, hand = view.public, view.public.rules, view.hand
    ranks = lefts = 0
    for place in range(count_bits(hand)):
        card = card_in(places, place)
        ranks |= _RANK_FROM_ONE[card] << 8 * place
        lefts |= hand_score(rules, hand & ~bit(card)) << 8 * place
    if count_bits(hand) != HAND_SIZE:
        return ranks, lefts, best_score_after_discard(rules, hand, hand & ~bit(public.just_taken & EMPTY)), 0
    with_top = (
        0 if public.top == NO_CARD else best_score_after_discard(rules, hand | bit(as_int(public.top)), hand)
    )
    return ranks, lefts, hand_score(rules, hand), with_top


@rule
def _encode_common(view: SeatView, places: int, order: int, out: Array) -> int:
    """Returns the places that may be discarded from. Three cards take the same path as four."""
    public, totals, top = view.public, totals_by_suit(view.hand), view.public.top & EMPTY
    points = lefts = counts = legal = score = ranks = top_rank = 0
    for place in range(NUM_PLACES):
        card = card_in(places, place)
        left = highest_byte(totals - _AS_TOTALS[card]) * HALVES_PER_POINT
        score = max(score, left * (card != public.just_taken))  # an empty place leaves all three cards
        points |= _POINTS[card] << 8 * place
        lefts |= left * (card != EMPTY) << 8 * place
        counts += _SUIT_FLAG[card]
        legal |= has(view.legal, card) << place
    # The top discard ousts a card of its own suit only if all three are of it.
    ousted = _AS_TOTALS[card_in(places, 0)] * (counts == HAND_SIZE * _SUIT_FLAG[top])
    with_top = highest_byte(totals + _AS_TOTALS[top] - ousted) * HALVES_PER_POINT
    if _ranks_count(public.rules):
        ranks, lefts, score, with_top = _with_variants(view, places)
        top_rank = _RANK_FROM_ONE[top]
    gain = min(max(with_top - score, 0), _MOST_GAIN) * (count_bits(view.hand) == HAND_SIZE)
    laps = min(int(public.turn / count_bits(public.in_game)), COUNT_SCALE)
    turns_left = min(max(public.rules.max_turns - public.turn, 0), COUNT_SCALE)
    cards = _POINTS[top] | top_rank << 8 | gain << 16 | score << 24
    clock = laps | turns_left << 8 | public.stock_size << 16
    write_counts(out, _AT.points, points | lefts << 32, _CARD_UNITS)
    write_counts(out, _AT.ranks, ranks, _RANK_UNITS)
    write_by_suit(out, _AT.suit_totals, totals, order, _UNIT.suit_totals)
    write_by_suit(out, _AT.suit_counts, counts, order, _UNIT.suit_counts)
    write_by_suit(out, _AT.top, _AS_TOTALS[top], order, _UNIT.top)
    write_counts(out, _AT.top_points, cards | clock << 32, _TABLE_UNITS)
    write_bits(out, _AT.score_below, SCORE_STEPS, ~score_steps(score))
    write_bits(out, _AT.lap_steps, LAP_STEPS, steps(laps, LAP_STEPS))
    return legal


@rule
def _encode_seat(public: Struct, seat: int, out: Array, at: int) -> None:
    roles = (seat == public.dealer) << 8 | (seat == public.knocker) << 16
    write_counts(out, at + _AT.lives, as_int(_LIVES[lives_to_lose(public, seat)]) | roles, _SEAT_UNITS)


@rule
def _encode_memory(known: Struct, words: Array, first: int, order: int, out: Array, at: int) -> None:
    write_by_suit(out, at + _AT.took_totals, words[first], order, _UNIT.took_totals)
    write_by_suit(out, at + _AT.threw_best, words[first + 1], order, _UNIT.threw_best)
    write_by_suit(out, at + _AT.passed_best, words[first + 2], order, _UNIT.passed_best)
    turns = min(as_int(known.draws), COUNT_SCALE) | min(as_int(known.takes), COUNT_SCALE) << 8
    write_counts(out, at + _AT.draws, turns | _POINTS[known.threw_last & EMPTY] << 16, _PLAY_UNITS)


@rule
def encode_sorted(view: SeatView, memory: bool, out: Array) -> int:
    """Write every element of `out`. Returns the legal sorted actions, with the places above them."""
    public, words = view.public, stack_array(MOST_WORDS, np.int64)
    ranking = rank_suits(view, words)
    order, places = _suit_order(ranking), _places(ranking, view.hand)
    legal = _encode_common(view, places, order, out) | view.legal >> NUM_CARDS << NUM_PLACES
    if memory:
        write_by_suit(out, _AT.unseen_totals, words[0], order, _UNIT.unseen_totals)
        write_by_suit(out, _AT.unseen_best, words[1], order, _UNIT.unseen_best)
    at, seat = _COMMON_SIZE if memory else _COMMON_SIZE_FORGETFUL, view.seat
    for place in range(seat_count(public)):
        _encode_seat(public, seat & 0xF, out, at)
        if memory:
            _encode_memory(
                public.seats[seat & 0xF], words, _UNSEEN_WORDS + place * _SEAT_WORDS, order, out, at
            )
        at += _SEAT_SIZE if memory else _SEAT_SIZE_FORGETFUL
        seat = seat + 1 if seat + 1 < public.rules.num_players else 0
    write_bits(out, at, NUM_SORTED_ACTIONS, legal)
    return legal | places << PLACES_SHIFT


@rule
def _encode_card(rules: Struct, ranking: Ranking, card: int, out: Array, at: int) -> None:
    """Tied suits keep the deck's order, which must not show, so a card of one of them marks them all."""
    suits = 0
    for suit in range(NUM_SUITS if card != EMPTY else 0):
        suits |= has(ranking.tied, 4 * (card // NUM_RANKS) + suit) << place_of(ranking, suit)
    write_bits(out, at, NUM_SUITS, suits)
    write_counts(
        out, at + NUM_SUITS, _POINTS[card] | _RANK_FROM_ONE[card] * _ranks_count(rules) << 8, _THROWN_UNITS
    )


@rule
def encode_sorted_turns(view: SeatView, log: Array, out: Array) -> None:
    """The latest turns in order, which `memory="recall"` puts before the rest."""
    public, end = view.public, as_int(view.public.logged)
    ranking = rank_suits(view, stack_array(MOST_WORDS, np.int64))
    _encode_card(public.rules, ranking, as_int(public.upcard), out, as_int(_TURN_AT.upcard_suit))
    for back in range(RECALLED_TURNS):
        flag, card, at = as_int(0), as_int(NO_CARD), _TURN_AT.turn_0_back + back * _TURN_SIZE
        if back < turns_begun(public):
            flag, card, end = turn_before(log, end)
        write_bits(out, at, TURN_STARTS, flag)
        _encode_card(public.rules, ranking, card & EMPTY, out, at + TURN_STARTS)
