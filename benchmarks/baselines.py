"""Measures the self-play baselines' exploitability on `tiny` as they train, for docs/baselines.md."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pages import publish, table

from scat_agents.commands.arguments import count
from scat_agents.exact import exploitability
from scat_agents.learners import Task
from scat_agents.learners.registry import learner_class, make_learner
from scat_agents.training.config import find_config, read_config

BASELINES = ("selfplay_ppo", "mmd", "nashpg", "nfsp", "psro")
SHARES = (0, 0.25, 0.5, 1)  # of the budget, at which a run is measured


def curve(
    name: str, steps: int, seed: int, changes: dict[str, Any], shares: Sequence[float] = SHARES
) -> list[float]:
    config = read_config(
        find_config(name), {"game": "tiny", "steps": steps, "seed": seed, "threads": 1} | changes
    )
    learner, figures = make_learner(learner_class(config), Task(config)), []
    for share in shares:
        while learner.task.steps_taken < share * steps:
            learner.advance()
        figures.append(exploitability(learner.agent(), "tiny"))
    print(name, seed, figures, flush=True)
    return figures


def curves_table(curves: dict[str, list[list[float]]], steps: int, shares: Sequence[float] = SHARES) -> str:
    """For each name, the mean over its seeds' curves, with the lowest and the highest."""
    rows = [
        [name, *(f"{at.mean():.3f} ({at.min():.3f} to {at.max():.3f})" for at in np.array(seeds).T)]
        for name, seeds in curves.items()
    ]
    return table(["steps", *(f"{round(share * steps):,}" for share in shares)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=count, default=400_000)
    parser.add_argument("--seeds", type=count, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    steps, seeds, recall = arguments.steps, range(arguments.seeds), {"network.memory": "recall"}
    curves = {f"`{name}`": [curve(name, steps, seed, recall) for seed in seeds] for name in BASELINES}
    publish("baselines.md", "tiny", curves_table(curves, steps))


if __name__ == "__main__":
    main()
