"""How fast `train.py` goes, and how soon it learns, on one core."""

import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from measuring import Workload
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

from scat_agents.evaluation import Result, evaluate
from scat_agents.networks.policy import logits_and_values
from scat_agents.training.checkpoints import Progress
from scat_agents.training.config import Config
from scat_agents.training.config_file import find_config, read_config
from scat_agents.training.learner import build_model, seat_tables
from scat_agents.training.ppo import TablePPO
from scat_agents.training.run import train

CHECK_GAMES = 10_000
SB3_ENVS = 4
PATIENCE = 12  # SB3's defaults are given this many times our own time


def default_config(**overrides: Any) -> Config:
    return read_config(find_config("default"), {"threads": 1, **overrides})


def _run(config: Config, watch: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train(config, Path(folder, "run"), watch=watch)


def trainer_rate(seconds: float, threads: int = 1) -> float:
    """Steps a second in the default run, without its first update."""
    marks: list[tuple[int, float]] = []

    def watch(progress: Progress) -> bool:
        if progress.steps:
            marks.append((progress.steps, progress.seconds))
        return not marks or marks[-1][1] - marks[0][1] < seconds

    _run(default_config(threads=threads), watch)
    return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1])


def network_alone() -> Workload:
    """For each observation, one forward pass as in play, and a forward and a backward pass in each epoch."""
    config = default_config()
    model = build_model(config)
    assert isinstance(model, TablePPO)
    seat_tables(model, config, threads=1)
    policy, rollout = model.policy, model.rollouts[0]
    rollout.collect(policy)
    observations = torch.from_numpy(rollout.observations[-rollout.tables.count * rollout.n_steps :])
    parameters = list(policy.parameters())

    def passes() -> int:
        with torch.inference_mode():
            for batch in observations.split(rollout.tables.count):
                logits_and_values(policy, batch)
        for batch in config.ppo.n_epochs * observations.split(config.ppo.batch_size // len(model.rollouts)):
            outputs = logits_and_values(policy, batch)
            torch.autograd.grad(outputs, parameters, [torch.ones_like(output) for output in outputs])
        return len(observations)

    return passes


def our_seconds_to_beat_greedy(seed: int) -> float:
    checks = {"evaluation.against": "greedy", "evaluation.every": 1, "evaluation.games": CHECK_GAMES}
    beaten: list[float] = []

    def watch(progress: Progress) -> bool:
        beaten.extend(point["seconds"] for point in progress.curve if point["ci95"][0] > 0)
        return not beaten

    _run(default_config(seed=seed, **checks), watch)
    return beaten[0]


def sb3_race(seed: int, longest: float) -> tuple[float, Result]:
    """Trains until it beats `greedy` or the time is up. Returns the seconds, and its last check."""
    model = MaskablePPO("MlpPolicy", make_vec_env("scat_env:ScatHand-v0", SB3_ENVS, seed=seed), seed=seed)
    seconds = 0.0
    while True:
        start = time.perf_counter()
        model.learn(model.n_steps * SB3_ENVS, reset_num_timesteps=False)
        seconds += time.perf_counter() - start
        result = evaluate(model, "greedy", games=CHECK_GAMES, seed=seed, purpose="tuning")
        if seconds >= longest or _is_ahead(result):
            return seconds, result


def _is_ahead(result: Result) -> bool:
    return result.ci95[0] is not None and result.ci95[0] > 0


def race_to_beat_greedy(seed: int) -> list[str]:
    ours = our_seconds_to_beat_greedy(seed)
    theirs, last = sb3_race(seed, PATIENCE * ours)
    if _is_ahead(last):
        return [str(seed), f"{ours:.1f} s", f"{theirs:.0f} s", f"**{theirs / ours:.0f}**"]
    unfinished = f"stopped at {theirs:.0f} s, on {last.mean_reward:+.2f} lives a hand"
    return [str(seed), f"{ours:.1f} s", unfinished, f"**over {int(theirs / ours)}**"]
