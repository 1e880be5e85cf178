"""Copies `nash` under each observation, and measures the copy's exploitability, for docs/baselines.md.

A table has a row for each observation, so what it loses is the observation's doing. What a network loses
beyond that is the network's.
"""

import argparse
import itertools
from collections.abc import Iterator

import numpy as np
import torch
from pages import publish, table
from torch import nn

from scat_agents import PolicyAgent, load
from scat_agents.base import Agent, sample_actions
from scat_agents.benchmark.suite2.tasks import PLAIN_WIDTH
from scat_agents.commands.arguments import count
from scat_agents.exact import exploitability
from scat_agents.networks.masking import masked
from scat_agents.networks.mlps import SparseLinear
from scat_env import NUM_ACTIONS, AllSeatsEnv, ViewBatch
from scat_env.arrays import Array
from scat_env.observation import Memory, observation_size

WIDE, BATCH, RATE = 512, 512, 0.003
STRAYING = 0.2  # a rival's chance of a random move, as a best response also goes where `nash` never does
NASH = load("nash")
OBSERVATIONS: dict[str, Memory] = {"False": False, "True": True, '"recall"': "recall"}


def examples(game: str, memory: Memory, seed: int) -> Iterator[tuple[Array, Array]]:
    """Batches of about BATCH new observations, with the action probabilities of `nash`."""
    rng, envs = np.random.default_rng(seed), AllSeatsEnv(2 * BATCH, rules=game, memory=memory)
    turns = envs.reset(seed * envs.num_envs)
    while True:
        targets, copied = NASH.action_probabilities_batch(envs.views()), turns.seats == 0
        yield turns.observations[copied], targets[copied].astype(np.float32)
        strays = ~copied & (rng.random(envs.num_envs) < STRAYING)
        played = np.where(strays[:, None], turns.masks, targets)
        turns = envs.step(sample_actions(played, rng.random(envs.num_envs)))


class Table(Agent):
    """For each observation, the mean of what `nash` does in the positions that look so; else uniform."""

    name = "table"

    def __init__(self, game: str, memory: Memory) -> None:
        self.memory = memory
        self.hashing = np.random.default_rng(0).integers(2**64, size=observation_size(2, memory), dtype="u8")
        self.noted: list[tuple[Array, Array]] | None = []
        exploitability(self, game)  # which asks it about every position that a best response can reach
        keys, chances = map(np.concatenate, zip(*self.noted, strict=True))
        self.keys, places = np.unique(keys, return_inverse=True)
        self.totals, self.noted = np.bincount(places, chances), None

    def _keys(self, views: ViewBatch, moves: Array) -> Array:
        """A hash of the observation and the action, for each move that is marked."""
        rows, actions = moves.nonzero()
        return (views.observations(self.memory).view("u4") @ self.hashing)[rows] + actions.astype("u8")

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        if self.noted is not None:
            chances = NASH.action_probabilities_batch(views)
            self.noted.append((self._keys(views, chances > 0), chances[chances > 0]))
            return chances
        legal = views.masks().astype(bool)
        keys, totals = self._keys(views, legal), np.zeros(legal.shape)
        places = np.searchsorted(self.keys, keys) % len(self.keys)
        totals[legal] = np.where(self.keys[places] == keys, self.totals[places], 0)
        totals = np.where(totals.any(axis=1, keepdims=True), totals, legal)
        return totals / totals.sum(axis=1, keepdims=True)

    def act_batch(self, views: ViewBatch) -> Array:
        return sample_actions(self.action_probabilities_batch(views), views.chances)


def fitted(game: str, memory: Memory, width: int, updates: int, seed: int) -> PolicyAgent:
    torch.manual_seed(seed)
    hidden = [SparseLinear(observation_size(2, memory), width), nn.ReLU(), SparseLinear(width, width)]
    network = nn.Sequential(*hidden, nn.ReLU(), nn.Linear(width, NUM_ACTIONS))
    optimizer = torch.optim.Adam(network.parameters(), RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, updates)
    for batch in itertools.islice(examples(game, memory, seed), updates):
        seen, targets = map(torch.from_numpy, batch)
        optimizer.zero_grad()
        nn.functional.cross_entropy(masked(network(seen), seen), targets).backward()
        optimizer.step()
        schedule.step()
    network.requires_grad_(False)
    return PolicyAgent(lambda observations: network(torch.from_numpy(observations)), memory=memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=("tiny", "small"), default=("tiny", "small"))
    parser.add_argument("--updates", type=count, default=20_000)
    parser.add_argument("--seeds", type=count, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's idle moments, which are slow on Intel's processors

    def of_network(game: str, memory: Memory, width: int, seeds: int) -> str:
        agents = (fitted(game, memory, width, arguments.updates, seed) for seed in range(seeds))
        figures = [exploitability(agent, game) for agent in agents]
        print(game, memory, width, figures, flush=True)
        spread = f"{min(figures):.4f} to {max(figures):.4f}" if seeds > 1 else "one seed"
        return f"{np.mean(figures):.4f} ({spread})"

    def row(game: str, name: str, memory: Memory) -> list[str]:
        of_table = f"{exploitability(Table(game, memory), game):.6f}"
        plain = of_network(game, memory, PLAIN_WIDTH, arguments.seeds) if memory else "-"
        wide = of_network(game, memory, WIDE, 1) if (game, memory) == ("small", True) else "-"  # it is slow
        return [f"`{game}`", f"`{name}`", of_table, plain, wide]

    rows = [row(game, *observation) for game in arguments.games for observation in OBSERVATIONS.items()]
    header = ["game", "`memory`", "a table", "the plain MLP", f"two layers of {WIDE}"]
    publish("baselines.md", "fit", table(header, rows))


if __name__ == "__main__":
    main()
