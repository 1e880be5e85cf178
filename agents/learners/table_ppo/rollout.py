"""Plays a group of tables and keeps the learner's decisions."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scat_env import NUM_ACTIONS, Rules
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES
from scat_env.observation import observation_size
from scat_env.runtime.buffers import Feedback
from scat_env.runtime.tables import Tables
from scat_env.surface import kernel

from ...networks.compiled.forward import judge_rows
from ...networks.compiled.mlp import CompiledMlp
from ...networks.compiled.network import CompiledNetwork
from ...networks.features import Features, feature_rows, features_in
from ...networks.policy import SuitPolicy, logits_and_values
from ...networks.standardizer import Standardizer
from .gae import DECISION, NONE, OPEN, credit, estimate_advantages, link

_LEAST_SIZE = 0.2  # gives every decision some chance, which bounds its weight
_LEAST_SCALE = 0.005  # keeps a rollout without rewards from magnifying noise

Network = CompiledNetwork | CompiledMlp
Inputs = Features | Tensor  # for the suit network, and the observations for any other


def outputs_of(policy: Any, inputs: Inputs) -> tuple[Tensor, Tensor]:
    """The logits, which may be unmasked, and the values."""
    if isinstance(inputs, Tensor):
        return logits_and_values(policy, inputs)
    logits, values = policy.mlp_extractor.judge(inputs)
    return logits, values.squeeze(-1)


def bytes_per_decision(rules: Rules, n_steps: int) -> int:
    """With its share of the slots for open decisions. Features take about the room of an observation."""
    slots = 1 + (rules.num_players + 1) / n_steps
    return round(slots * (4 * observation_size(rules.num_players) + DECISION.itemsize))


class Rollout:
    """The buffer starts with a slot for each table and seat, for a decision left open by the last rollout.

    `decisions` has a DECISION for each slot, and `rows` what the network reads of it, on its device.
    """

    def __init__(self, tables: Tables, policy: Any, n_steps: int, rng: np.random.Generator) -> None:
        self.tables, self.rng = tables, rng
        count, players = tables.count, tables.rules.num_players
        self._carried = count * players
        self._end = self._carried + count * n_steps
        self.decisions = np.zeros(self._end, DECISION)
        self.decisions["next"][: self._carried] = OPEN
        self._latest = np.full((count, players), NONE)
        self._observed = tables.new_observed()
        self._described = type(policy) is SuitPolicy  # a subclass may read its observations in its own way
        seen = self._observed.observations[:0]
        self._with_states = getattr(policy, "reads_states", False)  # they then follow the observation
        width = (feature_rows(seen) if self._described else seen).shape[1]
        width += tables.state_width if self._with_states else 0
        self.rows = torch.zeros((self._end, width), dtype=torch.float32, device=policy.device)
        self._feedback = Feedback.empty(count, players)
        self._actions = np.zeros(count, np.int64)
        self._in_game = tables.state["public"]["in_game"]
        self.episodes, self.first_seat_reward = 0, 0.0

    def collect(self, policy: Any, network: Network | None = None) -> None:
        """Play `n_steps` at each table. On the compiled route, `network` stands in for the policy."""
        count, observed, feedback = self.tables.count, self._observed, self._feedback
        if self.tables.started:
            self._carry_over()
        else:  # only now, as a rival that moves first may be a copy of the learner
            self.tables.reset(observed)
        self.episodes, self.first_seat_reward = 0, 0.0
        for first in range(self._carried, self._end, count):
            observations = observed.observations
            if network and isinstance(policy.features_extractor, Standardizer):  # it has only the layers
                observations = policy.features_extractor(torch.from_numpy(observations)).numpy()
            rows = self._keep(first, observations)
            logits, values = self._judge(network, rows) if network else self._judge_by_torch(policy, rows)
            decisions = self.decisions[first : first + count]
            _decide(logits, values, observed.masks, self.rng.random(count), decisions, self._actions)
            link(self.decisions, first, self._latest, observed.seats, observed.hands)
            self.tables.step_and_restart(self._actions, observed, feedback)
            credit(self.decisions, self._latest, feedback.rewards, feedback.ended, self._in_game)
            self.episodes += int(np.count_nonzero(feedback.ended))
            self.first_seat_reward += float(feedback.rewards[:, 0].sum())

    def _keep(self, first: int, observations: Array) -> Tensor:
        """Work out the network's inputs once, into the slots from `first` on. Returns those rows."""
        rows = self.rows[first : first + len(observations)]
        if self._with_states:
            observations = np.hstack([observations, self.tables.states()])
        if self._described and rows.is_cpu:
            feature_rows(observations, rows.numpy())
        else:
            rows.copy_(torch.from_numpy(feature_rows(observations) if self._described else observations))
        return rows

    def _judge(self, network: Network, rows: Tensor) -> tuple[Array, Array]:
        if isinstance(network, CompiledMlp):
            return network.judge(rows.numpy())
        count, players = len(rows), self.tables.rules.num_players
        logits, values = np.empty((count, NUM_ACTIONS + 1), np.float32), np.empty(count, np.float32)
        work = network.working_memory(players)
        judge_rows(network.weights, work, players, rows.numpy(), np.arange(count), logits, values)
        return logits, values

    def _judge_by_torch(self, policy: Any, rows: Tensor) -> tuple[Array, Array]:
        with torch.inference_mode():
            logits, values = outputs_of(policy, self._inputs_in(rows))
        return logits.cpu().numpy(), values.cpu().numpy()

    def _inputs_in(self, rows: Tensor) -> Inputs:
        return features_in(rows) if self._described else rows

    def _carry_over(self) -> None:
        """Dropping open decisions would favour the moves that end a hand."""
        latest = self._latest.reshape(-1)
        slots = np.flatnonzero(latest != NONE)
        still_open = self.decisions[latest[slots]]
        self.decisions["next"][: self._carried] = OPEN
        self.decisions[slots] = still_open
        self.rows[torch.from_numpy(slots)] = self.rows[torch.from_numpy(latest[slots])]
        latest[slots] = slots

    def finish(self, gamma: float, gae_lambda: float, share: float, across_hands: float = 0.0) -> Array:
        """Work out the advantages, and return about a `share` of the decisions to train on."""
        # In a match the next hand's value is what a hand is played for. In a series it is another prize.
        later_value = across_hands if self.tables.rules.episode == "series" else 1.0
        estimate_advantages(self.decisions, gamma, gae_lambda, later_value, across_hands)
        complete = np.flatnonzero(self.decisions["next"] != OPEN)
        advantages = self.decisions["advantage"][complete]
        spread = float(advantages.std()) if len(complete) else 0.0
        self.scale = max(spread, _LEAST_SCALE)
        if share == 1 or not spread:
            self.decisions["weight"] = 1
            return complete
        # Keeping just the largest would teach the rare failed knock, and never the usual safe one.
        sizes = np.abs(advantages) + _LEAST_SIZE * spread
        chances = np.minimum(sizes * (share / sizes.mean()), 1)
        self.decisions["weight"][complete] = chances.mean() / chances
        return complete[self.rng.random(len(complete)) < chances]

    def note_reference(self, reference: Network, slots: Array) -> None:
        """For the fused update: keep the logits that another network gives these decisions."""
        logits, choices = self._judge(reference, self.rows[slots])[0], self.decisions["choices"][slots]
        legal = np.where(choices == NONE, -np.inf, np.take_along_axis(logits, choices, axis=1))
        self.decisions["reference"][slots] = legal - legal.max(axis=1, keepdims=True)

    def inputs(self, slots: Tensor) -> Inputs:
        """For torch: what the network reads of these decisions."""
        return self._inputs_in(self.rows.index_select(0, slots))

    def columns(self) -> dict[str, Tensor]:
        """For torch: the fields of a Minibatch that `decisions` holds, on the network's device."""
        decisions, width = self.decisions, self._observed.masks.shape[1]
        slots, choices = np.arange(len(decisions)), decisions["choices"].astype(np.int64)
        legal = np.zeros((len(decisions), width + 1), bool)
        legal[slots[:, None], choices] = True  # NONE finds the last column
        columns = {
            "legal": legal[:, :width],
            "actions": choices[slots, decisions["chosen"]],
            "old_log_probs": decisions["log_prob"],
            "old_values": decisions["value"],
            "advantages": decisions["advantage"],
            "weights": decisions["weight"],
        }
        return {name: torch.from_numpy(each.copy()).to(self.rows.device) for name, each in columns.items()}


@kernel
def _decide(
    logits: Array, values: Array, masks: Array, chances: Array, decisions: Array, actions: Array
) -> None:
    """Sample a legal action for each table."""
    for row in range(len(actions)):
        decision = decisions[row]
        choices, count, highest = decision.choices, 0, -math.inf
        for place in range(MAX_CHOICES):
            choices[place] = NONE
        for action in range(masks.shape[1]):
            if masks[row, action]:
                choices[count] = action
                highest = max(highest, logits[row, action])
                count += 1
        total = 0.0
        for place in range(count):
            total += math.exp(logits[row, choices[place]] - highest)
        left, chosen = chances[row] * total, 0
        while chosen < count - 1:
            left -= math.exp(logits[row, choices[chosen]] - highest)
            if left < 0:
                break
            chosen += 1
        actions[row] = choices[chosen]
        decision.chosen = chosen
        decision.log_prob = logits[row, actions[row]] - highest - math.log(total)
        decision.value = values[row]
