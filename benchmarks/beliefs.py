"""What `search` wins from its own prior, heads-up: the figure in docs/exploitability.md."""

import argparse
import os

os.environ["OMP_NUM_THREADS"] = "1"

from scat_agents import load
from scat_agents.beliefs import RivalModel
from scat_agents.exploiters.searched import Search
from scat_agents.reports.table import Estimate
from scat_env import Rules
from scat_env.runtime.threads import available_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="search", help="with any settings")
    parser.add_argument("--games", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=31)
    arguments = parser.parse_args()
    agent = load(arguments.agent)
    search = Search(agent.response, RivalModel(agent.prior, noise=0), Rules(episode="hand"), arguments.seed)
    search.play(arguments.games / 2, threads=available_cores())
    result = search.result("search")
    print(f"{Estimate.of(result.mean_reward, result.ci95):+.4f} lives a hand, from {result.games:,} hands")


if __name__ == "__main__":
    main()
