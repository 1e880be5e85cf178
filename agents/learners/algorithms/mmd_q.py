"""Magnetic mirror descent (Sokota et al., 2023, arXiv:2206.05825) on learned action values.

A policy gradient moves by the noisy return of one sampled action. Here a critic that sees the hidden cards
values every action, for every seat. The actor learns the mean of those values over what its seat cannot see,
and its policy takes small mirror descent steps on them. The agent is a moving average of the actor.
"""

import copy
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import torch
from sb3_contrib import MaskablePPO
from torch import Tensor, nn

from ...networks.features.position import ILLEGAL_LOGIT
from ..buffers import descend
from ..checks import require_mlp, require_plain_self_play
from ..model import ModelLearner, adam_on, hidden_layers, move_toward
from ..settings import Count, Fraction, FractionRamp, LearnerConfig, Positive, Ramp, along
from ..task import Task

_ROLLOUT_STEPS, _KEPT_ROLLOUTS = 16, 4
_VALUE_WEIGHT = 2
# Errors matter most in the values of the best actions, so those within about _FOCUS lives get the weight.
_FOCUS, _LEAST_FOCUS = 0.2, 0.03
# A best response plays moves that are nearly as good as the policy's, so a share of training moves do too.
_BY_VALUE_SHARE, _BY_VALUE_TEMPERATURE = 0.2, 0.15
# The actor learns from a position less often if a rival explored to get there, but never less than this.
_LEAST_REACH = (1.0, 0.4)
_WINDOW = 0.04  # of the budget, over which the agent averages the actor


class Moves(NamedTuple):
    """A row for each decision."""

    observations: Tensor
    states: Tensor
    actions: Tensor
    advantages: Tensor  # [move, action]: the critic's, for the mover
    rivals_reach: Tensor  # the chance of the rivals' moves in this hand under the policy, over that as played
    returns: Tensor  # [move, seat from the mover's on]: the critic's targets, or NaN if nothing follows yet


class Outcomes(NamedTuple):
    """What came of one step at every table. Values and rewards are by seat."""

    seats: Tensor  # [table, place]: the seats from the mover's on
    rewards: Tensor
    ended: Tensor
    values: Tensor  # the critic's, of the position
    action_values: Tensor  # and of the move
    ratios: Tensor  # the move's chance under the policy, over its chance as played


class Networks(nn.Module):
    def __init__(self, policy: Any, task: Task, hidden: int) -> None:
        super().__init__()
        network, self.actions = task.config.network, policy.action_net.out_features
        self.actor = copy.deepcopy(actor_in(policy))
        self.actors_values = nn.Linear(network.width, self.actions)
        head = nn.Linear(network.width, (1 + self.actions) * task.rules.num_players)
        self.critic = nn.Sequential(*hidden_layers(network, policy.features_dim + hidden), head)
        for parameter in (*head.parameters(), *self.actors_values.parameters()):
            nn.init.zeros_(parameter)
        self.to(task.device, torch.float32)
        self.optimizer = torch.optim.Adam(self.parameters(), **adam_on(task.device))

    def act(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each action: whether it is legal, its log-probability and its advantage."""
        legal, trunk = observations[:, -self.actions :] > 0, self.actor[:-1](observations)
        log_policy = self.actor[-1](trunk).masked_fill(~legal, ILLEGAL_LOGIT).log_softmax(1)
        return legal, log_policy, self.actors_values(trunk).masked_fill(~legal, ILLEGAL_LOGIT)

    def criticise(self, observations: Tensor, states: Tensor) -> Tensor:
        """[row, action, seat from the mover's on]. Like the rewards, they add up to 0 over the seats."""
        outputs = self.critic(torch.cat([self.actor[0](observations), states], 1)).unflatten(
            1, (1 + self.actions, -1)
        )
        values = outputs[:, :1] + outputs[:, 1:]
        return values - values.mean(2, keepdim=True)


def actor_in(policy: Any) -> nn.Sequential:
    return nn.Sequential(policy.features_extractor, policy.mlp_extractor.policy_net, policy.action_net)


class MMDQ(ModelLearner):
    algorithm = MaskablePPO  # its model only holds the averaged actor, so that it loads like any other
    temperature = 1.0

    def __init__(
        self,
        task: Task,
        learning_rate: Ramp = (0.002, 0.0),
        magnet: Ramp = (0.04, 0.01),
        step_size: Positive = 1.0,
        epsilon: FractionRamp = (0.2, 0.05),
        trace: Fraction = 0.3,
        batch_size: Count = 512,
        n_epochs: Count = 2,
    ) -> None:
        super().__init__(task)
        self.learning_rate, self.magnet, self.step_size = learning_rate, magnet, step_size
        self.epsilon, self.trace, self.batch_size, self.n_epochs = epsilon, trace, batch_size, n_epochs
        self.hold_network(1, n_steps=2, batch_size=2)
        self.envs = task.all_seats(task.config.num_envs)
        self.turns = self.envs.reset()
        self.networks = Networks(self.model.policy, task, self.envs.states().shape[1])
        self.reach = torch.ones(self.envs.num_envs, task.rules.num_players, device=task.device)
        self.kept: deque[Moves] = deque(maxlen=_KEPT_ROLLOUTS)

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        require_plain_self_play(config)
        require_mlp(config)
        return super().arguments(config)

    def advance(self) -> None:
        task, before = self.task, self.task.steps_taken
        rate, magnet, epsilon, least_reach = (
            along(ramp, before, task.budget)
            for ramp in (self.learning_rate, self.magnet, self.epsilon, _LEAST_REACH)
        )
        length = min(_ROLLOUT_STEPS, -(-(task.budget - before) // self.envs.num_envs))
        columns, outcomes = zip(*(self._step(epsilon) for _ in range(length)), strict=True)
        self.kept.append(Moves._make([*map(torch.cat, zip(*columns, strict=True)), self._retrace(outcomes)]))

        moves, new = Moves._make(map(torch.cat, zip(*self.kept, strict=True))), task.steps_taken - before
        weights = moves.rivals_reach.clamp(min=least_reach), moves.returns[:, 0].isfinite().float()
        if not weights[1].any():
            return
        batches = (
            torch.multinomial(own, self.n_epochs * new, True).split(self.batch_size) for own in weights
        )
        for for_actor, for_critic in zip(*batches, strict=True):
            losses = self._actor_loss(moves, for_actor, magnet), self._critic_loss(moves, for_critic)
            descend(self.networks, losses[0] + losses[1], rate)
        move_toward(actor_in(self.model.policy), self.networks.actor, new / (_WINDOW * task.budget))
        task.log({"train/actor_loss": losses[0].item(), "train/critic_loss": losses[1].item()})

    @torch.no_grad()
    def _step(self, epsilon: float) -> tuple[tuple[Tensor, ...], Outcomes]:
        observations, states, movers = map(
            self._tensor, (self.turns.observations, self.envs.states(), self.turns.seats.astype(int))
        )
        legal, log_policy, advantages = self.networks.act(observations)
        policy, values = log_policy.exp(), self.networks.criticise(observations, states)
        played = policy.lerp((advantages / _BY_VALUE_TEMPERATURE).softmax(1), _BY_VALUE_SHARE)
        played = played.lerp(legal / legal.sum(1, keepdim=True), epsilon)
        tables, actions = torch.arange(len(movers), device=movers.device), played.multinomial(1)[:, 0]
        ratios, value = (policy / played)[tables, actions], (policy[:, :, None] * values).sum(1)
        rivals_reach = self.reach.scatter(1, movers[:, None], 1.0).prod(1)
        columns = observations, states, actions, values[:, :, 0] - value[:, :1], rivals_reach

        self.turns = self.envs.step(actions.cpu().numpy())
        self.reach[tables, movers] *= ratios
        self.reach[self._tensor(self.turns.hand_ended)] = 1
        players = self.task.rules.num_players
        seats = (movers[:, None] + torch.arange(players, device=movers.device)) % players
        by_seat = (torch.empty_like(value).scatter(1, seats, own) for own in (value, values[tables, actions]))
        rewards, ended = self._tensor(self.turns.rewards).float(), self._tensor(self.turns.terminated)
        return columns, Outcomes(
            seats, rewards, ended[:, None], next(by_seat), next(by_seat), ratios[:, None]
        )

    def _retrace(self, outcomes: tuple[Outcomes, ...]) -> Tensor:
        """The targets of Retrace (Munos et al., 2016), which undoes the exploration of the later moves."""
        future, returns = torch.full_like(outcomes[0].rewards, torch.nan), []
        for step in reversed(outcomes):
            target = step.rewards + future.masked_fill(step.ended, 0)
            returns.append(target.gather(1, step.seats))
            error = (target - step.action_values).nan_to_num()
            future = step.values + self.trace * step.ratios.clamp(max=1) * error
        return torch.cat(returns[::-1])

    def _actor_loss(self, moves: Moves, rows: Tensor, magnet: float) -> Tensor:
        legal, log_policy, advantages = self.networks.act(moves.observations[rows])
        with torch.no_grad():
            stepped = ((log_policy + self.step_size * advantages) / (1 + self.step_size * magnet)).softmax(1)
            focus = ((advantages - advantages.amax(1, keepdim=True)) / _FOCUS).exp() + _LEAST_FOCUS
        errors = focus * (legal * (advantages - moves.advantages[rows])) ** 2
        return (_VALUE_WEIGHT * errors - stepped * log_policy).sum(1).mean()

    def _critic_loss(self, moves: Moves, rows: Tensor) -> Tensor:
        values = self.networks.criticise(moves.observations[rows], moves.states[rows])
        taken = values.take_along_dim(moves.actions[rows, None, None], dim=1)[:, 0]
        return nn.functional.mse_loss(taken, moves.returns[rows])

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.task.device)

    def save(self) -> Any:
        return self.networks.state_dict(), self.networks.optimizer.state_dict()

    def restore(self, state: Any) -> None:
        self.networks.load_state_dict(state[0])
        self.networks.optimizer.load_state_dict(state[1])

    def start_from(self, spec: str) -> None:
        super().start_from(spec)
        self.networks.actor.load_state_dict(actor_in(self.model.policy).state_dict())

    def restore_model(self, file: Path) -> bool:
        super().restore_model(file)
        return False  # the critic is not in it
