"""Ways to set a game up, and to play each front so that their games can be compared."""

import zlib
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from scat_env import ViewBatch, parse_card, scat_v0
from scat_env.observation import observation_size


class Sight(NamedTuple):
    """What the learner is handed by one reset or step."""

    observation: int
    legal: tuple
    hands: int
    losses: tuple
    reward: float = 0.0
    ended: bool = False


def checksum(observation):
    return zlib.crc32(observation.tobytes())


def mask_in(observation):
    """The tests keep their sorted vectors shorter than any of the other encoding."""
    return observation[..., -9 if observation.shape[-1] < observation_size(2, False) else -57 :]


def sight(observation, info, reward=0.0, ended=False):
    legal, losses = np.flatnonzero(info["action_mask"]).tolist(), info["losses"].tolist()
    assert mask_in(observation).tolist() == info["action_mask"].tolist()
    reward = round(float(reward), 5)
    return Sight(checksum(observation), tuple(legal), int(info["hands"]), tuple(losses), reward, bool(ended))


def pick(observation, num_actions=None):
    """A legal action that looks random, but depends on nothing except the observation."""
    legal = np.flatnonzero(observation[-num_actions:] if num_actions else mask_in(observation))
    return int(legal[checksum(observation) % len(legal)])


def picks(observations, num_actions=None):
    return np.array([pick(observation, num_actions) for observation in observations])


def row_of(info, row):
    return {key: info[key][row] for key in ("action_mask", "hands", "losses")}


def stacked(*hands, top="2C", stock=""):
    """Reset options that deal these hands by seat, with seat 0 to move first."""
    dealt = [card for lap in zip(*map(str.split, hands), strict=True) for card in lap]
    return {"deck": [*dealt, top, *stock.split()], "dealer": len(hands) - 1}


def play(game, *moves):
    """Make moves, given as actions or as the text of a card to discard."""
    for move in moves:
        game.step(parse_card(move) if isinstance(move, str) else move)
    return game


def aec_step(env):
    """Make one move or closing step, and return all that the mover was shown."""
    agent = env.agent_selection
    seen, reward, ended, _, info = env.last()
    env.step(None if ended else pick(seen["observation"]))
    return agent, checksum(seen["observation"]), reward, ended, info["hands"], info["losses"].tolist()


def aec_to_the_end(env):
    return [aec_step(env) for _ in env.agent_iter()]


def aec_sights(seed, length, opponent, setup=None, **options):
    """What a Gymnasium learner should be handed, worked out from the AEC env."""
    env, sights = scat_v0.raw_env(**options), []

    def finished():
        return env.terminations["player_0"] or not env.view("player_0").in_game[0]

    def rivals_play():
        reward = 0.0
        while not finished() and env.agent_selection != "player_0":
            views = ViewBatch.of([env.view(env.agent_selection)])
            env.step(views.encoded_actions([opponent.act(views[0])], env.encoding)[0])
            reward += env.rewards["player_0"]
        return reward

    def show(*outcome):
        observation = env.observe("player_0")["observation"]
        if finished():
            mask_in(observation)[:], observation[-1] = 0, 1
        sights.append(
            sight(observation, env.infos["player_0"] | {"action_mask": mask_in(observation)}, *outcome)
        )
        return observation

    while len(sights) < length:
        env.reset(*(() if sights else (seed, setup)))
        owed = rivals_play()
        observation = show()
        while not sights[-1].ended:
            if not finished():
                env.step(pick(observation))
                owed += env.rewards["player_0"]
                owed += rivals_play()
            observation, owed = show(owed, finished()), 0.0
    return sights[:length]


def gym_sights(seed, length, setup=None, **options):
    env = gym.make("Scat-v0", **options)
    observation, info = env.reset(seed=seed, options=setup)
    sights = [sight(observation, info)]
    while len(sights) < length:
        if sights[-1].ended:
            observation, info = env.reset()
            sights.append(sight(observation, info))
            continue
        observation, reward, ended, truncated, info = env.step(pick(observation))
        assert not truncated and not info["illegal_action"]
        sights.append(sight(observation, info, reward, ended))
    return sights


def vector_sights(envs, seed, length, setup=None):
    """For each table, the same list as `gym_sights`, whatever the autoreset mode."""
    mode, rows = envs.metadata["autoreset_mode"].name, range(envs.num_envs)
    observations, info = envs.reset(seed=seed, options=setup)
    tables = [[sight(observations[row], row_of(info, row))] for row in rows]
    for _ in range(length):
        observations, rewards, ended, truncated, info = envs.step(picks(observations))
        assert not truncated.any() and not info["illegal_action"].any()
        for row in rows:
            outcome = rewards[row], ended[row]
            if mode == "SAME_STEP" and ended[row]:
                tables[row].append(sight(info["final_obs"][row], row_of(info["final_info"], row), *outcome))
                outcome = ()
            tables[row].append(sight(observations[row], row_of(info, row), *outcome))
        if mode == "DISABLED" and ended.any():
            ended = ended.copy()
            observations, info = envs.reset(options={"reset_mask": ended})
            for row in np.flatnonzero(ended):
                tables[row].append(sight(observations[row], row_of(info, row)))
    envs.close()
    return [sights[:length] for sights in tables]


def native_sights(num_envs, seed, length, setup=None, **options):
    return vector_sights(gym.make_vec("Scat-v0", num_envs, **options), seed, length, setup)


def sb3_sights(envs, seed, length, setup=None):
    envs.seed(seed)
    envs.set_options(setup)
    observations = envs.reset()
    tables = [[sight(*first)] for first in zip(observations, envs.reset_infos, strict=True)]
    for _ in range(length):
        assert np.array_equal(envs.env_method("action_masks"), mask_in(observations))
        observations, rewards, ended, infos = envs.step(picks(observations))
        for row, info in enumerate(infos):
            if ended[row]:
                tables[row].append(sight(info["terminal_observation"], info, rewards[row], True))
                tables[row].append(sight(observations[row], envs.reset_infos[row]))
            else:
                tables[row].append(sight(observations[row], info, rewards[row]))
    envs.close()
    return [sights[:length] for sights in tables]
