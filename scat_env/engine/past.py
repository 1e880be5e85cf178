"""What a match or a series remembers of the hands that have ended. All of it was public at the table.

It lies in the table's log row, after the actions of the hand in play: one PAST, a TALLY for each seat, the
last hand's actions, and for a series a LOSS for each hand. The row of a single hand ends before all that.
"""

import numpy as np

from ..arrays import Array
from ..cards import NUM_CARDS, RANK_POINTS
from ..observation import HIGH_CARD, KNOCK_SCORE_BANDS, KNOCK_TURN_BANDS
from .jit import rule, shared_rule
from .jit.intrinsics import address_of, array_at, as_int, count_bits, prefetch
from .sets import seat_count
from .state import HALVES_PER_POINT, LEAST_ACTIONS, LOSS, NOBODY, PAST, TALLY, THIRTY_ONE, Struct

_PAST_SIZE, _TALLY_SIZE, _LOSS_SIZE, _WORD = PAST.itemsize, TALLY.itemsize, LOSS.itemsize, 8
_CACHE_LINE = 64
_USUAL_WORDS = LEAST_ACTIONS // _WORD
_HIGH_CARDS = sum(
    1 << card for card in range(NUM_CARDS) if np.resize(RANK_POINTS, NUM_CARDS)[card] >= HIGH_CARD
)
_SCORE_BAND = np.searchsorted(KNOCK_SCORE_BANDS, np.arange(THIRTY_ONE + 1) // HALVES_PER_POINT, "right") - 1
_MOST_TURNS = KNOCK_TURN_BANDS[-1]
_TURN_BAND = np.searchsorted(KNOCK_TURN_BANDS, np.arange(_MOST_TURNS + 1), "right") - 1


@rule
def last_actions_at(rules: Struct) -> int:
    return rules.past_at + _PAST_SIZE + rules.num_players * _TALLY_SIZE


@rule
def has_past(public: Struct, log: Array) -> bool:
    """Whether this row has room for a past. Ask before `past_of` or `tally_of`."""
    rules = public.rules
    return len(log) >= last_actions_at(rules) + rules.past_at + rules.hands * _LOSS_SIZE


@rule
def past_of(public: Struct, log: Array) -> Struct:
    return array_at(address_of(log) + public.rules.past_at, 1, PAST)[0]


@rule
def tally_of(public: Struct, log: Array, seat: int) -> Struct:
    first = address_of(log) + public.rules.past_at + _PAST_SIZE
    return array_at(first, public.rules.num_players, TALLY)[seat]


@rule
def _wipe(address: int, size: int) -> None:
    part = array_at(address, size, np.int8)
    for place in range(size):
        part[place] = 0


@rule
def forget(public: Struct, log: Array) -> None:
    """Leave the next episode no tallies or losses. Actions need no wiping, as their counts are reset."""
    rules = public.rules
    if has_past(public, log):
        _wipe(address_of(log) + rules.past_at, last_actions_at(rules) - rules.past_at)
        _wipe(address_of(log) + last_actions_at(rules) + rules.past_at, rules.hands * _LOSS_SIZE)


@rule
def prefetch_past(public: Struct, log: Array) -> None:
    """Observations push it out of the cache between one showdown and the next."""
    if has_past(public, log):
        start = public.rules.past_at
        for place in range(start, last_actions_at(public.rules) + _CACHE_LINE, _CACHE_LINE):
            prefetch(log, place)


@rule
def _count_knock(known: Struct, tally: Struct) -> None:
    score = known.last_score
    tally.lowest_knock = min(tally.lowest_knock + THIRTY_ONE * (tally.knocks == 0), score)
    tally.knocks += 1
    tally.failed_knocks += known.last_loss > 0
    tally.knock_scores += score
    tally.knocks_by_score[_SCORE_BAND[score]] += 1
    tally.knocks_by_turn[_TURN_BAND[min(as_int(tally.last_turns), _MOST_TURNS)]] += 1


@shared_rule
def remember_hand(public: Struct, log: Array) -> None:
    """Between a showdown and the next deal."""
    rules, past = public.rules, past_of(public, log)
    past.logged, past.turns, past.upcard, past.dealer = (
        public.logged,
        public.turn,
        public.upcard,
        public.dealer,
    )
    losers = lives = 0
    for seat in range(seat_count(public)):
        known, tally = public.seats[seat], tally_of(public, log, seat)
        tally.last_turns, tally.last_takes = known.draws + known.takes, known.takes
        tally.turns += known.draws + known.takes
        tally.takes += known.takes
        tally.high_throws += count_bits(known.threw & _HIGH_CARDS)
        tally.scores += known.last_score
        tally.lives_lost += known.last_loss
        losers |= (known.last_loss > 0) << seat
        lives = max(lives, known.last_loss)
    if public.knocker != NOBODY:
        _count_knock(public.seats[public.knocker], tally_of(public, log, as_int(public.knocker)))
    words, copy_at = (public.logged + _WORD - 1) // _WORD, address_of(log) + last_actions_at(rules)
    room = rules.past_at // _WORD
    actions, copy = array_at(address_of(log), room, np.int64), array_at(copy_at, room, np.int64)
    for word in range(_USUAL_WORDS):  # a fixed count, as the CPU cannot foresee a hand's length
        copy[word] = actions[word]
    for word in range(_USUAL_WORDS, words):
        copy[word] = actions[word]
    if rules.hands:
        loss = array_at(copy_at + rules.past_at, rules.hands, LOSS)[public.hands - 1]
        loss.losers, loss.lives = losers, lives
