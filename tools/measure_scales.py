"""Measure suite 2's references, which give each task its scale, and write them into the package.

    scat exploit champion --method beliefs --seconds 3600 --json exploit.json
    python tools/measure_scales.py --exploiter exploit.json

It measures only those that the package lacks. They are frozen with the suite: once results are quoted,
a new scale needs a new suite.
"""

import argparse
import functools
import json
import math
from pathlib import Path
from statistics import fmean

from scat_agents.benchmark.suite2.tasks import (
    NEVER_KNOCKS,
    SCALES_FILE,
    SCALES_FORMAT,
    ZERO,
    Task,
    chosen_tasks,
    references,
)
from scat_agents.evaluation import evaluate
from scat_agents.exact import exploitability
from scat_agents.utils.files import write_atomically
from scat_agents.utils.jobs import JsonObject
from scat_env import Rules

STRONGEST = ("expert", "champion", "grandmaster")
SEED = 39_000
TIMES = 5  # as many games as a run gets
SCRIPTED_TIMES = 3  # as many again where no network plays, as those are quick


@functools.cache
def reference(agent: str, rules: Rules, rivals: tuple[str, ...], games: int) -> JsonObject:
    if not rivals:
        return {"value": round(exploitability(agent, rules), 6), "ci95": None}
    # Other deals for each rival, so that the errors are independent.
    values, margins = zip(
        *(reward(agent, rival, rules, games, seed) for seed, rival in enumerate(rivals, SEED)), strict=True
    )
    value, margin = fmean(values), math.hypot(*margins) / len(rivals)
    return {"value": round(value, 6), "ci95": [round(value - margin, 6), round(value + margin, 6)]}


def reward(agent: str, rival: str, rules: Rules, games: int, seed: int) -> tuple[float, float]:
    """The mean, and half of its 95% interval."""
    if agent == rival:  # nobody gains from playing itself
        return 0.0, 0.0
    games *= SCRIPTED_TIMES if {agent, rival}.isdisjoint(STRONGEST[1:]) else 1
    result = evaluate(agent, rival, rules, games=games, seed=seed)
    low, high = result.ci95
    assert low is not None and high is not None
    return result.mean_reward, (high - low) / 2


def completed(task: Task, exploit: JsonObject | None) -> JsonObject:
    known = dict(references(task))
    for agent in (NEVER_KNOCKS, ZERO, *(("expert", "nash") if task.exact else STRONGEST)):
        known[agent] = known.get(agent) or reference(agent, task.rules, task.rivals, TIMES * task.games)
    if exploit and (Rules(**exploit["rules"]), (exploit["against"],)) == (task.rules, task.rivals):
        ends = [round(end, 6) for end in exploit["ci95"]]
        known["exploiter"] = {"value": round(exploit["mean_reward"], 6), "ci95": ends}
    return known


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--exploiter", type=Path, metavar="JSON", help="from scat exploit")
    file = parser.parse_args().exploiter
    exploit, tasks = json.loads(file.read_bytes())["results"][0] if file else None, {}
    for task in chosen_tasks():
        tasks[task.name] = completed(task, exploit)
        print(task.name, {agent: own["value"] for agent, own in tasks[task.name].items()}, flush=True)
    write_atomically(SCALES_FILE, json.dumps({"format": SCALES_FORMAT, "tasks": tasks}, indent=1) + "\n")


if __name__ == "__main__":
    main()
