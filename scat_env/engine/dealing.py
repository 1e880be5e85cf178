"""How an episode and a hand begin, and what the seat to move may do."""

from ..arrays import Array
from ..cards import DRAW_STOCK, HAND_SIZE, KNOCK, PASS, TAKE_DISCARD, THROW_DOWN
from .chance import DEALER_COUNTER, draw_card, gather_deck, random_below, random_word, stack_card
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, count_bits
from .past import forget
from .scoring import hand_score, suit_score
from .sets import bit, has, next_member
from .state import DISCARDING, DRAWING, NO_CARD, NOBODY, SHOWING, THIRTY_ONE, THROWING, Struct

ONLY_PASS = 1 << PASS
_THROW_DOWN_OR_PASS = 1 << THROW_DOWN | ONLY_PASS
_MAY_DRAW, _MAY_TAKE, _MAY_KNOCK = 1 << DRAW_STOCK, 1 << TAKE_DISCARD, 1 << KNOCK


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
    for seat in range(public.rules.num_players):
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
    for seat in range(public.rules.num_players):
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
