"""Replays recorded games through PettingZoo's `turn_based_aec_to_parallel`, and fails on any difference."""

from typing import Any, NamedTuple

import numpy as np
from numpy.testing import assert_equal
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from scat_env import scat_v1

GAMES: dict[str, dict[str, Any]] = {
    "hands": {"num_players": 2, "episode": "hand"},
    "matches with seats going out": {"num_players": 4, "lives": 1},
}
SEEDS = range(20)


class Move(NamedTuple):
    agent: str
    observations: dict[str, dict[str, np.ndarray]]  # every agent's, before the move
    action: int
    rewards: dict[str, float]


def record_game(options: dict[str, Any], seed: int) -> list[Move]:
    """Random legal moves in the bare AEC env."""
    env, rng, moves = scat_v1.raw_env(**options), np.random.default_rng(seed), []
    env.reset(seed=seed)
    while not any(env.terminations.values()):
        agent, observations = env.agent_selection, {agent: env.observe(agent) for agent in env.agents}
        action = int(rng.choice(np.flatnonzero(observations[agent]["action_mask"])))
        env.step(action)
        moves.append(Move(agent, observations, action, dict(env.rewards)))
    return moves


def replay_in_parallel(env: ParallelEnv, seed: int, moves: list[Move]) -> None:
    observations, _ = env.reset(seed=seed)
    for move in moves:
        assert_equal(observations, move.observations)
        # The first infos name no "active_agent", but the masks always do: only one is not empty.
        (mover,) = (agent for agent in env.agents if observations[agent]["action_mask"].any())
        observations, rewards, terminations, _, _ = env.step({mover: move.action})
        assert_equal(rewards, move.rewards)
        assert_equal(terminations, dict.fromkeys(env.possible_agents, move is moves[-1]))
    assert_equal(env.agents, [])


def main() -> None:
    for name, options in GAMES.items():
        env = turn_based_aec_to_parallel(scat_v1.raw_env(**options))
        for seed in SEEDS:
            replay_in_parallel(env, seed, record_game(options, seed))
        print(f"turn_based_aec_to_parallel: {len(SEEDS)} {name} replayed exactly")


if __name__ == "__main__":
    main()
