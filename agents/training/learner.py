"""Builds the model and its tables from a config."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import LinearSchedule

from scat_env.buffers import require_memory
from scat_env.sb3 import ScatVecEnv
from scat_env.seating import Seating
from scat_env.tables import Tables

from ..base import all_thread_safe
from ..loading import load
from ..networks.agent import NetworkAgent
from ..networks.files import MODEL_FORMAT
from ..networks.policy import SuitPolicy
from ..seeds import first_stream
from .config import POOL, Config
from .opponents import Pool, fixed_opponents, seating_for
from .ppo import TablePPO
from .rollout import Rollout, bytes_per_table

# Threads share out whole groups of tables, so their number changes no result.
_GROUP_SIZE = 512


def build_model(config: Config) -> TablePPO:
    rules, network, ppo = config.all_rules[0], config.network, config.ppo
    require_memory(ppo.num_envs, sum(bytes_per_table(game, ppo.n_steps) for game in config.all_rules))
    policy: Any = SuitPolicy
    shape: dict[str, Any] = {"width": network.width, "depth": network.depth}
    if network.kind == "mlp":
        policy = "MlpPolicy"
        shape = {"net_arch": [network.width] * (network.depth + 1), "activation_fn": torch.nn.ReLU}
    # The rivals are seated once there is a policy for the pool to copy.
    unseated = Seating.all_callers(rules)
    model = TablePPO(
        policy,
        ScatVecEnv(ppo.num_envs, opponents=unseated, memory=network.memory, **asdict(rules)),
        learning_rate=LinearSchedule(*ppo.learning_rate, end_fraction=1.0),
        ent_coef=ppo.ent_coef[0],
        policy_kwargs={**shape, "optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        seed=first_stream("training", config.seed) % 2**32,
        device="cpu",
        **ppo.model_dump(exclude={"num_envs", "learning_rate", "ent_coef", "advantage_share"}),
    )
    model.advantage_share = ppo.advantage_share
    model.scat = {"format": MODEL_FORMAT, "rules": asdict(rules)}
    return model


def copy_starting_weights(model: TablePPO, spec: str) -> None:
    source = load(spec)
    if not isinstance(source, NetworkAgent):
        raise ValueError(f"network.start_from must name a network, and {spec} is not one")
    try:
        model.policy.load_state_dict(source.policy.state_dict())
    except RuntimeError:
        raise ValueError(
            f"network.start_from: {spec} has another shape; match its kind, width, depth and memory"
        ) from None


def seat_tables(model: TablePPO, config: Config, threads: int) -> Pool | None:
    """Deal the tables of every game. A resumed run gets new deals, not those it began with."""
    agents = fixed_opponents(config)
    pool = Pool(model.policy, config.pool.size) if POOL in config.opponents else None
    if pool:
        agents[POOL] = pool.agent
    model.threads = threads
    model.playing_threads = threads if all_thread_safe(agents.values()) else 1
    model.rng = np.random.default_rng(first_stream("training", config.seed, model.num_timesteps))
    model.rollouts = []
    for rules in config.all_rules:
        seating = seating_for(config, rules, agents)
        groups = -(-config.ppo.num_envs // _GROUP_SIZE)
        for group in range(groups):
            plan = seating.plan[group::groups]
            tables = Tables(rules, len(plan), Seating(seating.agents, plan), config.network.memory)
            tables.seed(first_stream("training", config.seed, model.num_timesteps, 1 + len(model.rollouts)))
            model.rollouts.append(Rollout(tables, config.ppo.n_steps, model.rng.spawn(1)[0]))
    return pool
