"""Replays recorded games through each SuperSuit wrapper that applies, and fails on any surprise.

Beside those for images and for continuous actions, these do not apply: `frame_skip_v0` and
`sticky_actions_v0` repeat an action that is no longer legal, `delay_observations_v0` and `max_observation_v0`
spoil the mask, and `black_death_v3` has nothing to do, as a seat that is out stays until the match ends.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import supersuit as ss
from numpy.testing import assert_allclose, assert_equal
from parallel_api import GAMES, SEEDS, Move, record_game
from pettingzoo import AECEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from scat_env import scat_v1

NUM_ACTIONS = scat_v1.raw_env().action_space("player_0").n


def vectors_only(env: AECEnv) -> AECEnv:
    """Most wrappers need a Box. Dropping the dict loses nothing, as the vector ends with the mask."""
    return ss.observation_lambda_v0(
        env, lambda seen, _: seen["observation"], lambda space: space["observation"]
    )


class Case(NamedTuple):
    """A wrapper, and what it should make of a seat's vectors so far, of an action and of a reward."""

    wrap: Callable[[AECEnv], AECEnv]
    observation: Callable[[list[np.ndarray], np.ndarray], np.ndarray] = lambda vectors, seat: vectors[-1]
    action: Callable[[int], int] = lambda action: action
    reward: Callable[[float], float] = lambda reward: reward


def mirrored(action: int) -> int:
    return NUM_ACTIONS - 1 - action


CASES = {
    "observation_lambda_v0": Case(lambda env: env),  # every case is built on vectors_only
    "dtype_v0": Case(lambda env: ss.dtype_v0(env, np.float16), lambda seen, _: seen[-1].astype(np.float16)),
    "reshape_v0": Case(lambda env: ss.reshape_v0(env, (1, width(env))), lambda seen, _: seen[-1][None]),
    "flatten_v0": Case(lambda env: ss.flatten_v0(ss.reshape_v0(env, (1, width(env))))),
    "normalize_obs_v0": Case(lambda env: ss.normalize_obs_v0(env, -1, 1), lambda seen, _: 2 * seen[-1] - 1),
    "agent_indicator_v0": Case(ss.agent_indicator_v0, lambda seen, seat: np.r_[seen[-1], seat]),
    "frame_stack_v1": Case(
        lambda env: ss.frame_stack_v1(env, 2), lambda seen, _: np.concatenate([0 * seen[0], *seen][-2:])
    ),
    "frame_stack_v2": Case(
        lambda env: ss.frame_stack_v2(env, 2), lambda seen, _: np.concatenate([seen[0], *seen][-2:])
    ),
    "pad_observations_v0": Case(ss.pad_observations_v0),
    "pad_action_space_v0": Case(ss.pad_action_space_v0),
    "action_lambda_v1": Case(
        lambda env: ss.action_lambda_v1(env, lambda action, _: mirrored(action), lambda space: space),
        action=mirrored,
    ),
    "reward_lambda_v0": Case(lambda env: ss.reward_lambda_v0(env, abs), reward=abs),
    "clip_reward_v0": Case(
        lambda env: ss.clip_reward_v0(env, -0.25, 0.5), reward=lambda reward: np.clip(reward, -0.25, 0.5)
    ),
}


def width(env: AECEnv) -> int:
    return env.observation_space("player_0").shape[0]


def replay_wrapped(case: Case, options: dict[str, Any], seed: int, moves: list[Move]) -> None:
    env = case.wrap(vectors_only(scat_v1.raw_env(**options)))
    env.reset(seed=seed)
    agents, remaining = env.possible_agents, iter(moves)
    seen: dict[str, list[np.ndarray]] = {agent: [] for agent in agents}
    paid = dict.fromkeys(agents, 0.0)
    for agent in env.agent_iter():
        observation, reward, terminated, _, _ = env.last()
        paid[agent] += reward
        if terminated:
            env.step(None)
            continue
        move = next(remaining)
        seen[agent].append(move.observations[agent]["observation"])
        assert_allclose(observation, case.observation(seen[agent], np.equal(agents, agent)), atol=1e-6)
        assert_equal(observation in env.observation_space(agent), True)
        env.step(case.action(move.action))
    assert_equal(list(remaining), [])
    for agent in agents:
        assert_allclose(paid[agent], sum(case.reward(move.rewards[agent]) for move in moves), atol=1e-6)


def replay_vectorised(options: dict[str, Any], games: list[list[Move]]) -> None:
    """Each seat of each table is a row. Every row is sent an action, and only the mover's is played."""
    table = ss.pettingzoo_env_to_vec_env_v1(
        turn_based_aec_to_parallel(vectors_only(scat_v1.raw_env(**options)))
    )
    envs, players = ss.concat_vec_envs_v1(table, len(games)), table.num_envs
    vectors, _ = envs.reset(seed=SEEDS[0])
    for step in range(max(map(len, games))):
        vectors = vectors.reshape(len(games), players, -1)
        actions = vectors[..., -NUM_ACTIONS:].argmax(axis=-1)  # for the tables that have dealt again
        playing = {row: moves[step] for row, moves in enumerate(games) if step < len(moves)}
        for row, move in playing.items():
            assert_equal(vectors[row], [seen["observation"] for seen in move.observations.values()])
            actions[row] = move.action
        vectors, rewards, terminations, _, _ = envs.step(actions.ravel())
        for row, move in playing.items():
            assert_allclose(rewards.reshape(-1, players)[row], list(move.rewards.values()), atol=1e-6)
            assert_equal(terminations.reshape(-1, players)[row], move is games[row][-1])


def main() -> None:
    for kind, options in GAMES.items():
        games = [record_game(options, seed) for seed in SEEDS]
        for name, case in CASES.items():
            for seed, moves in zip(SEEDS, games, strict=True):
                replay_wrapped(case, options, seed, moves)
            print(f"{name}: {len(games)} {kind} replayed as expected")
        replay_vectorised(options, games)
        print(f"pettingzoo_env_to_vec_env_v1, concat_vec_envs_v1: {len(games)} {kind} replayed as expected")


if __name__ == "__main__":
    main()
