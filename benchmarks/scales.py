"""Measures the references of a benchmark task, and prints them as lines for agents/benchmark/tasks.toml.

The reference `exploiter` of versus-hand is from `scat exploit champion --method beliefs --seconds 3600`.
"""

import argparse
import math
from statistics import fmean

from scat_agents.benchmark.suite import ADAPTATION, NEVER_KNOCKS, TASKS, ZERO, Task
from scat_agents.evaluation import evaluate
from scat_agents.exact import exploitability

NETWORKS = ("champion", "master")
SEED = 39_000
TIMES = 5  # as many games as a run gets
SCRIPTED_TIMES = 3  # as many again where no network plays, as those are quick


def reference(agent: str, task: Task) -> str:
    if task.exact:
        return f"value = {exploitability(agent, task.rules):.6f}"
    # Other deals for each rival, so that the errors are independent.
    figures = [reward(agent, rival, task, seed) for seed, rival in enumerate(task.rivals, SEED)]
    value = fmean(value for value, _ in figures)
    margin = math.hypot(*(margin for _, margin in figures)) / len(figures)
    return f"value = {value:.6f}, ci95 = [{value - margin:.6f}, {value + margin:.6f}]"


def reward(agent: str, rival: str, task: Task, seed: int) -> tuple[float, float]:
    """The mean, and half of its 95% interval."""
    if agent == rival:  # nobody gains from playing itself
        return 0.0, 0.0
    games = TIMES * task.games * (SCRIPTED_TIMES if {agent, rival}.isdisjoint(NETWORKS) else 1)
    result = evaluate(agent, rival, task.rules, games=games, seed=seed)
    low, high = result.ci95
    assert low is not None and high is not None
    return result.mean_reward, (high - low) / 2


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=[name for name, task in TASKS.items() if task.track != ADAPTATION])
    task = TASKS[parser.parse_args(argv).task]
    strongest = [name for name in ("nash",) if name in task.references] if task.exact else NETWORKS
    for agent in (NEVER_KNOCKS, ZERO, "expert", *strongest):
        print(f'references."{agent}" = {{ {reference(agent, task)} }}', flush=True)


if __name__ == "__main__":
    main()
