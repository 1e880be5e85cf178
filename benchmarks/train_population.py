"""Train the small networks of the shipped populations, and write those that the package lacks.

    python benchmarks train_population

They are frozen, so this is a record of how they were made. It takes a few minutes on one core.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from scat_agents import load
from scat_agents.networks.exports import weights_of
from scat_agents.networks.weights import Weights, write_weights
from scat_agents.training.config import Source
from scat_agents.training.run import train
from scat_agents.zoo import populations

FIRST_SEED = 500
# The packaged config, its steps and its opponents. Self-play baselines sample their moves.
RECIPES: dict[str, tuple[str, int, Any]] = {
    "ppo-early": ("maskable_ppo", 60_000, "greedy"),
    "a2c": ("a2c", 200_000, "greedy"),
    "selfplay": ("selfplay", 2_000_000, "self"),
    "nashpg": ("nashpg", 500_000, "self"),
    "ppo-late": ("maskable_ppo", 1_000_000, "greedy:knock_at=29"),
    "mmd": ("mmd", 200_000, "self"),
}
COMMON = {
    "network": {"kind": "suits", "width": 32, "depth": 1},
    "threads": 1,
    "evaluation": {"against": ["greedy"], "games": 100, "final_against": ["expert"], "final_games": 2_000},
}


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    for seed, (name, (config, steps, opponents)) in enumerate(RECIPES.items(), FIRST_SEED):
        file = Path(populations.__file__).with_name(f"{name}.safetensors")
        if file.exists():
            continue
        settings = COMMON | {"steps": steps, "opponents": opponents, "seed": seed}
        with tempfile.TemporaryDirectory() as folder:
            results = train(Source.of(config).read(settings), Path(folder))
            weights = weights_of(load(folder))
        assert results and isinstance(weights, Weights)
        write_weights(weights, file)
        print(f"{name}: {results.results[0].mean_reward:+.2f} lives a hand against expert")


if __name__ == "__main__":
    main()
