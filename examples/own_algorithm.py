"""Self-play by policy gradients with a critic, as one function that scat can train and benchmark.

    scat train examples/own_algorithm.py:train --set opponents=self
    scat train examples/own_algorithm.py:train --set opponents=self --set game=tiny \\
        --set evaluation.exploitability=true
    scat benchmark --algorithms examples/own_algorithm.py:train ppo
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from scat_agents import PolicyAgent
from scat_agents.learners import Task
from scat_env import observation_layout

TABLES, ROLLOUT_STEPS, BATCH_SIZE, EPOCHS = 64, 32, 512, 2
LEARNING_RATE, GAE_LAMBDA, CLIP = 0.005, 0.8, 0.2
REPORTS = 10


class Network(nn.Module):
    """A plain MLP, from the sorted encoding's vectors to masked logits and values."""

    def __init__(self, task: Task, width: int = 64) -> None:
        super().__init__()
        self.mask = observation_layout(task.rules.num_players, task.memory, "sorted")["action_mask"]
        inputs, actions = self.mask.stop, self.mask.stop - self.mask.start  # the mask ends the vector
        self.trunk = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.logits, self.value = nn.Linear(width, actions), nn.Linear(width, 1)

    def forward(self, observations: Any) -> tuple[Tensor, Tensor]:
        observations = torch.as_tensor(observations, device=self.value.weight.device)
        hidden = self.trunk(observations)
        logits = self.logits(hidden).masked_fill(observations[:, self.mask] == 0, -1e9)
        return logits, self.value(hidden).squeeze(1)


def play(task: Task, choose: Callable[[np.ndarray], np.ndarray]) -> Iterator[tuple[np.ndarray, ...]]:
    """For each step: the seats that moved, the rewards by seat, and where an episode ended."""
    if task.self_play:
        tables = task.all_seats(TABLES, encoding="sorted")
        turns = tables.reset()
        while True:
            seats, turns = turns.seats, tables.step(choose(turns.observations))
            yield seats, turns.rewards, turns.terminated
    envs = task.make_vec(TABLES, encoding="sorted", autoreset_mode="same_step")  # the learner has seat 0
    observations, _ = envs.reset()
    while True:
        observations, rewards, ended, _, _ = envs.step(choose(observations))
        yield np.zeros(TABLES, int), rewards[:, None], ended


def advantages_of(outcomes: list[tuple[np.ndarray, ...]], values: np.ndarray) -> np.ndarray:
    """GAE along each seat's own moves; NaN for a move whose outcome is not known yet."""
    advantages = np.empty_like(values)
    future = np.full(outcomes[0][1].shape, np.nan)  # each seat's λ-return
    for step, (seats, rewards, ended) in reversed(list(enumerate(outcomes))):
        future[ended] = 0
        future += rewards
        movers = np.arange(TABLES), seats
        advantages[step] = future[movers] - values[step]
        future[movers] = values[step] + GAE_LAMBDA * np.nan_to_num(advantages[step])
    return advantages


def train(task: Task, steps: int, seed: int, report: Callable[[Any], None], entropy: float = 0.1) -> Any:
    torch.manual_seed(seed)
    network = Network(task).to(task.device)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    # A game's equilibrium mixes its moves, but against fixed rivals the likeliest move does best.
    agent = PolicyAgent(
        lambda seen: network(seen)[0], float(task.self_play), memory=task.memory, encoding="sorted"
    )
    moves: list[tuple[Tensor, ...]] = []

    @torch.no_grad()
    def choose(observations: np.ndarray) -> np.ndarray:
        seen = torch.as_tensor(observations, device=task.device)
        logits, values = network(seen)
        policy = Categorical(logits=logits, validate_args=False)
        actions = policy.sample()
        moves.append((seen, actions, policy.log_prob(actions), values))
        return actions.cpu().numpy()

    games, reported = play(task, choose), 0
    longest = min(ROLLOUT_STEPS, max(steps // (REPORTS * TABLES), 4))  # so a short run has a full curve too
    while task.steps_taken < steps:
        if task.steps_taken >= (reported + 1) * steps / REPORTS:
            report(agent)
            reported = task.steps_taken * REPORTS // steps
        moves.clear()
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - task.steps_taken / steps)
        length = min(longest, -((task.steps_taken - steps) // TABLES))  # ends at the budget
        outcomes = [next(games) for _ in range(length)]
        seen, actions, old_log_probs, old_values = map(torch.cat, zip(*moves, strict=True))
        gains = advantages_of(outcomes, old_values.reshape(length, TABLES).cpu().numpy())
        advantages = torch.as_tensor(gains, device=task.device).flatten()
        known = advantages.isfinite().nonzero().flatten()
        for _ in range(EPOCHS if len(known) > 1 else 0):
            for rows in known[torch.randperm(len(known))].split(BATCH_SIZE):
                logits, values = network(seen[rows])
                policy = Categorical(logits=logits, validate_args=False)
                ratio = (policy.log_prob(actions[rows]) - old_log_probs[rows]).exp()
                push = advantages[rows] / (advantages[known].std() + 1e-3)
                gain = torch.min(ratio * push, ratio.clamp(1 - CLIP, 1 + CLIP) * push)
                error = values - old_values[rows] - advantages[rows]
                optimizer.zero_grad()
                (0.5 * error**2 - gain - entropy * policy.entropy()).mean().backward()
                optimizer.step()
    return agent
