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
# From nothing, PPO would spend these few steps on learning the game. It does not find bluffs in so few
# either, nor unlearn them against a sound agent, so it starts once from each. The numbers are their depths.
_STARTS = {"bluffer": 1, "champion": 2}
_PPO = {
    "num_envs": 512,
    "n_steps": 16,
    "batch_size": 1024,
    "gae_lambda": 0.7,
    "learning_rate": [0.002, 0.0],
    "ent_coef": [0.08, 0.0],
}


def exploited(agent: Any, rules: Rules, seed: int) -> float:
    """The most that PPO, trained against the agent from each start, then wins from it on fresh deals."""
    attackers = (_trained(start, agent, rules, seed) for start in _STARTS)
    return max(evaluate(each, agent, rules, games=GAMES, seed=seed).mean_reward for each in attackers)


def _trained(start: str, agent: Any, rules: Rules, seed: int) -> Any:
    recipe = {"network": {"kind": "suits", "width": 128, "depth": _STARTS[start]}, "ppo": _PPO}
    game = {"game": asdict(rules), "steps": STEPS, "seed": seed, "threads": 1, "opponents": "random"}
    task = Task(Source.of("exploiter").read(recipe | game))
    task.rivals.agents = dict.fromkeys(task.rivals.agents, agent)  # a config can only name an agent
    learner = task.rivals.learner = TablePPO(task)
    learner.start_from(start)
    while task.steps_taken < STEPS:
        learner.advance()
    return learner.agent()
