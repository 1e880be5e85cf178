"""The `search` agent: it second-guesses its prior by playing each move out in many sampled games."""

import copy
import math
import numbers
from typing import Any

import numpy as np

from scat_env import Rules, View, ViewBatch
from scat_env.arrays import Array
from scat_env.checks import one_of, whole_number
from scat_env.contracts import Graded, Promise, abilities
from scat_env.runtime.seating import check_can_play, compiled_policy_of, policy_structs
from scat_env.runtime.stalemate import STALEMATE, StalemateWatch
from scat_env.runtime.view import views_at
from scat_env.surface import NOBODY, TABLE, play_rows

from ..base import Agent, UnknownProbabilities
from ..beliefs.improving import Improver
from ..beliefs.model import RivalModel
from .worlds import batched_agent, sample_tables

MAX_BUDGET = 1_000_000
_LEAST_CHANCE = 1e-3  # a move that a mixing prior plays more rarely is not tried
# A move replaces the prior's when it leads by this many standard errors, and more for each unit of
# log-odds by which the prior disagrees. The best of several noisy means is too often just the luckiest.
_LEAD, _LEAD_PER_LOG_ODDS = 1.0, 0.2
_FEWEST_WORLDS = 2
_METHODS = ("overrule", "beliefs")
_DAMPING = 0.005


class SearchAgent(Agent):
    """Samples the hidden cards, plays each candidate move out, and overrules its prior on a clear lead.

    Args:
        prior: A built-in agent or a trained network, or its name. It plays every seat in the rollouts.
        budget: The number of rollouts for each move. With beliefs, the most for each candidate.
        method: `"overrule"`, or `"beliefs"`, which searches over the chance of each hand and then takes
            a damped step from the prior: its policy is `prior * exp(value / damping)`.
        damping: For beliefs, in lives (default 0.005). A larger one stays closer to the prior.
    """

    name = "search"
    promises = Promise.NOTHING  # as much as its prior

    def __init__(
        self,
        prior: Any = "champion",
        budget: int = 2_000,
        method: str = "overrule",
        damping: float | None = None,
    ) -> None:
        self.budget = whole_number("budget", budget, 8, MAX_BUDGET)
        self.method = one_of("method", method, _METHODS)
        self.prior = self._model = batched_agent(prior)
        self._graded = isinstance(self.prior, Graded)
        if self._graded:  # a network's doubts say which moves to try, and what rivals may hold
            self._model = copy.copy(self.prior)
            self._model.temperature = 1.0
        self.promises = abilities(self.prior).promises & Promise.THREAD_SAFE
        self.improver = None
        if self.method == "beliefs":
            model = RivalModel(self.prior)
            self.improver = Improver(model, model, self.budget, _checked_damping(damping), _LEAST_CHANCE)
        elif damping is not None:
            raise ValueError("damping is only for method=beliefs")

    def check_rules(self, rules: Rules) -> None:
        check_can_play(self.prior, rules)
        if self.improver:
            self.improver.prior.player(rules)  # refuses a prior whose play cannot be known

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        raise UnknownProbabilities("search draws its own samples, so its action probabilities are not known")

    def act_batch(self, views: ViewBatch) -> Array:
        if self.improver:
            rngs = map(np.random.default_rng, views.chances.copy().view(np.uint64))
            return np.array(list(map(self.improver.choose, views, rngs)), np.int64)
        actions = np.array(self.prior.act_batch(views))
        chances = self._model.action_probabilities_batch(views)
        worth_trying = chances >= _LEAST_CHANCE if self._graded else views.masks()
        worth_trying[np.arange(len(views)), actions] = True
        for row in np.flatnonzero(worth_trying.sum(axis=1) > 1).tolist():
            rng = np.random.default_rng(views.chances[row].view(np.uint64))
            moves = np.flatnonzero(worth_trying[row])
            worlds = sample_tables(
                views[row], rng, max(self.budget // len(moves), _FEWEST_WORLDS), self._model
            )
            returns = self._roll_out(views[row], moves, *worlds)
            actions[row] = moves[_best(returns, chances[row, moves], moves.searchsorted(actions[row]))]
        return actions

    def _roll_out(self, view: View, moves: Array, tables: Array, logs: Array) -> Array:
        """`[move, world]` is the seat's return. Every move meets the same cards."""
        worlds = len(tables)
        tables["callers"] = 1 << view.seat  # so that play stops when this seat goes out
        if view.rules.hands:  # each hand of a series is played for itself
            tables["public"]["rules"]["hands"] = view.hands + 1
        tables, logs = np.tile(tables.view(np.uint8), len(moves)).view(TABLE), np.tile(logs, (len(moves), 1))
        compiled, watch = compiled_policy_of(self.prior), StalemateWatch()
        public, policies = tables["public"], policy_structs([compiled])
        rows, actions, returns = np.arange(len(tables)), moves.repeat(worlds), np.zeros(len(tables))
        while len(rows):
            if play_rows(tables, logs, policies, rows, actions) >= 0:
                raise ValueError(f"the prior, {self.prior.name}, chose an illegal move")
            if watch.is_stuck(tables):
                raise ValueError(STALEMATE)
            movers = public["to_move"][rows].astype(np.int64)
            going = (movers != NOBODY) & (public["in_game"][rows] >> view.seat & 1 == 1)
            # The rest of a match is better judged by a network's critic than played.
            judged = going & (public["hands"][rows] > view.hands) & (movers == view.seat)
            if getattr(self.prior, "has_critic", False) and judged.any():
                returns[rows[judged]] = self.prior.values(
                    views_at(view.rules, tables, logs, rows[judged], movers[judged])
                )
                going &= ~judged
            rows = rows[going]
            if len(rows):
                views = views_at(view.rules, tables, logs, rows, movers[going])
                actions = np.asarray(self.prior.act_batch(views), np.int64)
        return (returns + tables["seats"]["unpaid"][:, view.seat]).reshape(len(moves), worlds)


def _checked_damping(damping: Any) -> float:
    if damping is None:
        return _DAMPING
    if (
        isinstance(damping, bool)
        or not isinstance(damping, numbers.Real)
        or not 0 <= float(damping) < math.inf
    ):
        raise ValueError(f"damping must be a number of at least 0, not {damping!r}")
    return float(damping)


def _best(returns: Array, chances: Array, usual: int) -> int:
    gains = returns - returns[usual]
    errors = gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
    log_chances = np.log(np.maximum(chances, _LEAST_CHANCE))
    leads = gains.mean(axis=1) - errors * (_LEAD + _LEAD_PER_LOG_ODDS * (log_chances[usual] - log_chances))
    return int(leads.argmax()) if leads.max() > 0 else usual
