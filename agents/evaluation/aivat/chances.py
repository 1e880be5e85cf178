"""Notes how likely each move of a known policy was, without asking it anything more."""

from typing import Any

import numpy as np

from scat_env import Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.contracts import Graded, Method, Promise, abilities
from scat_env.runtime.seating import agent_name, check_can_play
from scat_env.runtime.tables import Tables
from scat_env.surface import NOBODY

from ...base import sample_actions
from ...exact.strategy import StrategyAgent
from ...logits import LogitsAgent
from ...scripted import SwitcherAgent
from ...scripted.base import QuirkyAgent


def samples_its_probabilities(agent: Any) -> bool:
    """Whether it mixes, and its moves are known to be drawn from what it states."""
    able = abilities(agent)
    return (
        able.moves_by is Method.BATCHED
        and able.described_by is Method.BATCH_PROBABILITIES
        and (Promise.PURE in able.promises or isinstance(agent, LogitsAgent | StrategyAgent))
        and not isinstance(agent, QuirkyAgent | SwitcherAgent)  # these use their chance in another order
        and not (isinstance(agent, Graded) and agent.temperature == 0)
    )


class Noting:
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
