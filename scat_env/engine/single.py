"""Entry points for one table, and for views."""

from ..arrays import Array
from ..cards import NUM_ACTIONS
from .chance import stack_card
from .dealing import moves_open_to, start_episode, visible_hand
from .encoding import encode
from .jit import kernel
from .jit.intrinsics import write_bits
from .jit.memory import address_of
from .moves import play
from .recalling import encode_turns
from .scoring import hand_score
from .sets import has
from .state import SeatView
from .turns import copy_view, draw_rivals

REFUSED = -2
HAND_ENDED = 100  # added to the seat to move


@kernel
def start_one(tables: Array, logs: Array, setup: Array) -> int:
    start_episode(tables[0], logs[0], setup[0])
    return tables[0].public.to_move


@kernel
def draw_for_one(tables: Array, draws: Array) -> None:
    draw_rivals(tables[0], address_of(draws))


@kernel
def step_one(tables: Array, logs: Array, action: int) -> int:
    """Returns the seat to move, plus HAND_ENDED if a hand ended; or REFUSED."""
    table = tables[0]
    if not has(table.legal, action):
        return REFUSED
    hands = table.public.hands
    play(table, logs[0], action)
    return table.public.to_move + (HAND_ENDED if table.public.hands > hands else 0)


@kernel
def stack_one(tables: Array, card: int) -> None:
    tables[0].stacked = 0
    stack_card(tables[0], card)


@kernel
def observe_one(tables: Array, seat: int, memory: bool, observation: Array, mask: Array) -> None:
    table = tables[0]
    view = SeatView(table.public, seat, visible_hand(table, seat), moves_open_to(table, seat))
    encode(view, memory, observation)
    write_bits(mask, 0, NUM_ACTIONS, view.legal)


@kernel
def score_cards(tables: Array, cards: int) -> int:
    return hand_score(tables[0].public.rules, cards)


@kernel
def copy_views(tables: Array, rows: Array, seats: Array, views: Array) -> None:
    for place in range(len(rows)):
        copy_view(tables[rows[place]], seats[place], views[place])


@kernel
def encode_views(views: Array, memory: bool, start: int, observations: Array) -> None:
    """Write each row from `start` on."""
    for row in range(len(views)):
        view = views[row]
        encode(SeatView(view.public, view.seat, view.hand, view.legal), memory, observations[row][start:])


@kernel
def encode_views_turns(views: Array, logs: Array, observations: Array) -> None:
    for row in range(len(views)):
        encode_turns(views[row].public, logs[row], observations[row])
