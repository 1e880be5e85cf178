"""Runs that take a fraction of a second."""

import torch

from scat_agents import load
from scat_agents.learners import Task
from scat_agents.learners.registry import learner_class, make_learner
from scat_agents.learners.settings import SECTIONS
from scat_agents.training.config import Config
from scat_env.sb3 import ScatVecEnv

_SECTIONS = {
    "ppo": {"num_envs": 16, "n_steps": 8, "batch_size": 64},
    "a2c": {"num_envs": 16, "n_steps": 8},
    "dqn": {"num_envs": 16, "train_freq": 8, "batch_size": 32, "buffer_size": 1024, "learning_starts": 128},
}
ROLLOUT = 16 * 8
STEPS = 4 * ROLLOUT


def tiny(algorithm="maskable_ppo", **changes):
    settings = {
        "algorithm": algorithm,
        "steps": STEPS,
        "threads": 1,
        "opponents": "greedy",
        "game": {},
        "network": {"width": 16, "memory": algorithm != "recurrent_ppo"},
        "evaluation": {"against": "greedy", "games": 4, "final_against": "random", "final_games": 8},
    }
    if algorithm in SECTIONS:
        section = SECTIONS[algorithm][0]
        settings[section] = _SECTIONS[section]
    for key, value in changes.items():
        settings[key] = (
            settings.get(key, {}) | value if isinstance(value, dict) and key != "opponents" else value
        )
    return Config.model_validate(settings)


def learner_for(config):
    return make_learner(learner_class(config), Task(config))


def build_model(config):
    return learner_for(config).model


def until(steps):
    return lambda progress: progress.steps < steps


def same_weights(first, second):
    """Each is a policy, or what `load` takes."""
    first, second = ((each if hasattr(each, "state_dict") else load(each).policy) for each in (first, second))
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def some_observations(count=64, **options):
    """From all phases of play."""
    env = ScatVecEnv(count, seed=0, **options)
    env.reset()
    for step in range(4):
        masks = env.action_masks()
        actions = masks.argmax(axis=1)
        actions[step::4] = masks.shape[1] - 1 - masks[step::4, ::-1].argmax(axis=1)
        observations = env.step(actions)[0]
    return torch.from_numpy(observations)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
