"""Replays finished games, and adds up how lucky one seat was in each.

With the yardstick's value V, the luck of the cards is the sum over every deal and draw of V after it, less
the mean of V over what could have come. That sum telescopes: it is what the seat won, less V before the
deal, less the advantage of each move that was played. So only a move that departs from the yardstick's
needs playouts. The luck of the moves is each sampled move's advantage, less the mean over its policy.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scat_env import DRAW_STOCK
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.runtime.seating import Seating
from scat_env.runtime.tables import Tables
from scat_env.runtime.threads import leave_if_abandoned
from scat_env.surface import (
    OVER,
    Struct,
    as_int,
    bit,
    count_bits,
    has,
    kernel,
    lowest_bit,
    nth_member,
    play,
    rule,
)

from .baseline import Room, find_advantages, plays_as_yardstick, worth, worth_before_deal
from .chances import Noting, samples_its_probabilities
from .imaginary_observations import new_pasts, note_deal, note_draw, note_move, note_reshuffle

LUCK = ("luck_of_cards", "luck_of_moves")  # over the games of a deal, each has a mean of 0 whoever plays
_LEAST_CHANCE = 0.02  # rarer actions are not worth their playouts, and each action's term has a mean of 0


class LuckMeter:
    """Serves one batch of taped tables: seat its `agents`, `watch` the tables, play, and then `measure`."""

    def __init__(self, agents: Sequence[Any]) -> None:
        self.agents = [Noting(agent) if samples_its_probabilities(agent) else agent for agent in agents]
        self._noting = [agent for agent in self.agents if isinstance(agent, Noting)]

    def watch(self, tables: Tables) -> None:
        self._tables = tables
        for agent in self._noting:
            agent.tables = tables

    def measure(self, seats: Array) -> Array:
        """`[table, kind]`: the LUCK of the given seat at each table, in units of reward."""
        played, rules = self._tables, self._tables.rules
        again = Tables(rules, played.count, Seating.all_callers(rules))
        again.use_streams(played.state["stream"])
        again.reset()
        starts = np.cumsum([0, *map(len, played.tapes)])
        chances = np.zeros((starts[-1], MAX_CHOICES))
        for agent in self._noting:
            agent.write_notes(starts, chances)
        seated = played.state["seats"]["agent"][:, : rules.num_players]
        by_policy = np.array(list(map(plays_as_yardstick, played.agents)))[seated]
        room, pasts, luck = tuple(Room.of(rules)), new_pasts(), np.empty((played.count, len(LUCK)))
        for row, tape in enumerate(played.tapes):
            leave_if_abandoned()
            moves = np.frombuffer(tape, np.int8), chances[starts[row] : starts[row + 1]]
            game = again.state[row : row + 1], again.logs[row], pasts, by_policy[row]
            luck[row] = _replay(game, moves, room, int(seats[row]), rules.episode == "match")
        return luck


@rule
def _play_noting(table: Struct, log: Array, pasts: Array, by_policy: Array, action: int) -> None:
    public = table.public
    mover, stock_size = as_int(public.to_move), as_int(public.stock_size)
    held = table.seats[mover].hand
    note_move(public, pasts[mover], action, by_policy[mover])
    play(table, log, action)
    if action == DRAW_STOCK:
        note_draw(pasts[mover], lowest_bit(table.seats[mover].hand & ~held))
    elif public.stock_size > stock_size:
        note_reshuffle(pasts)


@rule
def _weigh_move(
    room: Room, table: Struct, pasts: Array, action: int, chances: Array, seat: int
) -> tuple[float, float]:
    """The action's advantage, and the luck of its being drawn. Unknown chances are all 0."""
    wanted, played, luck = bit(action), 0.0, 0.0
    for slot in range(count_bits(table.legal)):
        if chances[slot] >= _LEAST_CHANCE:
            wanted |= bit(nth_member(table.legal, slot))
    find_advantages(room, table, pasts, wanted, seat)
    for slot in range(count_bits(table.legal)):
        drawn = nth_member(table.legal, slot) == action
        played += drawn * room.advantages[slot]
        if chances[slot] >= _LEAST_CHANCE:
            luck += (drawn - chances[slot]) * room.advantages[slot]
    return played, luck


@kernel
def _replay(
    game: tuple[Array, ...], moves: tuple[Array, Array], spare: tuple[Array, ...], seat: int, match: bool
) -> tuple[float, float]:
    (tables, log, pasts, by_policy), (actions, chances), room = game, moves, Room(*spare)
    table, public = tables[0], tables[0].public
    of_cards, of_moves, step = 0.0, 0.0, 0
    while public.phase != OVER and has(as_int(public.in_game), seat):
        # Outside a match the seats are alike, so over the games of a deal the yardstick expects to win 0.
        of_cards -= worth_before_deal(room, table, seat) if match else worth(table, seat)
        note_deal(table, pasts)
        hands = public.hands
        while public.hands == hands:
            action = as_int(actions[step])
            played, luck = _weigh_move(room, table, pasts, action, chances[step], seat)
            of_cards -= played
            of_moves += luck
            _play_noting(table, log, pasts, by_policy, action)
            step += 1
        of_cards += worth(table, seat)
    return of_cards, of_moves
