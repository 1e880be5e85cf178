"""Replays finished games to add up how lucky one seat was, and takes that luck out of its reward.

With the baseline's value V, the luck of the cards is the sum over every deal and draw of V after it, less
the mean of V over what could have come. That sum telescopes: it is what the seat won, less V before the
deal, less the advantage of each move that was played. So only a move that departs from the baseline's
needs playouts. The luck of the moves is each sampled move's advantage, less the mean over its policy.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scat_env import DRAW_STOCK, Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.contracts import Graded, Method, Promise, abilities
from scat_env.runtime.seating import Seating, agent_name, check_can_play
from scat_env.runtime.tables import Tables
from scat_env.runtime.threads import leave_if_abandoned
from scat_env.surface import (
    NOBODY,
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

from ...base import LogitsAgent, sample_actions
from ...exact.strategy import StrategyAgent
from ...scripted import SwitcherAgent
from ...scripted.base import QuirkyAgent
from .baseline import Room, find_advantages, plays_as_baseline, worth, worth_before_deal
from .imaginary_observations import new_pasts, note_deal, note_draw, note_move, note_reshuffle

LUCK = ("luck_of_cards", "luck_of_moves")  # over the games of a deal, each has a mean of 0 whoever plays
_LEAST_CHANCE = 0.02  # rarer actions are not worth their playouts, and each action's term has a mean of 0
_TRUST = 3.0  # in weights of 1, as a sum of squared luck: that of about a dozen deals of one hand


def without_luck(rewards: Array, luck: Array) -> Array:
    """Each deal's reward less its `luck[deal, kind]`, weighted.

    A weight of 1 is best for agents that play like the baseline, and may add noise for others. So the
    weights are fitted by least squares, but only on the deals before: they cannot then bias a deal, and
    playing more deals changes no earlier figure.
    """

    def before(terms: Array) -> Array:
        return np.cumsum(terms, axis=0) - terms

    # The luck has a mean of 0, so centring the rewards only makes the fit less noisy.
    centred = rewards - before(rewards) / np.arange(len(rewards)).clip(min=1)
    squares = before(luck[:, :, None] * luck[:, None, :]) + _TRUST * np.eye(luck.shape[1])
    products = before(luck * centred[:, None]) + _TRUST
    weights = np.linalg.solve(squares, products[:, :, None])[:, :, 0]
    return rewards - (weights * luck).sum(axis=1)


class LuckMeter:
    """Serves one batch of taped tables: seat its `agents`, `watch` the tables, play, and then `measure`."""

    def __init__(self, agents: Sequence[object]) -> None:
        self.agents = [_Noting(agent) if _samples_its_probabilities(agent) else agent for agent in agents]
        self._noting = [agent for agent in self.agents if isinstance(agent, _Noting)]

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
        by_policy = np.array(list(map(plays_as_baseline, played.agents)))[seated]
        room, pasts, luck = tuple(Room.of(rules)), new_pasts(), np.empty((played.count, len(LUCK)))
        for row, tape in enumerate(played.tapes):
            leave_if_abandoned()
            moves = np.frombuffer(tape, np.int8), chances[starts[row] : starts[row + 1]]
            game = again.state[row : row + 1], again.logs[row], pasts, by_policy[row]
            luck[row] = _replay(game, moves, room, int(seats[row]), rules.episode == "match")
        return luck


def _samples_its_probabilities(agent: object) -> bool:
    """Whether it mixes, and its moves are known to be drawn from what it states."""
    able = abilities(agent)
    return (
        able.moves_by is Method.BATCHED
        and able.described_by is Method.BATCH_PROBABILITIES
        and (Promise.PURE in able.promises or isinstance(agent, LogitsAgent | StrategyAgent))
        and not isinstance(agent, QuirkyAgent | SwitcherAgent)  # these use their chance in another order
        and not (isinstance(agent, Graded) and agent.temperature == 0)
    )


class _Noting:
    """Plays as `agent` does, by asking for its probabilities in place of its moves."""

    tables: Tables  # where it is seated

    def __init__(self, agent: Any) -> None:
        self.agent, self.name = agent, agent_name(agent)
        self._notes: list[tuple[Array, Array, Array]] = []

    def check_rules(self, rules: Rules) -> None:
        check_can_play(self.agent, rules)

    def act_batch(self, views: ViewBatch) -> Array:
        probabilities = np.asarray(self.agent.action_probabilities_batch(views), float)
        rows = self._rows_waiting()
        if len(rows) == len(views):  # or else the tables are looking for the view that made it fail
            legal_first = np.argsort(~views.masks(), axis=1, kind="stable")[:, :MAX_CHOICES]
            by_slot = np.take_along_axis(probabilities, legal_first, axis=1)
            self._notes.append((rows, self.tables.state["steps"][rows], by_slot))
        return sample_actions(probabilities, views.chances)

    def _rows_waiting(self) -> Array:
        state, place = self.tables.state, [id(agent) for agent in self.tables.agents].index(id(self))
        rows = np.flatnonzero(state["public"]["to_move"] != NOBODY)
        return rows[state["seats"]["agent"][rows, state["public"]["to_move"][rows]] == place]

    def write_notes(self, starts: Array, chances: Array) -> None:
        """`chances[starts[table] + move]` gets the chance of each legal action in turn."""
        for rows, moves, by_slot in self._notes:
            chances[starts[rows] + moves] = by_slot / by_slot.sum(axis=1, keepdims=True)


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
        # Outside a match the seats are alike, so over the games of a deal the baseline expects to win 0.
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
