"""Magnetic mirror descent on learned action values, made for `small`. docs/baselines.md has its result.

A policy gradient moves by the noisy return of one sampled action. Here a critic that also sees the rival's
hand values every action. The actor learns the mean of those values over what its seat cannot see, and its
policy takes small mirror descent steps on them. Only the actor plays once training is over.
"""

import copy
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from sorted_cards import AT, Sorted, SortedCards
from torch import Tensor, nn

from scat_agents import PolicyAgent
from scat_agents.learners.task import Task
from scat_agents.networks.features.position import ILLEGAL_LOGIT
from scat_env.arrays import Array
from scat_env.cards import NUM_ACTIONS, NUM_CARDS

TABLES, ROLLOUT_STEPS, BATCH = 512, 16, 512
KEPT_ROLLOUTS, USES_OF_A_MOVE = 4, 2
WIDTH, LOGIT_GAIN, LEARNING_RATE = 192, 3, 0.002
TRACE = 0.3  # the share of a later error that the critic's target takes on
VALUE_WEIGHT = 2
# Errors matter most in the values of the best actions, so those within about FOCUS lives get the weight.
FOCUS, LEAST_FOCUS = 0.2, 0.03
# A best response plays moves that are nearly as good as the policy's, so a share of training moves do too.
BY_VALUE_SHARE, BY_VALUE_TEMPERATURE = 0.2, 0.15
AVERAGED = 0.04  # the agent's weights are a moving average of the actor's, over about this share of the run

# These fall geometrically over the run.
MAGNET = (0.04, 0.012)
RANDOM_SHARE = (0.25, 0.06)
# The actor learns from a position less often if its rival explored to get there, but never less than this.
LEAST_REACH = (1.0, 0.4)


class Network(nn.Module):
    """An MLP that gives each action slot a log-probability and a value."""

    def __init__(self, inputs: int, slots: int) -> None:
        super().__init__()
        self.slots = slots
        hidden = [part for size in (inputs, WIDTH, WIDTH) for part in (nn.Linear(size, WIDTH), nn.ReLU())]
        head = nn.Linear(WIDTH, 2 * slots + 1)
        for parameter in head.parameters():
            nn.init.zeros_(parameter)
        self.layers = nn.Sequential(*hidden, head)

    def forward(self, features: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
        logits, advantages, value = self.layers(features).split([self.slots, self.slots, 1], dim=1)
        return (LOGIT_GAIN * logits).masked_fill(~legal, ILLEGAL_LOGIT).log_softmax(1), advantages + value


class Moves(NamedTuple):
    features: Tensor
    with_rival: Tensor  # the critic's features
    legal: Tensor
    slots: Tensor  # the ones played
    advantages: Tensor  # the critic's, for every slot
    rivals_reach: Tensor  # the chance of the rival's moves so far under the policy, over that as played
    returns: Tensor  # the critic's targets; NaN where the rollout ended too soon

    def rows(self, numbers: Tensor) -> "Moves":
        return Moves(*(column[numbers] for column in self))


class Outcome(NamedTuple):
    """What came of one step at every table, for the seat that moved."""

    sign: Tensor  # +1 for seat 0, and -1 for seat 1
    reward: Tensor
    ended: Tensor
    value: Tensor  # the critic's, of the position
    action_value: Tensor  # the critic's, of the move
    ratio: Tensor  # the move's chance under the policy, over its chance as played


class SelfPlay:
    """The tables, and the two networks that play and judge them."""

    def __init__(self, task: Task) -> None:
        self.cards, self.envs = SortedCards(task.rules), task.all_seats(TABLES)
        self.turns = self.envs.reset()
        # By table and seat. A hand is 0 until its seat has moved, and so shown it to the learner.
        self.hands, self.reach = torch.zeros(TABLES, 2, NUM_CARDS), torch.ones(TABLES, 2)
        (features, legal, _), with_rival = self._inputs()
        self.actor = Network(features.shape[1], legal.shape[1])
        self.critic = Network(with_rival.shape[1], legal.shape[1])

    @torch.no_grad()
    def rollout(self, steps: int, random_share: float) -> Moves:
        columns, outcomes = zip(*(self._step(random_share) for _ in range(steps)), strict=True)
        return Moves._make([*map(torch.cat, zip(*columns, strict=True)), retrace(outcomes)])

    def _inputs(self) -> tuple[Sorted, Tensor]:
        """What the seat to move sees at each table, and the critic's features, which add the rival's hand."""
        observations = torch.from_numpy(self.turns.observations)
        rivals = 1 - torch.from_numpy(self.turns.seats).long()
        seen = self.cards(observations)
        hidden = self.cards.rival(observations, seen.actions, self.hands[torch.arange(TABLES), rivals])
        return seen, torch.cat([seen.features, hidden], dim=1)

    def _step(self, random_share: float) -> tuple[tuple[Tensor, ...], Outcome]:
        tables, seats = torch.arange(TABLES), torch.from_numpy(self.turns.seats).long()
        (features, legal, actions), with_rival = self._inputs()
        log_policy, own_values = self.actor(features, legal)
        policy, (_, values) = log_policy.exp(), self.critic(with_rival, legal)
        by_value = (own_values / BY_VALUE_TEMPERATURE).masked_fill(~legal, ILLEGAL_LOGIT).softmax(1)
        played = (1 - random_share - BY_VALUE_SHARE) * policy + BY_VALUE_SHARE * by_value
        played += random_share * legal / legal.sum(1, keepdim=True)
        slots = torch.multinomial(played, 1)[:, 0]
        ratio, value = (policy / played)[tables, slots], (policy * values).sum(1)
        columns = features, with_rival, legal, slots, values - value[:, None], self.reach[tables, 1 - seats]

        moves = actions[tables, slots]
        held = torch.from_numpy(self.turns.observations[:, AT["hand"]])
        self.hands[tables, seats] = held * (torch.arange(NUM_CARDS) != moves[:, None])
        self.reach[tables, seats] *= ratio
        self.turns = self.envs.step(moves.numpy())
        ended, rewards = torch.from_numpy(self.turns.terminated), torch.from_numpy(self.turns.rewards)
        self.hands[ended], self.reach[ended] = 0, 1
        reward = rewards[tables, seats].float()
        return columns, Outcome(1 - 2 * seats, reward, ended, value, values[tables, slots], ratio)


def retrace(outcomes: tuple[Outcome, ...]) -> Tensor:
    """Retrace's target for each move of a zero-sum game, in step order. NaN if nothing follows it yet."""
    future, returns = torch.full_like(outcomes[0].reward, torch.nan), []  # `future` is seat 0's
    for step in reversed(outcomes):
        returns.append(step.reward + step.sign * future.masked_fill(step.ended, 0))
        error = (returns[-1] - step.action_value).nan_to_num()
        future = step.sign * (step.value + TRACE * step.ratio.clamp(max=1) * error)
    return torch.cat(returns[::-1])


def actor_loss(actor: Network, moves: Moves, step_size: float, magnet: float) -> Tensor:
    log_policy, values = actor(moves.features, moves.legal)
    with torch.no_grad():
        worth = values.masked_fill(~moves.legal, ILLEGAL_LOGIT)
        stepped = ((log_policy + step_size * worth) / (1 + step_size * magnet)).softmax(1)
        focus = moves.legal * (((worth - worth.amax(1, keepdim=True)) / FOCUS).exp() + LEAST_FOCUS)
    errors = focus * (values - moves.advantages) ** 2
    return (VALUE_WEIGHT * errors - stepped * log_policy).sum(1).mean()


def critic_loss(critic: Network, moves: Moves) -> Tensor:
    _, values = critic(moves.with_rival, moves.legal)
    return nn.functional.mse_loss(values.gather(1, moves.slots[:, None])[:, 0], moves.returns)


def agent_of(actor: Network, cards: SortedCards) -> PolicyAgent:
    @torch.no_grad()
    def logits(observations: Array) -> Tensor:
        features, legal, actions = cards(torch.from_numpy(observations))
        return torch.zeros(len(actions), NUM_ACTIONS).scatter(1, actions, actor(features, legal)[0])

    return PolicyAgent(logits)


def mmd_q(
    task: Task, steps: int, seed: int, report: Callable[[Any], None], step_size: float = 0.07
) -> PolicyAgent:
    """Train by self-play for `steps`, with mirror descent steps of `step_size`, and return the agent."""
    if task.memory is not True or task.rules.episode != "hand":
        raise ValueError("mmd_q plays single hands with memory=True, as on the tasks tiny and small")
    play = SelfPlay(task)
    average = copy.deepcopy(play.actor)
    optimizer = torch.optim.AdamW([*play.actor.parameters(), *play.critic.parameters()], fused=True)
    kept: deque[Moves] = deque(maxlen=KEPT_ROLLOUTS)
    while (steps_left := (steps - task.steps_taken) // TABLES) > 1:  # a lone step gives no targets
        done = task.steps_taken / steps
        magnet, random_share, least_reach = (
            first * (last / first) ** done for first, last in (MAGNET, RANDOM_SHARE, LEAST_REACH)
        )
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done)
        kept.append(play.rollout(min(steps_left, ROLLOUT_STEPS), random_share))
        moves = Moves(*map(torch.cat, zip(*kept, strict=True)))
        batches = (
            torch.multinomial(chances, USES_OF_A_MOVE * len(kept[-1].slots), replacement=True).split(BATCH)
            for chances in (moves.rivals_reach.clamp(min=least_reach), moves.returns.isfinite().float())
        )
        for for_actor, for_critic in zip(*batches, strict=True):
            optimizer.zero_grad()
            actor_loss(play.actor, moves.rows(for_actor), step_size, magnet).backward()
            critic_loss(play.critic, moves.rows(for_critic)).backward()
            optimizer.step()
        for averaged, latest in zip(average.parameters(), play.actor.parameters(), strict=True):
            averaged.data.lerp_(latest.data, min(1.0, len(kept[-1].slots) / (AVERAGED * steps)))
    return agent_of(average, play.cards)
