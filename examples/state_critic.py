"""Self-play policy gradients with a centralised critic, which also sees the hidden cards.

    python examples/state_critic.py
    scat benchmark --algorithms examples/state_critic.py:train --tasks tiny small

Only the critic reads `states()`. The agent is the actor alone, so it plays from what its seat may know.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import scat_agents
from scat_agents import PolicyAgent
from scat_agents.learners import Task

TABLES, ROLLOUT, REPORTS = 64, 16, 5


def mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs)
    )


def train(
    task: Task, steps: int, seed: int, report: Callable[[Any], Any], lr: float = 0.01, entropy: float = 0.2
) -> PolicyAgent:
    tables = task.all_seats(TABLES, encoding="sorted")
    turns = tables.reset()
    seen_size, actions_size = turns.observations.shape[1], turns.masks.shape[1]
    actor, critic = mlp(seen_size, actions_size), mlp(seen_size + tables.states().shape[1], 1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()])
    agent = PolicyAgent(lambda seen: actor(torch.as_tensor(seen)), encoding="sorted")

    updates = steps // (TABLES * ROLLOUT)
    for update in range(updates):
        moves = []
        for _ in range(ROLLOUT):
            seen, hidden = torch.as_tensor(turns.observations), torch.as_tensor(tables.states())
            policy = Categorical(logits=actor(seen).masked_fill(torch.as_tensor(turns.masks) == 0, -1e9))
            value, actions = critic(torch.cat([seen, hidden], dim=1))[:, 0], policy.sample()
            seats, turns = turns.seats, tables.step(actions.numpy())
            moves.append((seats, turns, policy.log_prob(actions), policy.entropy(), value))

        # Going backwards, each move gets what its own seat was paid from then on, or NaN if that is open.
        future, losses, remaining = np.full(turns.rewards.shape, np.nan), [], 1 - update / updates
        for seats, after, log_prob, spread, value in reversed(moves):
            future[after.terminated] = 0
            future += after.rewards
            returns = torch.as_tensor(future[np.arange(TABLES), seats], dtype=torch.float32)
            known = returns.isfinite()
            error = returns[known] - value[known]
            losses.append(error**2 - error.detach() * log_prob[known] - entropy * remaining * spread[known])
        optimizer.param_groups[0]["lr"] = lr * remaining
        optimizer.zero_grad()
        torch.cat(losses).mean().backward()
        optimizer.step()
        if (update + 1) % max(updates // REPORTS, 1) == 0:
            report(agent)
    return agent


if __name__ == "__main__":
    for point in scat_agents.train(train, game="tiny", opponents="self", steps=200_000).curve:
        print(f"{point.steps:>8,} steps: exploitable by {point.exploitability:.3f}")
