"""The stock, how an episode and a hand begin, and what the seat to move may do.

Each table has its own counter-based random numbers, and its stock is shuffled one card at a time as it is
drawn. The nth card of a hand depends only on the episode, the hand's number and n, so that duplicate games
get the same cards however they are played.
"""

import numpy as np

from ..arrays import Array
from ..cards import DRAW_STOCK, HAND_SIZE, KNOCK, NUM_CARDS, PASS, TAKE_DISCARD, THROW_DOWN
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, count_bits, lowest_bit
from .past import forget
from .sets import ALL_CARDS, bit, hand_score, has, next_member, seat_count, suit_score, without_lowest
from .state import DISCARDING, DRAWING, NO_CARD, NOBODY, SHOWING, THIRTY_ONE, THROWING, Struct

# The constants of SplitMix64.
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
_FRACTION_BITS = 53

# Counters under an episode's key. Hands count up from 0.
DEALER_COUNTER = -1
AGENTS_COUNTER = -2
RIVALS_COUNTER = -3
_BRANCH_COUNTER = -4

ONLY_PASS = 1 << PASS
_THROW_DOWN_OR_PASS = 1 << THROW_DOWN | ONLY_PASS
_MAY_DRAW, _MAY_TAKE, _MAY_KNOCK = 1 << DRAW_STOCK, 1 << TAKE_DISCARD, 1 << KNOCK


@rule
def random_word(key: np.uint64, counter: int) -> np.uint64:
    word = key + np.uint64(counter + 1) * _STRIDE
    word = (word ^ (word >> np.uint64(30))) * _FIRST_FACTOR
    word = (word ^ (word >> np.uint64(27))) * _SECOND_FACTOR
    return word ^ (word >> np.uint64(31))


@rule
def random_fraction(key: np.uint64, counter: int) -> float:
    return float(np.int64(random_word(key, counter) >> np.uint64(64 - _FRACTION_BITS))) * 2.0**-_FRACTION_BITS


@rule
def random_below(key: np.uint64, counter: int, limit: int) -> int:
    return int(random_fraction(key, counter) * limit)


@rule
def agent_chance(table: Struct) -> float:
    """A number in [0, 1) for the agent that is to move, unrelated to the cards."""
    return random_fraction(random_word(table.episode_key, AGENTS_COUNTER), as_int(table.steps))


@rule
def refill_stock(table: Struct, cards: int) -> None:
    size = 0
    while cards:
        table.stock[size] = lowest_bit(cards)
        cards = without_lowest(cards)
        size += 1
    table.public.stock_size = size
    table.stacked = 0


@rule
def gather_deck(table: Struct) -> None:
    if table.public.rules.deck == ALL_CARDS:  # the same as below, and much faster
        for card in range(NUM_CARDS):
            table.stock[card] = card
        table.public.stock_size = NUM_CARDS
        table.stacked = 0
    else:
        refill_stock(table, table.public.rules.deck)
    table.cards_drawn = 0
    table.hand_key = random_word(table.episode_key, as_int(table.public.hands))


@rule
def branch(table: Struct, seed: np.uint64) -> None:
    """Give a table new chance from here on. Its old chance goes in too, so that no seed brings that back."""
    key = random_word(table.episode_key, as_int(_BRANCH_COUNTER)) ^ random_word(seed, as_int(table.row))
    table.stream, table.episodes = random_word(key, as_int(0)), 1
    table.episode_key = random_word(table.stream, as_int(0))
    table.hand_key = random_word(table.episode_key, as_int(table.public.hands))
    table.stacked = 0


@rule
def stack_card(table: Struct, card: int) -> None:
    """Hand chance in: this card of the stock comes next, after any that are already stacked."""
    target = table.public.stock_size - 1 - table.stacked
    for place in range(target):
        if table.stock[place] == card:
            table.stock[place] = table.stock[target]
            table.stock[target] = card
    table.stacked += 1


@shared_rule
def draw_card(table: Struct) -> int:
    place = last = table.public.stock_size - 1
    if table.stacked:
        table.stacked -= 1
    else:
        place = random_below(table.hand_key, as_int(table.cards_drawn), last + 1)
    card = as_int(table.stock[place])
    table.stock[place] = table.stock[last]
    table.public.stock_size = last
    table.cards_drawn += 1
    return card


@rule
def left_of(public: Struct, seat: int) -> int:
    """The next seat that is still in the game."""
    return next_member(as_int(public.in_game), seat)


@rule
def discardable(public: Struct, hand: int) -> int:
    return hand if public.just_taken == NO_CARD else hand & ~bit(as_int(public.just_taken))


@shared_rule
def legal_moves(public: Struct, hand: int) -> int:
    rules = public.rules
    if public.phase == DISCARDING:
        return discardable(public, hand)
    if public.phase == DRAWING:
        moves = _MAY_TAKE | (_MAY_DRAW if public.stock_size else 0)
        if public.knocker != NOBODY:
            return moves | (ONLY_PASS if rules.stand_pat or public.stock_size == 0 else 0)
        high_enough = rules.min_knock == 0 or hand_score(rules, hand) >= rules.min_knock
        return moves | (_MAY_KNOCK if high_enough else 0)
    if public.phase == THROWING:
        return _THROW_DOWN_OR_PASS
    return ONLY_PASS if public.phase == SHOWING else 0


@rule
def visible_hand(table: Struct, seat: int) -> int:
    return 0 if table.public.phase == THROWING else table.seats[seat].hand


@rule
def moves_open_to(table: Struct, seat: int) -> int:
    return table.legal if seat == table.public.to_move else 0


@shared_rule
def look_at_cards(table: Struct) -> None:
    """Play starts left of the dealer, unless somebody has a dealt 31 to show."""
    public = table.public
    seat = left_of(public, as_int(public.dealer))
    public.phase = DRAWING
    public.to_move = seat
    for _ in range(count_bits(public.in_game)):
        if suit_score(table.seats[seat].hand) == THIRTY_ONE:
            public.phase = SHOWING
            public.to_move = seat
            return
        seat = left_of(public, seat)


@rule
def clear_table(table: Struct) -> None:
    public = table.public
    for seat in range(seat_count(public)):
        table.seats[seat].hand = 0
        known = public.seats[seat]
        known.took = known.threw = known.passed = known.draws = known.takes = 0
        known.threw_last = NO_CARD
        known.took_last = False
    public.buried = public.turn = public.logged = 0
    public.under_top = public.just_taken = NO_CARD
    public.knocker = NOBODY


@shared_rule
def deal(table: Struct) -> None:
    """Deal a hand from a gathered deck."""
    clear_table(table)
    public = table.public
    seat = as_int(public.dealer)
    for _ in range(HAND_SIZE * count_bits(public.in_game)):
        seat = left_of(public, seat)
        table.seats[seat].hand |= bit(draw_card(table))
    public.top = public.upcard = draw_card(table)
    if public.rules.throw_down:
        public.phase = THROWING
        public.to_move = left_of(public, seat)
    else:
        look_at_cards(table)
    table.legal = legal_moves(public, table.seats[public.to_move].hand)


@rule
def _seat_players(table: Struct, setup: Struct) -> None:
    public = table.public
    for seat in range(seat_count(public)):
        own, known = table.seats[seat], public.seats[seat]
        own.unpaid = 0.0
        own.knocks = own.safe_knocks = own.thirty_ones = 0
        known.hands_played = known.last_loss = known.last_score = 0
        for place in range(HAND_SIZE):
            known.last_cards[place] = 0
        known.lives = setup.lives[seat]
    public.in_game = bit(as_int(public.rules.num_players)) - 1


@shared_rule
def start_episode(table: Struct, log: Array, setup: Struct) -> None:
    public = table.public
    forget(public, log)
    table.episode_key = random_word(table.stream, table.episodes)
    table.episodes += 1
    table.steps = table.callers_steps = public.hands = public.last_ending = public.last_knocker = 0
    table.moved = table.closed = table.refused = False
    table.noted = 0
    _seat_players(table, setup)
    public.dealer = setup.dealer
    if setup.dealer == NOBODY:
        public.dealer = random_below(
            table.episode_key, as_int(DEALER_COUNTER), as_int(public.rules.num_players)
        )
    gather_deck(table)
    for place in range(setup.stacked):
        stack_card(table, setup.deck[place])
    deal(table)


@rule
def is_in(public: Struct, seat: int) -> bool:
    return has(as_int(public.in_game), seat)
