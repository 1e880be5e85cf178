"""Reads an observation, and lays out all of its features in one row of numbers."""

import math

import numpy as np

from scat_env.arrays import Array
from scat_env.cards import (
    DRAW_STOCK,
    HAND_SIZE,
    KNOCK,
    MAX_CHOICES,
    NUM_ACTIONS,
    NUM_CARDS,
    NUM_RANKS,
    NUM_SUITS,
    PASS,
    TAKE_DISCARD,
    THROW_DOWN,
)
from scat_env.observation import COUNT_SCALE, LIFE_STEPS, NO_MEMORY, STANDARD
from scat_env.rules import MAX_PLAYERS, MAX_SCORE
from scat_env.surface import (
    ALL_CARDS,
    AT,
    SEAT_AT,
    as_int,
    bit,
    card_points,
    count_bits,
    has,
    kernel,
    lowest_bit,
    prefetch,
    read_bits,
    rule,
    shared_rule,
    stack_array,
    suit_score,
    without_lowest,
)

from ...scripted.outs import VARIANT_POINTS
from .descriptors import (
    CARD_SIZE,
    HELD_SIZE,
    RIVAL_SIZE,
    SUIT_SIZE,
    Discard,
    Own,
    Position,
    Seat,
    Stakes,
    centred,
    describe_card,
    describe_hand,
    describe_rival,
    describe_suit,
    known_score,
    read_seat,
)
from .pointers import Pointer, add, at, clear, copy, keep_apart

ILLEGAL_LOGIT = -1e8
STAKES_SIZE = 2 * LIFE_STEPS + len(Stakes._fields)
CHOICE_SIZE = HELD_SIZE + CARD_SIZE + len(Discard._fields)
LONGEST_VECTOR = STANDARD.size(MAX_PLAYERS)
_COMMON, _SEAT = STANDARD.common_size, STANDARD.seat_size
_COMMON_FORGETFUL, _SEAT_FORGETFUL = NO_MEMORY.common_size, NO_MEMORY.seat_size
_POINTS_SPAN = 16  # more than any card's points, so that they only break ties
_LOGIT_PER_POINT = 0.5

# A row starts with the table's features, in these parts.
_COPIED = AT.buried - AT.score_steps  # the pieces from score_steps to the last option, as they are
VARIANTS = slice(AT.three_of_a_kind - AT.score_steps, _COPIED)
STAKES = _COPIED
HELD = STAKES + STAKES_SIZE  # from here to NEXT_RIVAL all is 0 while a card must go
_TOP = HELD + HELD_SIZE
_AFTER_TAKING = _TOP + CARD_SIZE
_THROWN_AFTER = _AFTER_TAKING + HELD_SIZE
NEXT_RIVAL = _THROWN_AFTER + CARD_SIZE
_OWN = NEXT_RIVAL + RIVAL_SIZE
TABLE_SIZE = _OWN + len(Own._fields)
# The rest of a row. `Features` says what each part is.
MOVING = TABLE_SIZE
PRIORS = MOVING + 1
ACTIONS = PRIORS + MAX_CHOICES
DISCARDS = ACTIONS + MAX_CHOICES
SUITS = DISCARDS + MAX_CHOICES * CHOICE_SIZE
RIVALS = SUITS + NUM_SUITS * SUIT_SIZE


@rule
def row_size(players: int) -> int:
    return RIVALS + (players - 1) * RIVAL_SIZE


@rule
def _seat_start(place: int) -> int:
    return _COMMON + _SEAT * place


@rule
def _points(fraction: float) -> float:
    return int(2 * MAX_SCORE * fraction + 0.5) / 2


@rule
def _read_position(vector: Array, all_taken: int) -> Position:
    hand = read_bits(vector, AT.hand, NUM_CARDS, 1.0)
    suit, top = read_bits(vector, AT.top_suit, NUM_SUITS, 1.0), read_bits(vector, AT.top_rank, NUM_RANKS, 1.0)
    top = top << NUM_RANKS * lowest_bit(suit) if suit else 0
    unseen = ALL_CARDS & ~(hand | top | all_taken | read_bits(vector, AT.buried, NUM_CARDS, 1.0))
    pieces = at(vector, 0)
    score, laps = _points(pieces[AT.score]), pieces[AT.laps] * float(COUNT_SCALE)
    return Position(
        hand, top, unseen, score, laps, pieces[AT.three_of_a_kind] > 0, pieces[AT.straight_flush] > 0
    )


@rule
def _describe_stakes(out: Pointer, pieces: Pointer, own: Seat, players: int, rivals_in: int) -> None:
    rivals_lives = 0.0
    for step in range(LIFE_STEPS):
        out[step] = own.pieces[SEAT_AT.life_steps + step]  # the first is always 1, and serves as a bias
        for place in range(1, players):
            out[LIFE_STEPS + step] += pieces[_seat_start(place) + SEAT_AT.life_steps + step] / rivals_in
        rivals_lives += out[LIFE_STEPS + step] * rivals_in
    own_lives, to_win = out[0] + out[1] + out[2] + out[3], pieces[AT.pays_win]
    features = Stakes(
        pays_win=to_win,
        match=pieces[AT.match],
        few_rivals=2 / rivals_in - 1,
        many_rivals=rivals_in / 4 - 1,
        pennies=own.pieces[SEAT_AT.pennies],
        share_of_lives=3 * to_win * own_lives / max(own_lives + rivals_lives, 1.0),
        share_of_a_loss=to_win / (players - 1),
        near_going_out=to_win * (own_lives <= 2),
    )
    add(at(out, 2 * LIFE_STEPS), 1.0, features)


@rule
def _merit_of_swap(position: Position, card: int) -> int:
    return suit_score(position.hand & ~bit(card) | position.top) * _POINTS_SPAN - card_points(card)


@rule
def _describe_taking(row: Pointer, position: Position, score: float, own: Seat, rival: Seat) -> None:
    """The hand that the top card would make, and the card that would go for it."""
    best, swaps, rest = 0, 0, position.hand
    while rest:
        merit = _merit_of_swap(position, lowest_bit(rest))
        swaps = bit(lowest_bit(rest)) * (merit >= best) | swaps * (merit <= best)
        best, rest = max(best, merit), without_lowest(rest)
    weight = 1 / count_bits(swaps)
    while swaps:
        card = lowest_bit(swaps)
        kept = position.hand & ~bit(card) | position.top
        describe_hand(at(row, _AFTER_TAKING), weight, position, kept, score)
        describe_card(at(row, _THROWN_AFTER), weight, position, card, own, rival)
        swaps = without_lowest(swaps)


@rule
def _describe_table(
    row: Pointer, pieces: Pointer, position: Position, own: Seat, rival: Seat, unfinished: float
) -> None:
    copy(row, at(pieces, AT.score_steps), _COPIED)
    rise = 0.0
    if count_bits(position.hand) == HAND_SIZE and position.top:
        with_top = _points(pieces[AT.score_with_top])
        rise = with_top - position.score
        describe_hand(at(row, HELD), 1.0, position, position.hand, position.score)
        describe_card(at(row, _TOP), 1.0, position, lowest_bit(position.top), own, rival)
        _describe_taking(row, position, with_top, own, rival)
    features = Own(
        rise_with_top=max(rise, -4.0) / 4,
        top_improves=rise > 0,
        score_after_knock=centred(position.score) * pieces[AT.knocked],
        shown_score=known_score(own.took) / 10,
        cards_shown=count_bits(own.took) / 2,
        took_last=own.pieces[SEAT_AT.took_last],
        threw_last=own.pieces[SEAT_AT.threw_last] * 2.0,
        dealer=own.pieces[SEAT_AT.dealer],
        rivals_unfinished=unfinished,
        stock_running_out=max(0.0, 1 - pieces[AT.stock] * NUM_CARDS / 8),
        high_score_after_knock=(position.score >= VARIANT_POINTS) * pieces[AT.knocked],
    )
    add(at(row, _OWN), 1.0, features)


@rule
def _describe_discard(
    out: Pointer, pieces: Pointer, position: Position, card: int, own: Seat, rival: Seat
) -> float:
    """Returns the points that it loses against the best discard, as a number below 0."""
    score = _points(pieces[AT.score_without + card])
    change = score - position.score
    describe_hand(out, 1.0, position, position.hand & ~bit(card), score)
    describe_card(at(out, HELD_SIZE), 1.0, position, card, own, rival)
    features = Discard(
        bias=1.0,
        score_change=max(change, -8.0) / 4,
        loses_points=change < 0,
        keeps_31=2 * (score == MAX_SCORE),
    )
    add(at(out, HELD_SIZE + CARD_SIZE), 1.0, features)
    return change


@rule
def _move_at(choice: int, legal: int) -> int:
    """Each move has its own place. A throw down is a blind knock, and shares the knock's."""
    move = (DRAW_STOCK, TAKE_DISCARD, THROW_DOWN if has(legal, as_int(THROW_DOWN)) else KNOCK, PASS)[choice]
    return move if has(legal, move) else NUM_ACTIONS


@rule
def _describe_choices(
    row: Pointer, pieces: Pointer, position: Position, legal: int, own: Seat, rival: Seat
) -> None:
    """The legal actions come in rising order."""
    cards = legal & ALL_CARDS
    row[MOVING] = cards == 0
    for choice in range(MAX_CHOICES):
        action, prior = _move_at(choice, legal), 0.0
        if cards:
            action, cards = lowest_bit(cards), without_lowest(cards)
            out = at(row, DISCARDS + choice * CHOICE_SIZE)
            prior = _LOGIT_PER_POINT * _describe_discard(out, pieces, position, action, own, rival)
        row[ACTIONS + choice] = action
        row[PRIORS + choice] = ILLEGAL_LOGIT if action == NUM_ACTIONS else prior


@rule
def _with_blank_memory(full: Pointer, forgetful: Pointer, players: int) -> None:
    """Spread an observation without memory over the standard layout."""
    clear(full, _seat_start(players))
    copy(full, forgetful, _COMMON_FORGETFUL)
    for place in range(players):
        seat = at(forgetful, _COMMON_FORGETFUL + place * _SEAT_FORGETFUL)
        copy(at(full, _seat_start(place)), seat, _SEAT_FORGETFUL)
    mask = at(forgetful, _COMMON_FORGETFUL + players * _SEAT_FORGETFUL)
    copy(at(full, _seat_start(players)), mask, NUM_ACTIONS)


@shared_rule
def describe_position(row: Pointer, observation: Array, players: int, memory: bool) -> None:
    """Write all `row_size(players)` numbers."""
    keep_apart()
    vector = observation if memory else stack_array(LONGEST_VECTOR, np.float32)
    pieces = at(vector, 0)
    if not memory:
        _with_blank_memory(pieces, at(observation, 0), players)
    all_taken = rivals_in = unfinished = taken_before = 0
    next_place = 1
    for place in range(1, players):
        seat = read_seat(vector, _seat_start(place))
        if seat.pieces[SEAT_AT.life_steps]:
            taken_before = seat.took
            all_taken |= seat.took
            rivals_in += 1
            unfinished += seat.pieces[SEAT_AT.finished] == 0
            next_place = place if seat.pieces[SEAT_AT.plays_next] else next_place
    rivals_in = max(rivals_in, 1)
    position = _read_position(vector, all_taken)
    own, rival = read_seat(vector, _seat_start(as_int(0))), read_seat(vector, _seat_start(next_place))

    clear(row, row_size(players))
    _describe_table(row, pieces, position, own, rival, unfinished / rivals_in)
    describe_rival(at(row, NEXT_RIVAL), 1.0, position, rival, 0.0)
    _describe_stakes(at(row, STAKES), pieces, own, players, rivals_in)
    for suit in range(NUM_SUITS):
        describe_suit(at(row, SUITS + suit * SUIT_SIZE), position, suit, own, rival, all_taken, taken_before)
    legal = read_bits(vector, _seat_start(players), NUM_ACTIONS, 1.0)
    _describe_choices(row, pieces, position, legal, own, rival)

    # The layer that reads rivals has no bias, so a weight on its input is a weight in their pool.
    weight, nearer = 1 / math.sqrt(rivals_in), 0
    for place in range(1, players):
        if pieces[_seat_start(place) + SEAT_AT.life_steps]:
            out = at(row, RIVALS + (place - 1) * RIVAL_SIZE)
            if rivals_in == 1:
                copy(out, at(row, NEXT_RIVAL), RIVAL_SIZE)
            else:
                describe_rival(
                    out, weight, position, read_seat(vector, _seat_start(place)), nearer / rivals_in
                )
            nearer += 1


@kernel
def describe_positions(observations: Array, start: int, players: int, memory: bool, rows: Array) -> None:
    """The position begins at `start` in each observation."""
    for place in range(len(observations)):
        prefetch(observations, place + 1)
        describe_position(at(rows[place], 0), observations[place][start:], players, memory)
