"""Writes exact exploitabilities into the manual, and how well the benchmark's attack ranks by them."""

import tempfile
from pathlib import Path

import numpy as np
from pages import publish, run_parts, table
from scipy.stats import spearmanr

from scat_agents import load, run_benchmark
from scat_agents.benchmark.attack import exploited
from scat_agents.exact import exploitability
from scat_env import SMALL_GAMES

AGENTS, GAMES = ("random", "greedy", "expert"), ("tiny", "small")
RANKED = (*AGENTS, "greedy:knock_at=31", "champion", "grandmaster", "nash")
TRAINED = ("selfplay_ppo", 100_000), ("selfplay_ppo", 1_000_000), ("nfsp", 100_000), ("mmd_q", 300_000)


def figures() -> None:
    rows = ([f"`{agent}`", *(f"{exploitability(agent, game):.4f}" for game in GAMES)] for agent in AGENTS)
    publish("exploitability.md", "exact", table(["agent", *(f"`{game}`" for game in GAMES)], rows))


def trained(algorithm: str, steps: int) -> object:
    with tempfile.TemporaryDirectory() as folder:
        run_benchmark([algorithm], folder, tasks="small", steps=steps, seeds=1, workers=0)
        return load(next(Path(folder).rglob("weights.safetensors")))


def attack() -> None:
    agents = {name: load(name) for name in RANKED} | {each: trained(*each) for each in TRAINED}
    pairs = []
    for name, agent in agents.items():
        pairs.append((exploitability(agent, "small"), max(exploited(agent, SMALL_GAMES["small"], 0), 0)))
        print(name, *pairs[-1], flush=True)
    publish("benchmarking.md", "attack", ranking(*np.transpose(pairs)))


def ranking(exact: np.ndarray, found: np.ndarray) -> str:
    return (
        f"On `small`, over {len(exact)} scripted, shipped and trained agents, the attack's rank correlation "
        f"with the exact figure is {spearmanr(exact, found).statistic:.2f} (`python benchmarks exact`).\n"
        f"It falls short by a median of {np.median(exact - found):.2f} lives a hand, "
        "so it cannot rank agents that are less exploitable than that."
    )


if __name__ == "__main__":
    run_parts(__doc__, figures, attack)
