"""The exact figures in docs/exploitability.md, with their CPU seconds on one thread, after compiling."""

import argparse
import time

from scat_agents import load
from scat_agents.exact import exploitability
from scat_env import SMALL_GAMES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+", choices=SMALL_GAMES)
    parser.add_argument("--agents", nargs="+", default=["random", "greedy", "expert"])
    arguments = parser.parse_args()
    for agent in map(load, arguments.agents):
        exploitability(agent, "tiny")  # compiles
        for game in arguments.games:
            start = time.process_time()
            figure = exploitability(agent, game)
            print(f"{game}, {agent.name}: {figure:.4f} in {time.process_time() - start:.2f} s", flush=True)


if __name__ == "__main__":
    main()
