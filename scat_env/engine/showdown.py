"""How a hand ends: who loses lives, who goes out, and what that pays."""

from ..cards import HAND_SIZE
from .deal import deal, gather_deck, is_in, left_of
from .jit import rule, shared_rule
from .jit.intrinsics import as_int, count_bits, lowest_bit
from .sets import bit, hand_score, has, seat_count, without_lowest
from .state import BY_REDEAL, BY_THIRTY_ONE, NOBODY, OVER, THIRTY_ONE, Struct


@rule
def lives_to_lose(public: Struct, seat: int) -> int:
    """How many losses would put this seat out."""
    return public.seats[seat].lives + public.rules.free_ride if is_in(public, seat) else 0


@rule
def lives_lost(public: Struct, seat: int, lowest: int, thirty_ones: int) -> int:
    """What a seat in the hand owes, given the sets of seats that are lowest and that have 31."""
    if thirty_ones:
        return 0 if has(thirty_ones, seat) else 1
    if not has(lowest, seat):
        return 0
    if seat != public.knocker:
        return 1
    return public.rules.knock_penalty if count_bits(lowest) == 1 else 0


@rule
def _show_cards(table: Struct) -> tuple[int, int]:
    """Turn all hands up. Returns the seats that are lowest, and those that have 31."""
    public = table.public
    lowest_score, lowest, thirty_ones = THIRTY_ONE, 0, 0
    for seat in range(seat_count(public)):
        known, cards = public.seats[seat], table.seats[seat].hand
        known.last_score = known.last_loss = 0
        if not is_in(public, seat):
            continue
        known.hands_played += 1
        score = known.last_score = hand_score(public.rules, cards)
        for place in range(HAND_SIZE):
            known.last_cards[place] = lowest_bit(cards)
            cards = without_lowest(cards)
        if score < lowest_score:
            lowest_score, lowest = score, 0
        lowest |= (score == lowest_score) << seat
        thirty_ones |= (score == THIRTY_ONE) << seat
    return lowest, thirty_ones


@rule
def _assess_losses(public: Struct, lowest: int, thirty_ones: int) -> int:
    """Set each seat's loss, and return the seats that it puts out."""
    going_out = 0
    for seat in range(seat_count(public)):
        if is_in(public, seat):
            loss = public.seats[seat].last_loss = lives_lost(public, seat, lowest, thirty_ones)
            going_out |= (loss >= lives_to_lose(public, seat)) << seat
    if public.rules.hands:  # nobody goes out of a series
        return 0
    if going_out != public.in_game:
        return going_out
    for seat in range(seat_count(public)):
        public.seats[seat].last_loss = 0
    return 0


@rule
def _pay_rewards(table: Struct, going_out: int) -> None:
    public = table.public
    players = seat_count(public)
    total_loss = 0
    for seat in range(players):
        total_loss += public.seats[seat].last_loss
    for seat in range(players):
        own, loss = table.seats[seat], public.seats[seat].last_loss
        if not public.rules.pays_win:
            if is_in(public, seat):
                own.unpaid += (total_loss - loss) / (count_bits(public.in_game) - 1) - loss
        elif has(going_out, seat):
            own.unpaid -= 1 / (players - 1)
        elif public.in_game & ~going_out == bit(seat):
            own.unpaid += 1


@rule
def _keep_tallies(table: Struct, thirty_ones: int) -> None:
    public = table.public
    if public.knocker != NOBODY:
        table.seats[public.knocker].knocks += 1
        table.seats[public.knocker].safe_knocks += public.seats[public.knocker].last_loss == 0
    while thirty_ones:
        table.seats[lowest_bit(thirty_ones)].thirty_ones += 1
        thirty_ones = without_lowest(thirty_ones)


@shared_rule
def settle_hand(table: Struct, ending: int) -> None:
    """All show and pay."""
    public = table.public
    lowest, thirty_ones = _show_cards(table)
    going_out = 0 if ending == BY_REDEAL else _assess_losses(public, lowest, thirty_ones)
    _pay_rewards(table, going_out)
    _keep_tallies(table, thirty_ones)
    for seat in range(0 if public.rules.hands else seat_count(public)):  # a series costs no pennies
        known = public.seats[seat]
        known.lives = max(0, known.lives - known.last_loss)
    public.in_game &= ~going_out
    public.last_ending = BY_THIRTY_ONE if thirty_ones else ending
    public.last_knocker = public.knocker
    public.hands += 1


@rule
def move_on(table: Struct) -> None:
    """The episode is over, or the next hand is dealt."""
    public = table.public
    if count_bits(public.in_game) > 1 if public.rules.match else public.hands < public.rules.hands:
        public.dealer = left_of(public, as_int(public.dealer))
        gather_deck(table)
        deal(table)
    else:
        public.phase = OVER
        public.to_move = NOBODY


@rule
def end_hand(table: Struct, ending: int) -> None:
    """For a table without a log, which so remembers nothing of the hand."""
    settle_hand(table, ending)
    move_on(table)
