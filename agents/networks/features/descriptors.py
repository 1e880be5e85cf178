"""Works out the features of a hand, a card, a suit or a rival.

Each function adds `weight` times its numbers to `out`, so that equally good candidates can be averaged:
picking the first would favour one suit. The named tuples list the features in the order in which the weights
read them. Each is scaled to about unit size. An "out" is an unseen card that would raise the score.
"""

from typing import NamedTuple

import numpy as np

from scat_env.arrays import Array
from scat_env.cards import NUM_CARDS, NUM_RANKS, NUM_SUITS
from scat_env.observation import COUNT_SCALE, PASSED, THREW, TOOK
from scat_env.rules import MAX_SCORE
from scat_env.surface import (
    ALL_ACES,
    SEAT_AT,
    card_points,
    count_bits,
    has,
    lowest_bit,
    ranks_in,
    read_bits,
    rule,
    shared_rule,
    suit_best,
    suit_total,
    without_lowest,
)

from ...scripted.outs import foundation, ranks_above, total_excess, variant_outs
from .pointers import Pointer, add, at, copy, keep_apart


class Hand(NamedTuple):
    """Three cards, and what one draw could make of them."""

    score: float
    is_31: bool
    mean_gain: float  # in points
    chance_to_improve: float
    chance_of_25: float  # of an out that makes at least this
    chance_of_28: float
    chance_of_31: float
    best_two_suited: float  # their points
    two_suited: bool
    three_suited: bool
    wasted_points: float  # held, but not in the score
    chance_of_variant: float  # three of a kind or a straight flush, where those score


class Card(NamedTuple):
    """A card left on the pile: what it offers the next seat, and what it gives away."""

    points: float
    is_ten: bool
    is_ace: bool
    is_low: bool
    rival_points: float  # that the next seat is known to hold in its suit
    rival_collects: bool
    points_if_collected: float
    completes_31: float
    rival_holds_two: bool
    rival_threw_best: float
    rival_passed_best: float
    rival_refused_as_good: bool
    rival_collects_another: bool
    unseen_points: float  # in its suit
    is_shown: bool  # all saw this seat take it
    shown_points: float  # in its suit


class Suit(NamedTuple):
    """These follow two counts of the suit's cards by their points: those seen, and those held."""

    bias: float
    top_points: float
    has_top: bool
    held_points: float
    rival_took: float  # the next seat
    rival_threw_best: float
    rival_passed_best: float
    own_took: float
    own_threw_best: float
    own_passed_best: float
    all_rivals_took: float
    seat_before_took: float


class Rival(NamedTuple):
    bias: float
    two_lives: float  # or more
    three_lives: float
    four_lives: float
    knocker: float
    finished: float
    plays_next: float
    distance: float  # from 0 for the next seat toward 1 for the one before
    turns: float
    one_turn: bool  # or more
    two_turns: bool
    three_turns: bool
    takes: float
    took_last: float
    threw_last: float
    threw_ten_or_ace: bool
    threw_ace: bool
    threw_after_taking: float
    known_score: float
    best_cards_taken: float  # summed over the suits
    tens_thrown: float
    tens_passed: float
    refused_an_ace: bool
    best_cards_refused: float  # summed over the suits
    least_refused: float
    # Whether this rival is beaten is a question for each rival, before they are pooled.
    own_score: float
    own_score_above_21: float
    own_score_below_14: float
    laps: float
    dealer: float
    pennies: float


class CollectedSuit(NamedTuple):
    """The suit in which a rival is known to hold the most. These follow its other features."""

    holds_one: bool  # or more
    holds_two: bool
    holds_three: bool
    holds_ace: bool
    threw_best: float
    passed_best: float
    unseen_points: float
    ace_unseen: bool
    tens_unseen: float


class Stakes(NamedTuple):
    """What is played for. These follow the seat's own life steps, and the mean of its rivals'."""

    pays_win: float
    match: float
    few_rivals: float
    many_rivals: float
    pennies: float
    share_of_lives: float  # this and the next two are 0 unless a win is paid
    share_of_a_loss: float
    near_going_out: float


class Own(NamedTuple):
    """The rest of the table's features."""

    rise_with_top: float
    top_improves: bool
    score_after_knock: float
    shown_score: float
    cards_shown: float
    took_last: float
    threw_last: float
    dealer: float
    rivals_unfinished: float
    stock_running_out: float
    high_score_after_knock: float


class Discard(NamedTuple):
    """These follow the features of the hand that is kept, and of the card that goes."""

    bias: float
    score_change: float
    loses_points: bool
    keeps_31: float


TEN, ACE = 10, 11
_BELOW_TEN = 9  # the ranks A to 9
_COUNTS_SIZE = _BELOW_TEN + 1
_RIVAL_ALONE = len(Rival._fields)
HELD_SIZE, CARD_SIZE = len(Hand._fields), len(Card._fields)
SUIT_SIZE = 2 * _COUNTS_SIZE + len(Suit._fields)
RIVAL_SIZE = _RIVAL_ALONE + len(CollectedSuit._fields)
_TENS = 0b1111 << _BELOW_TEN  # the ranks 10 J Q K
_ALL_TENS = _TENS * ALL_ACES
_GOOD_SCORE, _GREAT_SCORE = 25, 28
_BITS_OF_BYTE = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)


class Position(NamedTuple):
    hand: int
    top: int  # a set of one card, or of none
    unseen: int
    score: float
    laps: float
    three_of_a_kind: bool
    straight_flush: bool


class Seat(NamedTuple):
    pieces: Pointer  # its block of the observation
    took: int
    threw: int
    passed: int


@rule
def read_seat(vector: Array, start: int) -> Seat:
    cards = start + SEAT_AT.cards
    return Seat(
        at(vector, start),
        read_bits(vector, cards, NUM_CARDS, TOOK),
        read_bits(vector, cards, NUM_CARDS, THREW),
        read_bits(vector, cards, NUM_CARDS, PASSED),
    )


@rule
def centred(score: float) -> float:
    return (score - 20) / 5


@rule
def _threw_best(seat: Seat, suit: int) -> float:
    return seat.pieces[SEAT_AT.threw_best + suit]


@rule
def _passed_best(seat: Seat, suit: int) -> float:
    return seat.pieces[SEAT_AT.passed_best + suit]


@rule
def _unseen_points(position: Position, suit: int) -> float:
    return (suit_total(position.unseen, suit) - 70) / 20


@shared_rule
def describe_hand(out: Pointer, weight: float, position: Position, hand: int, score: float) -> None:
    keep_apart()
    unseen, points = position.unseen, int(score)
    gain = better = good = great = winners = best_base = most_suited = held = 0
    for suit in range(NUM_SUITS):
        base = foundation(hand, suit)
        gain += total_excess(unseen, suit, points - base)
        better += count_bits(ranks_above(unseen, suit, points - base))
        good += count_bits(ranks_above(unseen, suit, max(points, _GOOD_SCORE - 1) - base))
        great += count_bits(ranks_above(unseen, suit, max(points, _GREAT_SCORE - 1) - base))
        winners += count_bits(ranks_above(unseen, suit, MAX_SCORE - 1 - base))
        best_base, held = max(best_base, base), held + suit_total(hand, suit)
        most_suited = max(most_suited, count_bits(ranks_in(hand, suit)))
    per_card = 1 / max(count_bits(unseen), 1)
    features = Hand(
        score=centred(score),
        is_31=score == MAX_SCORE,
        mean_gain=gain * per_card - 1.5,
        chance_to_improve=5 * better * per_card - 1,
        chance_of_25=7 * good * per_card,
        chance_of_28=10 * great * per_card,
        chance_of_31=15 * winners * per_card,
        best_two_suited=(best_base - 16) / 4,
        two_suited=most_suited == 2,
        three_suited=most_suited == 3,
        wasted_points=max(held - score, 0.0) / 8,
        chance_of_variant=15 * count_bits(variant_outs(position, hand) & unseen) * per_card,
    )
    add(out, weight, features)


@shared_rule
def describe_card(out: Pointer, weight: float, position: Position, card: int, own: Seat, rival: Seat) -> None:
    """`rival` is the next seat."""
    keep_apart()
    suit, points = card // NUM_RANKS, card_points(card)
    known, held = suit_total(rival.took, suit), count_bits(ranks_in(rival.took, suit))
    threw_best, passed_best = _threw_best(rival, suit), _passed_best(rival, suit)
    size = (points - 6) / 3
    features = Card(
        points=size,
        is_ten=points == TEN,
        is_ace=points == ACE,
        is_low=points <= 6,
        rival_points=known / 10,
        rival_collects=held > 0,
        points_if_collected=(held > 0) * size,
        completes_31=2 * ((held == 2) & (known + points == MAX_SCORE)),
        rival_holds_two=held >= 2,
        rival_threw_best=threw_best,
        rival_passed_best=passed_best,
        rival_refused_as_good=max(threw_best, passed_best) * ACE + 0.5 > points,
        rival_collects_another=(rival.took != 0) & (held == 0),
        unseen_points=_unseen_points(position, suit),
        is_shown=has(own.took, card),
        shown_points=suit_total(own.took, suit) / 10,
    )
    add(out, weight, features)


@rule
def _count_by_points(out: Pointer, ranks: int) -> None:
    """The ace, 2 to 9, and the count of tens."""
    copy(out, at(_BITS_OF_BYTE, 8 * (ranks & 255)), 8)
    out[8] = ranks >> 8 & 1
    out[_BELOW_TEN] = count_bits(ranks & _TENS) / 2


@rule
def describe_suit(
    out: Pointer, position: Position, suit: int, own: Seat, rival: Seat, all_taken: int, taken_before: int
) -> None:
    """`rival` is the next seat; `taken_before` is what the seat before took."""
    _count_by_points(out, ranks_in(~position.unseen, suit))
    _count_by_points(at(out, _COUNTS_SIZE), ranks_in(position.hand, suit))
    features = Suit(
        bias=1.0,
        top_points=suit_best(position.top, suit) / 8,
        has_top=ranks_in(position.top, suit) != 0,
        held_points=suit_total(position.hand, suit) / 10,
        rival_took=4.0 * rival.pieces[SEAT_AT.took_totals + suit],
        rival_threw_best=_threw_best(rival, suit),
        rival_passed_best=_passed_best(rival, suit),
        own_took=4.0 * own.pieces[SEAT_AT.took_totals + suit],
        own_threw_best=_threw_best(own, suit),
        own_passed_best=_passed_best(own, suit),
        all_rivals_took=suit_total(all_taken, suit) / 15,
        seat_before_took=suit_total(taken_before, suit) / 10,
    )
    add(at(out, 2 * _COUNTS_SIZE), 1.0, features)


@rule
def known_score(took: int) -> int:
    return max(suit_total(took, 0), suit_total(took, 1), suit_total(took, 2), suit_total(took, 3))


@rule
def _describe_collected_suit(out: Pointer, weight: float, position: Position, seat: Seat) -> None:
    known, tied = known_score(seat.took), 0
    for suit in range(NUM_SUITS):
        tied |= (suit_total(seat.took, suit) == known) << suit
    share = weight / count_bits(tied)
    while tied:
        suit, tied = lowest_bit(tied), without_lowest(tied)
        taken, unseen = ranks_in(seat.took, suit), ranks_in(position.unseen, suit)
        features = CollectedSuit(
            holds_one=count_bits(taken) >= 1,
            holds_two=count_bits(taken) >= 2,
            holds_three=count_bits(taken) >= 3,
            holds_ace=has(taken, 0),
            threw_best=_threw_best(seat, suit),
            passed_best=_passed_best(seat, suit),
            unseen_points=_unseen_points(position, suit),
            ace_unseen=has(unseen, 0),
            tens_unseen=count_bits(unseen & _TENS) / 2 - 1.5,
        )
        add(out, share, features)


@shared_rule
def describe_rival(out: Pointer, weight: float, position: Position, seat: Seat, distance: float) -> None:
    keep_apart()
    pieces = seat.pieces
    turns = int((pieces[SEAT_AT.draws] + pieces[SEAT_AT.takes]) * COUNT_SCALE + 0.5)
    thrown = int(pieces[SEAT_AT.threw_last] * ACE + 0.5)
    least_refused, refused, taken = 1.0, 0.0, 0.0
    for suit in range(NUM_SUITS):
        best = max(_threw_best(seat, suit), _passed_best(seat, suit))
        least_refused, refused = min(least_refused, best), refused + best
        taken += suit_best(seat.took, suit) / 20
    features = Rival(
        bias=1.0,
        two_lives=pieces[SEAT_AT.life_steps + 1],
        three_lives=pieces[SEAT_AT.life_steps + 2],
        four_lives=pieces[SEAT_AT.life_steps + 3],
        knocker=pieces[SEAT_AT.knocker],
        finished=pieces[SEAT_AT.finished],
        plays_next=pieces[SEAT_AT.plays_next],
        distance=distance,
        turns=turns / 4,
        one_turn=turns >= 1,
        two_turns=turns >= 2,
        three_turns=turns >= 3,
        takes=pieces[SEAT_AT.takes] * (COUNT_SCALE / 2),
        took_last=pieces[SEAT_AT.took_last],
        threw_last=thrown / 6,
        threw_ten_or_ace=thrown >= TEN,
        threw_ace=thrown == ACE,
        threw_after_taking=pieces[SEAT_AT.took_last] * (thrown - 6) / 3,
        known_score=known_score(seat.took) / 10,
        best_cards_taken=taken,
        tens_thrown=count_bits(seat.threw & _ALL_TENS) / 2,
        tens_passed=count_bits(seat.passed & _ALL_TENS) / 2,
        refused_an_ace=(seat.threw | seat.passed) & ALL_ACES != 0,
        best_cards_refused=refused / 2,
        least_refused=least_refused,
        own_score=centred(position.score),
        own_score_above_21=max(position.score - 21, 0.0) / 4,
        own_score_below_14=max(14 - position.score, 0.0) / 4,
        laps=position.laps / 4,
        dealer=pieces[SEAT_AT.dealer],
        pennies=pieces[SEAT_AT.pennies],
    )
    add(out, weight, features)
    _describe_collected_suit(at(out, _RIVAL_ALONE), weight, position, seat)
