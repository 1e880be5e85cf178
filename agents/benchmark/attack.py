"""The benchmark's best response: one recipe and budget for every entry, where no exact one can be had.

Results that people have quoted depend on it, so a change to the recipe needs a new suite. It loads torch.
"""

from dataclasses import asdict
from typing import Any

from scat_env import Rules

from ..evaluation import evaluate
from ..learners import Task
from ..learners.table_ppo import TablePPO
from ..training.config import Source

STEPS, GAMES = 500_000, 20_000
# From nothing, PPO would spend these few steps on learning the game.
_START = "bluffer"
_RECIPE = {
    "network": {"kind": "suits", "width": 128, "depth": 1},
    "ppo": {
        "num_envs": 512,
        "n_steps": 16,
        "batch_size": 1024,
        "gae_lambda": 0.7,
        "learning_rate": [0.002, 0.0],
        "ent_coef": [0.08, 0.0],
    },
}


def exploited(agent: Any, rules: Rules, seed: int) -> float:
    """What PPO, trained against the agent, then wins from it on fresh deals."""
    game = {"game": asdict(rules), "steps": STEPS, "seed": seed, "threads": 1, "opponents": "random"}
    task = Task(Source.of("exploiter").read(_RECIPE | game))
    task.rivals.agents = dict.fromkeys(task.rivals.agents, agent)  # a config can only name an agent
    learner = task.rivals.learner = TablePPO(task)
    learner.start_from(_START)
    while task.steps_taken < STEPS:
        learner.advance()
    return evaluate(learner.agent(), agent, rules, games=GAMES, seed=seed).mean_reward
