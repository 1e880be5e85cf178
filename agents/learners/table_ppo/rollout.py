"""Plays a group of tables and keeps the learner's decisions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scat_env import Rules
from scat_env.arrays import Array
from scat_env.observation import observation_size
from scat_env.runtime.buffers import Feedback
from scat_env.runtime.tables import Tables

from .compiled_loss import LossTerms
from .gae import DECISION, NONE, OPEN, credit, decide, estimate_advantages, link
from .inference import Network, compiled, judge_for
from .inputs import InputStore

_LEAST_SIZE = 0.2  # gives every decision some chance, which bounds its weight

Terms = Callable[["Rollout", int], LossTerms]  # for a rollout's part of a batch of this size


def bytes_per_decision(rules: Rules, n_steps: int) -> int:
    """With its share of the slots for open decisions. Features take about the room of an observation."""
    slots = 1 + (rules.num_players + 1) / n_steps
    return round(slots * (4 * observation_size(rules.num_players) + DECISION.itemsize))


class Rollout:
    """The buffer starts with a slot for each table and seat, for a decision left open by the last rollout."""

    inputs: InputStore

    def __init__(self, tables: Tables, n_steps: int, rng: np.random.Generator) -> None:
        self.tables, self.n_steps, self.rng = tables, n_steps, rng
        count, players = tables.count, tables.rules.num_players
        self._carried = count * players
        self._end = self._carried + count * n_steps
        self.decisions = np.zeros(self._end, DECISION)
        self._latest = np.full((count, players), NONE)
        self._observed = tables.new_observed()
        self._feedback = Feedback.empty(count, players)
        self._actions = np.zeros(count, np.int64)
        self._in_game = tables.state["public"]["in_game"]
        self.episodes, self.first_seat_reward = 0, 0.0

    def collect(self, policy: Any, network: Network | None = None) -> None:
        """`network` stands in for the policy, if it has been compiled."""
        count, observed, feedback = self.tables.count, self._observed, self._feedback
        if self.tables.started:
            self._carry_over()
        else:  # only now, as a rival that moves first may be a copy of the learner
            self.tables.reset(observed)
            self.decisions["next"][: self._carried] = OPEN
            self.inputs = InputStore(policy, observed.observations, self._end)
        self.episodes, self.first_seat_reward = 0, 0.0
        judge = judge_for(policy, network, self.inputs, self.tables.rules)
        for first in range(self._carried, self._end, count):
            logits, values = judge(self.inputs.put(first, observed.observations))
            decisions = self.decisions[first : first + count]
            decide(logits, values, observed.masks, self.rng.random(count), decisions, self._actions)
            link(self.decisions, first, self._latest, observed.seats, observed.hands)
            self.tables.step_and_restart(self._actions, observed, feedback)
            credit(self.decisions, self._latest, feedback.rewards, feedback.ended, self._in_game)
            self.episodes += int(np.count_nonzero(feedback.ended))
            self.first_seat_reward += float(feedback.rewards[:, 0].sum())

    def note_reference(self, reference: Any, indices: Array) -> None:
        """Keep the logits that another policy gives these decisions."""
        judge = judge_for(reference, compiled(reference), self.inputs, self.tables.rules)
        logits, choices = judge(self.inputs.rows[indices])[0], self.decisions["choices"][indices]
        legal = np.where(choices == NONE, -np.inf, np.take_along_axis(logits, choices, axis=1))
        self.decisions["reference"][indices] = legal - legal.max(axis=1, keepdims=True)

    def _carry_over(self) -> None:
        """Dropping open decisions would favour the moves that end a hand."""
        latest = self._latest.reshape(-1)
        slots = np.flatnonzero(latest != NONE)
        still_open = self.decisions[latest[slots]]
        self.decisions["next"][: self._carried] = OPEN
        self.decisions[slots] = still_open
        self.inputs.move(latest[slots], slots)
        latest[slots] = slots

    def finish(self, gamma: float, gae_lambda: float, share: float, across_hands: float = 0.0) -> Array:
        """Work out the advantages, and return about a `share` of the decisions to train on."""
        # In a match the next hand's value is what a hand is played for. In a series it is another prize.
        later_value = across_hands if self.tables.rules.episode == "series" else 1.0
        estimate_advantages(self.decisions, gamma, gae_lambda, later_value, across_hands)
        complete = np.flatnonzero(self.decisions["next"] != OPEN)
        advantages = self.decisions["advantage"][complete]
        self.advantage_scale = float(advantages.std()) if len(complete) else 0.0
        if share == 1 or not self.advantage_scale:
            self.decisions["weight"] = 1
            return complete
        # Keeping just the largest would teach the rare failed knock, and never the usual safe one.
        sizes = np.abs(advantages) + _LEAST_SIZE * self.advantage_scale
        chances = np.minimum(sizes * (share / sizes.mean()), 1)
        self.decisions["weight"][complete] = chances.mean() / chances
        return complete[self.rng.random(len(complete)) < chances]
