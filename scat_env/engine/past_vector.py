"""The last hand and each seat's habits, which `memory="last-hand"` puts before the rest of the vector."""

import numpy as np

from ..arrays import Array
from ..cards import DRAW_STOCK, HAND_SIZE, NUM_CARDS, NUM_RANKS, NUM_SUITS, TAKE_DISCARD
from ..observation import (
    CARD_FLAGS,
    COUNT_SCALE,
    HANDS_SCALE,
    KNOCK_SCORE_BANDS,
    KNOCK_TURN_BANDS,
    KNOCKS_SCALE,
    LAST_HAND,
    RECALLED_TURNS,
    SCORE_STEPS,
    SHARE_STEPS,
    TURN_STARTS,
)
from ..rules import MAX_PLAYERS
from .card_vector import card_flags, places_and_units, score_steps, turn_flag
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, count_bits, stack_array
from .jit.vectors import highest_byte, write_bits, write_count, write_flag
from .past import has_past, last_actions_at, past_of, tally_of
from .sets import ALL_RANKS, bit, card_points, has, next_member, suit_total, totals_by_suit
from .state import ENDINGS, NO_CARD, THIRTY_ONE, SeatView, Struct

PAST_AT, _UNIT = places_and_units(LAST_HAND.past_seat, LAST_HAND.past)
PAST_SEAT_SIZE = LAST_HAND.past_size(1) - LAST_HAND.past_size(0)
_COMMON_SIZE = LAST_HAND.past_size(0)
_TURN_SIZE, _TURN_FLAGS = (
    PAST_AT.last_turn_1 - PAST_AT.last_turn_0,
    PAST_AT.last_turn_0_points - PAST_AT.last_turn_0,
)
_SUITED_AT = TURN_STARTS + CARD_FLAGS
_ENDINGS, _SCORE_BANDS, _TURN_BANDS = len(ENDINGS), len(KNOCK_SCORE_BANDS), len(KNOCK_TURN_BANDS)
# What the sorted encoding keeps of a seat's block and of the shared one: all but the cards.
_SEAT_CARDS = np.r_[
    PAST_AT.last_cards + np.arange(NUM_CARDS),
    *(
        PAST_AT.last_turn_0 + back * _TURN_SIZE + np.arange(TURN_STARTS, _SUITED_AT)
        for back in range(RECALLED_TURNS)
    ),
]
_KEPT_OF_SEAT = np.delete(np.arange(PAST_SEAT_SIZE), _SEAT_CARDS)
_KEPT_OF_COMMON = np.delete(np.arange(_COMMON_SIZE), PAST_AT.last_upcard + np.arange(CARD_FLAGS))
_LONGEST = LAST_HAND.past_size(MAX_PLAYERS)


@shared_rule
def _write_share(out: Array, at: int, part: int, whole: int) -> None:
    write_count(out, at, min(SHARE_STEPS * part // max(whole, 1), SHARE_STEPS), 1 / SHARE_STEPS)


@rule
def _shown_cards(known: Struct) -> int:
    cards = 0
    for place in range(HAND_SIZE if known.last_score else 0):
        cards |= bit(as_int(known.last_cards[place]))
    return cards


@shared_rule
def _collected(known: Struct) -> int:
    """All the cards of the suit, or the suits, in which a seat showed the most points."""
    shown, cards = _shown_cards(known), 0
    most = highest_byte(totals_by_suit(shown))
    for suit in range(NUM_SUITS):
        cards |= (suit_total(shown, suit) == most) * (ALL_RANKS << NUM_RANKS * suit)
    return cards


@rule
def _encode_showdown(public: Struct, seat: int, dealer: int, tally: Struct, out: Array) -> None:
    known = public.seats[seat]
    write_bits(out, PAST_AT.last_cards, NUM_CARDS, _shown_cards(known))
    write_count(out, PAST_AT.last_score, known.last_score, _UNIT.last_score)
    write_bits(out, PAST_AT.last_score_steps, SCORE_STEPS, score_steps(as_int(known.last_score)))
    write_flag(out, PAST_AT.last_lost, known.last_loss > 0)
    write_flag(out, PAST_AT.last_dealer, seat == dealer)
    write_flag(out, PAST_AT.last_knocker, seat == public.last_knocker)
    write_count(out, PAST_AT.last_turns, min(as_int(tally.last_turns), COUNT_SCALE), _UNIT.last_turns)
    write_count(out, PAST_AT.last_takes, min(as_int(tally.last_takes), COUNT_SCALE), _UNIT.last_takes)


@rule
def _encode_habits(tally: Struct, hands: int, most_lost: int, out: Array) -> None:
    knocks, turns, knock_scores = as_int(tally.knocks), as_int(tally.turns), as_int(tally.knock_scores)
    for at, part, whole in (
        (as_int(PAST_AT.knocks), knocks, knocks + KNOCKS_SCALE),
        (as_int(PAST_AT.knock_rate), knocks, hands),
        (as_int(PAST_AT.failed_knock_rate), as_int(tally.failed_knocks), knocks),
        (as_int(PAST_AT.mean_knock), knock_scores, knocks * THIRTY_ONE),
        (
            as_int(PAST_AT.mean_other_score),
            as_int(tally.scores) - knock_scores,
            (hands - knocks) * THIRTY_ONE,
        ),
        (as_int(PAST_AT.take_rate), as_int(tally.takes), turns),
        (as_int(PAST_AT.high_throw_rate), as_int(tally.high_throws), turns),
        (as_int(PAST_AT.loss_rate), as_int(tally.lives_lost), hands * most_lost),
    ):
        _write_share(out, at, part, whole)
    write_count(out, PAST_AT.lowest_knock, tally.lowest_knock, _UNIT.lowest_knock)
    for band in range(_SCORE_BANDS):
        _write_share(out, PAST_AT.knocks_by_score + band, as_int(tally.knocks_by_score[band]), knocks)
    for band in range(_TURN_BANDS):
        _write_share(out, PAST_AT.knocks_by_turn + band, as_int(tally.knocks_by_turn[band]), hands)


@rule
def _encode_turns(public: Struct, observer: int, log: Array, out: Array) -> None:
    past, players, dealt_in = past_of(public, log), public.rules.num_players, 0
    for seat in range(players):
        dealt_in |= (public.seats[seat].last_score > 0) << seat
    place = last_actions_at(public.rules) + count_bits(dealt_in) * public.rules.throw_down
    seat, top = as_int(past.dealer), as_int(past.upcard)
    for turn in range(past.turns):
        seat, start = next_member(dealt_in, seat), as_int(log[place])
        throws = DRAW_STOCK <= start <= TAKE_DISCARD
        thrown = as_int(log[place + 1]) if throws else as_int(NO_CARD)
        back = (past.turns - 1 - turn) // count_bits(dealt_in)
        if back < RECALLED_TURNS:
            own, at = (
                _collected(public.seats[seat]),
                (seat - observer) % players * PAST_SEAT_SIZE + back * _TURN_SIZE,
            )
            flags = turn_flag(start) | card_flags(thrown) << TURN_STARTS | has(own, top) << _SUITED_AT
            if throws:
                feeds = has(_collected(public.seats[next_member(dealt_in, seat)]), thrown)
                flags |= has(own, thrown) << _SUITED_AT + 1 | feeds << _SUITED_AT + 2
            write_bits(out, at + PAST_AT.last_turn_0, _TURN_FLAGS, flags)
            write_count(out, at + PAST_AT.last_turn_0_points, card_points(top), _UNIT.last_turn_0_points)
            write_count(
                out, at + PAST_AT.last_turn_0_points + 1, card_points(thrown), _UNIT.last_turn_0_points
            )
        top, place = thrown if throws else top, place + 1 + throws


@shared_rule
def encode_past(view: SeatView, log: Array, out: Array) -> None:
    """Write the first `LAST_HAND.past_size(players)` elements of `out`."""
    public, observer, players = view.public, view.seat, view.public.rules.num_players
    for place in range(players * PAST_SEAT_SIZE + _COMMON_SIZE):
        out[place] = 0
    if public.hands == 0 or not has_past(public, log):
        return
    past, most_lost = past_of(public, log), as_int(public.rules.knock_penalty)
    for place in range(players):
        seat, block = (observer + place) % players, out[place * PAST_SEAT_SIZE :]
        tally = tally_of(public, log, seat)
        _encode_showdown(public, seat, as_int(past.dealer), tally, block)
        _encode_habits(tally, as_int(public.seats[seat].hands_played), most_lost, block)
    _encode_turns(public, observer, log, out)
    common, own = out[players * PAST_SEAT_SIZE :], public.seats[observer]
    write_bits(common, PAST_AT.last_upcard, CARD_FLAGS, card_flags(as_int(past.upcard)))
    write_bits(common, PAST_AT.last_ending, _ENDINGS, bit(as_int(public.last_ending)))
    write_flag(common, PAST_AT.fresh, own.draws + own.takes == 0)
    _write_share(common, as_int(PAST_AT.hands), public.hands, public.hands + HANDS_SCALE)
    _write_share(
        common, as_int(PAST_AT.progress), public.hands * (public.rules.hands > 0), as_int(public.rules.hands)
    )


@rule
def encode_sorted_past(view: SeatView, log: Array, out: Array) -> None:
    """Write the first `SORTED_LAST_HAND.past_size(players)` elements of `out`."""
    whole, players = stack_array(_LONGEST, out.dtype), view.public.rules.num_players
    encode_past(view, log, whole)
    for place in range(players):
        for kept in range(len(_KEPT_OF_SEAT)):
            out[place * len(_KEPT_OF_SEAT) + kept] = whole[place * PAST_SEAT_SIZE + _KEPT_OF_SEAT[kept]]
    for kept in range(len(_KEPT_OF_COMMON)):
        out[players * len(_KEPT_OF_SEAT) + kept] = whole[players * PAST_SEAT_SIZE + _KEPT_OF_COMMON[kept]]
