"""Moves at imagined tables. Their stock is never listed: it is the cards that are nowhere else."""

from scat_env.surface import Struct, as_int, count_bits, face_up_cards, rule


@rule
def stock_of(table: Struct) -> int:
    stock = table.public.rules.deck & ~face_up_cards(table.public)
    for seat in range(table.public.rules.num_players):
        stock &= ~table.seats[seat].hand
    return stock


@rule
def put_on_stock(table: Struct, card: int) -> None:
    """The next draw gets this card."""
    table.stock[table.public.stock_size - 1] = card
    table.stacked = 1


@rule
def lives_won(public: Struct, seat: int, in_game: int) -> float:
    """The reward in lives for the hand that has just ended, which the seats `in_game` played."""
    own, total = as_int(public.seats[seat].last_loss), 0
    for other in range(public.rules.num_players):
        total += public.seats[other].last_loss
    return (total - own) / (count_bits(in_game) - 1) - own
