"""Trains the adaptation track's two marks, and writes them and its known agents into the package.

A mark is trained in rounds, each from the last one's weights, until a round gains less than 0.002 lives
a hand on tuning deals, or --rounds have been played. Run the command again to go on.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from scat_agents import load, zoo
from scat_agents.benchmark import adaptation as track
from scat_agents.benchmark.adaptation import Adaptation, measure, returns_of, rewards_by_hand
from scat_agents.commands.arguments import count
from scat_agents.training.config import Source
from scat_agents.training.run import train
from scat_agents.utils.files import write_atomically
from scat_agents.utils.jobs import JsonObject, folder_name
from scat_agents.zoo.populations import MEMBERS

LEAST_GAIN, FIRST_SEED = 0.002, 700
TUNING_SERIES, SERIES, SLOW_SERIES = 200, 1_000, 400
AGENTS = {
    "champion": "champion",
    "master": "master",
    "Bayesian": f"{Path(__file__).with_name('bayesian_agent.py')}:Bayesian",
    "adaptive": "adaptive",
}
UNSEEN = [member for name in track.UNSEEN for member in MEMBERS[name]]
ROUND = {
    "extra_games": [],
    "threads": 1,
    "ppo.num_envs": 1024,
    "ppo.ent_coef": [0.01, 0.002],
    "evaluation": {"against": ["greedy"], "games": 2, "final_against": ["greedy"], "final_games": 2},
}
FIXED_ROUND = ROUND | {
    "steps": 15_000_000,
    "opponents": "population:wide",
    "game": {"episode": "hand"},
    "network.memory": True,
    "ppo.learning_rate": [0.001, 0],
}
TOLD_ROUND = ROUND | {"steps": 1_500_000, "ppo.num_envs": 512, "ppo.learning_rate": [0.0006, 0]}


def trained(settings: JsonObject, start: str, number: int, folder: Path) -> str:
    """The run folder of one round, which is trained unless it is there."""
    folder /= f"round-{number}"
    if not (folder / "evaluation.json").is_file():
        changes = settings | {"network.start_from": start, "seed": FIRST_SEED + number}
        train(Source.of("adaptive").read(changes), folder, resume=True)
    return str(folder)


def in_rounds(
    specs: dict[str, str], next_round: Callable[[dict[str, str], int], dict[str, str]], rounds: int
) -> dict[str, Any]:
    """By rival, the agent after the last round."""
    means: list[float] = []
    for number in range(rounds + 1):
        specs = next_round(specs, number) if number else specs
        agents = {member: load(spec, temperature=0) for member, spec in specs.items()}
        played = (
            rewards_by_hand(each, member, TUNING_SERIES, 0, "tuning") for member, each in agents.items()
        )
        means.append(fmean(rewards[:, track.EARLY_HANDS :].mean() for rewards in played))
        print(f"after {number} rounds: {means[-1]:+.4f} lives a hand", flush=True)
        if number and means[-1] - means[-2] < LEAST_GAIN:
            break
    return agents


def fixed(folder: Path, rounds: int) -> dict[str, Adaptation]:
    def next_round(specs: dict[str, str], number: int) -> dict[str, str]:
        return dict.fromkeys(specs, trained(FIXED_ROUND, specs["expert"], number, folder / "fixed"))

    agents = in_rounds(dict.fromkeys(MEMBERS[track.TRAIN], "master"), next_round, rounds)
    return {track.FIXED: measure(agents["expert"], SERIES)}


def told(folder: Path, rounds: int) -> dict[str, Adaptation]:
    def next_round(specs: dict[str, str], number: int) -> dict[str, str]:
        return {
            member: trained(
                TOLD_ROUND | {"opponents": [member]}, spec, number, folder / "told" / folder_name(member)
            )
            for member, spec in specs.items()
        }

    start = str(Path(zoo.__file__).with_name("adaptive.safetensors"))
    agents = in_rounds(dict.fromkeys(UNSEEN, start), next_round, rounds)
    return {track.TOLD: returns_of(agents.__getitem__, SERIES)}


def write(found: dict[str, Adaptation]) -> None:
    def line(name: str, figures: Adaptation) -> str:
        text = figures.model_dump_json(exclude_none=True)
        rounded = json.loads(text, parse_float=lambda each: round(float(each), 5))
        return f"{json.dumps(name)}:{json.dumps(rounded)}"

    lines = ",\n".join(line(*entry) for entry in (track.references() | found).items())
    write_atomically(
        track.REFERENCES_FILE, f'{{"format":{track.REFERENCES_FORMAT},"references":{{\n{lines}\n}}}}\n'
    )
    track.references.cache_clear()


def main(argv: list[str] | None = None) -> None:
    marks = {"fixed": fixed, "told": told}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="+", choices=(*marks, *AGENTS))
    add("--rounds", type=count, default=10, help="the most for a mark (default: 10)")
    add("--out", type=Path, default=Path("runs", "marks"), help="for the networks (default: runs/marks)")
    arguments = parser.parse_args(argv)
    for part in arguments.parts:
        if part in marks:
            write(marks[part](arguments.out, arguments.rounds))
        else:
            series = SLOW_SERIES if part == "Bayesian" else SERIES
            write({part: measure(load(AGENTS[part]), series)})


if __name__ == "__main__":
    main()
