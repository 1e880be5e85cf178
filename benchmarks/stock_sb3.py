"""Trains Stable-Baselines3 with every default on the -v1 ids, and by self-play, for docs/frameworks.md.

It takes about half an hour of CPU time. Each finished model is kept, so a second call goes on from there.
"""

import argparse
import functools
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from pages import publish, table
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm

from scat_agents import Agent, load
from scat_agents.evaluation import evaluate
from scat_env import Rules, ViewBatch
from scat_env.cards import NUM_SORTED_ACTIONS
from scat_env.sb3 import ScatVecEnv

STEPS, SEEDS, GAMES = 100_000, (501, 502, 503), 20_000
ALGORITHMS: dict[Rules, list[type[BaseAlgorithm]]] = {
    Rules(episode="hand"): [PPO, MaskablePPO, DQN, A2C],
    Rules(episode="match"): [PPO],
    Rules(episode="match", num_players=4): [PPO],
}
ENV_IDS = {"hand": "ScatHand-v1", "match": "Scat-v1"}
HEADER = ["mean", "by seed", "95% margin"]


class Constant(Agent):
    """Always sends one sorted action, which is replaced where it is illegal, as in an env."""

    def __init__(self, action: int) -> None:
        self.action = action

    def act_batch(self, views: ViewBatch) -> np.ndarray:
        return views.actions(np.full(len(views), self.action), "sorted")


def with_defaults(algorithm: Any, rules: Rules, seed: int) -> BaseAlgorithm:
    env = gymnasium.make(ENV_IDS[rules.episode], num_players=rules.num_players)
    return algorithm("MlpPolicy", env, seed=seed).learn(STEPS)


def by_self_play(seed: int) -> BaseAlgorithm:
    """The page's recipe."""
    tables = functools.partial(ScatVecEnv, 256, episode="hand", encoding="sorted")
    model = MaskablePPO(
        "MlpPolicy",
        tables(),
        n_steps=16,
        batch_size=1024,
        n_epochs=4,
        learning_rate=0.003,
        ent_coef=0.02,
        seed=seed,
    )
    model.set_env(tables(opponents=load(model, temperature=1), seed=seed * 256))
    return model.learn(200_000)


def models(train: Callable[[int], BaseAlgorithm], folder: Path) -> list[Path]:
    """The file of each seed's model, which is trained now if the folder lacks it."""
    files = [folder / f"seed-{seed}.zip" for seed in SEEDS]
    folder.mkdir(parents=True, exist_ok=True)
    for seed, file in zip(SEEDS, files, strict=True):
        if not file.exists():
            start, partial = time.process_time(), file.with_suffix(".part")
            train(seed).save(partial)
            partial.replace(file)
            print(f"{file}: {time.process_time() - start:.0f} s of CPU time", flush=True)
    return files


def cells(agents: list[Any], rival: str, rules: Rules) -> list[str]:
    """The mean of the agents' results, each of them, and the widest of their 95% margins."""
    results = [evaluate(agent, rival, rules, games=GAMES) for agent in agents]
    means = [result.mean_reward for result in results]
    margin = max(np.ptp(np.array(result.ci95, float)) for result in results) / 2
    each = ", ".join(f"{mean:+.3f}" for mean in means) if len(means) > 1 else ""
    return [text.replace("-", "−") for text in (f"{statistics.mean(means):+.3f}", each, f"±{margin:.3f}")]


def best_constant(rules: Rules) -> Constant:
    constants = map(Constant, range(NUM_SORTED_ACTIONS))
    return max(constants, key=lambda agent: evaluate(agent, "greedy", rules, purpose="tuning").mean_reward)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/stock-sb3"), help="the folder for the models")
    out = parser.parse_args().out
    torch.set_num_threads(1)

    files = models(by_self_play, out / "self-play")
    rows = [[f"`{rival}`", *cells(files, rival, Rules(episode="hand"))] for rival in ("greedy", "expert")]
    publish("frameworks.md", "self-play", table(["against", *HEADER], rows))

    rows = []
    for rules, algorithms in ALGORITHMS.items():
        env, constant = [f"`{ENV_IDS[rules.episode]}`", str(rules.num_players)], best_constant(rules)
        rows.append([*env, f"always action {constant.action}", *cells([constant], "greedy", rules)])
        for algorithm in algorithms:
            folder = out / f"{rules.episode}-{rules.num_players}-{algorithm.__name__}"
            files = models(functools.partial(with_defaults, algorithm, rules), folder)
            rows.append([*env, f"`{algorithm.__name__}`", *cells(files, "greedy", rules)])
            publish("frameworks.md", "stock", table(["env", "players", "policy", *HEADER], rows))


if __name__ == "__main__":
    main()
