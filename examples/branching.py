"""Self-play that branches: every legal move of a position is tried, and played out to the end of the hand.

    python examples/branching.py
    scat benchmark --algorithms examples/branching.py:train --tasks tiny small

That gives a value for each move, so the policy gradient needs neither a critic nor a sampled move.
Every step of every branch counts towards the budget.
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

POSITIONS, BRANCHES, REPORTS = 32, 128, 5  # a position has at most four legal moves


def train(
    task: Task, steps: int, seed: int, report: Callable[[Any], Any], lr: float = 0.01, entropy: float = 0.2
) -> PolicyAgent:
    trunk, branches = (task.all_seats(count, encoding="sorted") for count in (POSITIONS, BRANCHES))
    turns, _ = trunk.reset(), branches.reset()
    network = nn.Sequential(nn.Linear(turns.observations.shape[1], 128), nn.ReLU(), nn.Linear(128, 9))
    optimizer = torch.optim.Adam(network.parameters())
    agent = PolicyAgent(lambda seen: network(torch.as_tensor(seen)), encoding="sorted")

    def policy(at: Any) -> Categorical:
        logits = network(torch.as_tensor(at.observations))
        return Categorical(logits=logits.masked_fill(torch.as_tensor(at.masks) == 0, -1e9))

    reported = 0
    while task.steps_taken < steps:
        # A branch for each legal move. Spare branches repeat the first ones, with other cards to come.
        rows, moves = (np.resize(each, BRANCHES) for each in turns.masks.nonzero())
        branches.restore(trunk.snapshot(rows), seed=int(task.rng.integers(2**63)))
        returns, going_on, actions = np.zeros(BRANCHES), np.ones(BRANCHES, bool), moves
        while going_on.any():
            if task.steps_taken >= steps:
                return agent
            after = branches.step(actions)
            returns += going_on * after.rewards[np.arange(BRANCHES), turns.seats[rows]]
            going_on &= ~after.hand_ended
            actions = policy(after).sample().numpy()

        totals, visits = np.zeros((2, *turns.masks.shape), np.float32)
        np.add.at(totals, (rows, moves), returns)
        np.add.at(visits, (rows, moves), 1)
        now, remaining = policy(turns), max(1 - task.steps_taken / steps, 0)
        gain = (now.probs * torch.as_tensor(totals / visits.clip(min=1))).sum(dim=1)
        optimizer.param_groups[0]["lr"] = lr * remaining
        optimizer.zero_grad()
        (-gain - entropy * remaining * now.entropy()).mean().backward()
        optimizer.step()
        if task.steps_taken < steps:
            turns = trunk.step(now.sample().numpy())
        if task.steps_taken * REPORTS // steps > reported:
            reported += 1
            report(agent)
    return agent


if __name__ == "__main__":
    for point in scat_agents.train(train, game="tiny", opponents="self", steps=200_000).curve:
        print(f"{point.steps:>8,} steps: exploitable by {point.exploitability:.3f}")
