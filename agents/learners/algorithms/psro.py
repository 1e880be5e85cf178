"""Policy-space response oracles (Lanctot et al., NeurIPS 2017).

A population starts with the random policy. Each iteration trains a best response to the population's
mixture, plays it against every member to extend the table of payoffs, and solves that table for the next
mixture. That mixture is the result. The dealer is drawn at random, so one population serves both seats.
"""

from typing import Any

import numpy as np
from scipy.optimize import linprog

from scat_env.arrays import Array

from ...base import Mixture, moves_of
from ...scripted import RandomAgent
from ..checks import require_plain_self_play
from ..contract import AnyAgent, Learner
from ..q_learning import QLearning
from ..settings import DISCOUNT, Count, Fraction, FractionRamp, LearnerConfig, Ramp, along
from ..task import Task

_STEPS_PER_ADVANCE = 16
_LEAST_STEPS = 128  # of each table in an iteration; with fewer, only short hands would reach the payoffs
_RESPONDER = -1  # in place of a member


class PSRO(Learner):
    """The responder has seat 0. Both seats' moves count as steps, and so do the hands played for payoffs."""

    def __init__(
        self,
        task: Task,
        iterations: Count = 12,
        payoff_share: Fraction = 0.25,
        exploration: Fraction = 0.2,
        epsilon: FractionRamp = (0.3, 0.05),
        learning_rate: Ramp = (0.002, 0.0),
        batch_size: Count = 256,
        replay_size: Count = 50_000,
        target_every: Count = 25,
        gamma: Fraction = DISCOUNT,
    ) -> None:
        super().__init__(task)
        self.envs = task.all_seats(task.config.num_envs, compact=True)
        iterations = min(iterations, max(1, task.budget // (_LEAST_STEPS * self.envs.num_envs)))
        self.iterations, self.payoff_share, self.exploration = iterations, payoff_share, exploration
        self.epsilon, self.learning_rate = epsilon, learning_rate
        self.oracle = QLearning(task, gamma, replay_size, batch_size, target_every)
        self.members: list[AnyAgent] = [RandomAgent()]
        self.payoffs = np.zeros((1, 1))  # [member, rival]
        self.weights = np.ones(1)
        self._begin_iteration()

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        rules = config.all_rules[0]
        if (rules.num_players, rules.episode) != (2, "hand"):
            raise ValueError(
                f"{config.algorithm} solves a two-player zero-sum game, so it needs num_players=2 and "
                f'episode="hand", not num_players={rules.num_players} and episode="{rules.episode}"'
            )
        require_plain_self_play(config)
        keywords = super().arguments(config)
        if keywords.get("payoff_share") in (0, 1):
            raise ValueError("custom.arguments.payoff_share must be above 0 and below 1")
        return keywords

    def advance(self) -> None:
        figures = {}
        for _ in range(_STEPS_PER_ADVANCE):
            steps = self.task.steps_taken
            if steps >= self.task.budget:
                break
            if steps < self.training_ends:
                figures = self._train(steps - self.began, self.training_ends - self.began)
            else:
                self._measure()
            if self.task.steps_taken >= min(self.ends, self.task.budget):
                self._extend_population()
                self._begin_iteration()
        self.task.log(figures | {"train/members": len(self.members)})

    def _begin_iteration(self) -> None:
        """The responder keeps its weights, as a short iteration cannot learn the game from nothing."""
        self.began, budget = self.task.steps_taken, self.task.budget
        number = self.began * self.iterations // budget
        self.ends = -(-(number + 1) * budget // self.iterations)
        self.training_ends = self.ends - round(self.payoff_share * (self.ends - self.began))
        self.won, self.hands = np.zeros((2, len(self.members)))  # against each member
        self.oracle.forget()
        self._deal(measuring=False)

    def _deal(self, measuring: bool) -> None:
        self.measuring, self.turns = measuring, self.envs.reset()
        self.rivals = self._draw_rivals(self.envs.num_envs)

    def _draw_rivals(self, count: int) -> Array:
        uniform = 1.0 if self.measuring else self.exploration
        chances = (1 - uniform) * self.weights + uniform / len(self.members)
        return self.task.rng.choice(len(self.members), count, p=chances)

    def _train(self, steps: int, length: int) -> dict[str, float]:
        self._play(along(self.epsilon, steps, length))
        return self.oracle.update(along(self.learning_rate, steps, length))

    def _measure(self) -> None:
        if not self.measuring:
            self._deal(measuring=True)
        self._play(epsilon=0.0)

    def _play(self, epsilon: float) -> None:
        turns, responding = self.turns, np.flatnonzero(self.turns.seats == 0)
        playing = np.where(turns.seats == 0, _RESPONDER, self.rivals)
        views = self.envs.views()
        moves = moves_of(self.members, playing, views)  # agents name cards, whatever the env's encoding
        moves[responding] = views.masks()[responding].argmax(axis=1)  # any legal one holds the place
        actions = views.encoded_actions(moves, self.task.encoding)
        actions[responding] = self.oracle.choose(turns, responding, epsilon)
        self.turns = self.envs.step(actions)
        ended = self.turns.terminated
        if self.measuring:
            np.add.at(self.won, self.rivals[ended], self.turns.rewards[ended, 0])
            np.add.at(self.hands, self.rivals[ended], 1)
        else:
            self.oracle.remember(turns, actions, self.turns, responding)
        self.rivals[ended] = self._draw_rivals(int(ended.sum()))

    def _extend_population(self) -> None:
        means = self.won / np.maximum(self.hands, 1)
        self.payoffs = np.block([[self.payoffs, -means[:, None]], [means, 0.0]])
        self.members.append(self.oracle.greedy_agent(f"response {len(self.members)}"))
        self.weights = equilibrium(self.payoffs)

    def agent(self) -> Mixture:
        mixture = Mixture(self.members, self.weights, self.task.config.algorithm)
        mixture.trained_rules = self.task.rules
        return mixture

    def save(self) -> Any:
        kept = ("members", "payoffs", "weights", "won", "hands", "began", "training_ends", "ends")
        return {name: getattr(self, name) for name in kept}, self.oracle.save()

    def restore(self, state: Any) -> None:
        vars(self).update(state[0])
        self.oracle.restore(state[1])
        self._deal(measuring=False)


def equilibrium(payoffs: Array) -> Array:
    """The mixture of rows that wins most from the column that answers it best."""
    rows, columns = payoffs.shape
    # The unknowns are the rows' weights, and then the value, which no column may hold them below.
    solved = linprog(
        c=[*np.zeros(rows), -1],
        A_ub=np.hstack([-payoffs.T, np.ones((columns, 1))]),
        b_ub=np.zeros(columns),
        A_eq=[[*np.ones(rows), 0]],
        b_eq=[1],
        bounds=[*[(0, None)] * rows, (None, None)],
    )
    weights = solved.x[:rows].clip(min=0)
    return weights / weights.sum()
