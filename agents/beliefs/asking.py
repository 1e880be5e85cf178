"""Asks an agent what it would do with cards that it may hold."""

from typing import Any

import numpy as np

from scat_env import AgentError, Game, Rules, View, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.contracts import Method, abilities
from scat_env.runtime.seating import check_can_play
from scat_env.surface import (
    VIEW,
    kernel,
    legal_moves,
    log_row_of,
    new_tables,
    nth_member,
    public_of,
    structs_of,
)

from ..base import sample_actions
from ..exact.questions import Questioner

_MOST_ROWS = 4_096
_MOST_LOG_BYTES = 1 << 26  # a log grows with max_turns


class Player:
    """An agent under one set of rules. It is refused unless its probabilities follow from its view."""

    def __init__(self, agent: Any, rules: Rules) -> None:
        check_can_play(agent, rules)
        self.agent, self.rules = agent, rules
        self.batch = min(_MOST_ROWS, _MOST_LOG_BYTES // new_tables(rules, 1)[1].size)
        self._batched = abilities(agent).moves_by is Method.BATCHED
        try:
            self._questioner = Questioner(agent, rules)
        except AgentError as error:
            raise _reworded(error) from None
        game = Game(rules, 0)
        self.policy_at(game.view(game.to_move or 0))  # rollouts alone would not show that it has no policy

    def policy(self, views: ViewBatch) -> Array:
        """For each view, the chance of each of its legal actions in turn."""
        try:
            return self._questioner.policy(views)
        except AgentError as error:
            raise _reworded(error) from None

    def policy_at(self, view: View) -> Array:
        return self.policy(ViewBatch.of([view]))[0, : len(view.legal_actions)]

    def policy_with(self, publics: Array, logs: Array, rows: Array, hands: Array) -> tuple[Array, Array]:
        """The policy, and the set of legal actions, of the mover at `publics[rows[i]]` with `hands[i]`."""
        policy, legal = np.empty((len(hands), MAX_CHOICES)), np.empty(len(hands), np.int64)
        for first in range(0, len(hands), self.batch):
            part = slice(first, first + self.batch)
            structs = np.empty(len(hands[part]), VIEW)
            _fill_views(publics, rows[part], hands[part], structs)
            policy[part] = self.policy(ViewBatch(self.rules, structs, logs[rows[part]]))
            legal[part] = structs["legal"]
        return policy, legal

    def act(self, views: ViewBatch) -> Array:
        if self._batched:
            return np.asarray(self.agent.act_batch(views), np.int64)
        chances = views.chances.copy()  # asking overwrites them
        actions = sample_actions(self.policy(views), chances)
        _name_actions(structs_of(views), actions)
        return actions


def table_of(view: View) -> tuple[Array, Array]:
    """A batch of one table and its log, with the view's own cards and nobody else's."""
    tables, logs = new_tables(view.rules, 1)
    tables["public"] = public_of(view)
    tables["seats"]["hand"][0, view.seat] = card_set(view.hand)
    logs[0, : len(log_row_of(view))] = log_row_of(view)
    return tables, logs


def card_set(cards: tuple[int, ...]) -> int:
    return sum(1 << card for card in cards)


def _reworded(error: AgentError) -> AgentError:
    return AgentError(str(error).replace("has no exact best response", "cannot serve as a model"))


@kernel
def _fill_views(publics: Array, rows: Array, hands: Array, views: Array) -> None:
    for place in range(len(views)):
        view, public = views[place], publics[rows[place]]
        view.public = public
        view.seat, view.hand, view.chance = public.to_move, hands[place], 0.0
        view.legal = legal_moves(public, hands[place])


@kernel
def _name_actions(views: Array, places: Array) -> None:
    """From a place among the legal actions to the action."""
    for row in range(len(views)):
        places[row] = nth_member(views[row].legal, places[row])
