"""The libraries' own checks and tools accept the envs."""

import functools

import gymnasium as gym
import pettingzoo
import pytest
from driving import gym_sights, sb3_sights
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as zoo
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space
from sb3_contrib import MaskablePPO
from stable_baselines3.common import env_checker as sb3_checker
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from scat_env import SMALL_GAMES, scat_v0, scat_v1
from scat_env.render import Renderer
from scat_env.sb3 import ScatVecEnv

GAMES = pytest.mark.parametrize(
    "options",
    [{}, {"episode": "hand", "throw_down": True}, {"num_players": 5, "lives": 1, "memory": False}],
    ids=["match", "hand", "players going out"],
)
UNMASKED = pytest.mark.filterwarnings("ignore:an illegal action was replaced")


@GAMES
@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # it prefers observations that are not dicts
@pytest.mark.parametrize("make", [scat_v0.env, scat_v0.raw_env, scat_v1.env, scat_v1.raw_env])
def test_pettingzoo_api_and_seeding(make, options):
    zoo.api_test(make(**options), num_cycles=60)
    zoo.seed_test(functools.partial(make, **options), num_cycles=40)


@GAMES
@pytest.mark.filterwarnings("ignore:.*forfeits")
def test_pettingzoo_state(options):
    check_state_space(scat_v0.env(**options))
    check_state(scat_v0.env(**options), 50)


@pytest.fixture
def unpaced(monkeypatch):
    """Windows show their frames without waiting between them."""
    monkeypatch.setattr(f"{Renderer.__module__}.RENDER_FPS", 10_000)


def test_pettingzoo_rendering(unpaced):
    zoo.render_test(functools.partial(scat_v1.env, num_players=3, lives=1))


@pytest.mark.skipif(not hasattr(pettingzoo, "register"), reason="this PettingZoo has no registry")
@pytest.mark.parametrize(("version", "actions"), [("v0", 57), ("v1", 9)])
@pytest.mark.parametrize("name", ["", "hand", "series", *SMALL_GAMES])
def test_pettingzoo_has_each_id_that_gymnasium_has(name, version, actions):
    env = pettingzoo.make("aec", f"scat_{name}".rstrip("_") + f"-{version}")
    assert (
        env.rules
        == gym.make(f"Scat{name.title()}-{version}").unwrapped.rules
        == SMALL_GAMES.get(name, env.rules)
    )
    assert (env.action_space("player_0").n, env.metadata["name"]) == (actions, f"scat_{version}")


@UNMASKED
@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name.title(), {}) for name in ("hand", "series", *SMALL_GAMES)),
        ("", {"num_players": 5, "lives": 1, "opponents": "random", "memory": "recall"}),
    ],
    ids=str,
)
def test_gymnasium_and_sb3_checks(name, options, version, unpaced):
    check_env(gym.make(f"Scat{name}-{version}", **options).unwrapped, skip_render_check=not options)
    sb3_checker.check_env(gym.make(f"Scat{name}-{version}", **options))


@pytest.mark.filterwarnings("error:an illegal action was replaced")
@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("scat_env:Scat-v1"),
        lambda: make_vec_env("scat_env:ScatHand-v0", 2),
        lambda: VecMonitor(ScatVecEnv(2, episode="hand")),
    ],
    ids=["gym.make", "make_vec_env", "ScatVecEnv"],
)
def test_maskable_ppo_learns_without_an_illegal_action(make):
    model = MaskablePPO("MlpPolicy", make(), n_steps=128, n_epochs=1, seed=0).learn(128)
    assert len(model.ep_info_buffer) > 0


@pytest.mark.parametrize("vec_env_cls", [DummyVecEnv, SubprocVecEnv])
def test_sb3s_own_vec_envs_play_the_same_games(vec_env_cls):
    envs = make_vec_env("scat_env:Scat-v0", 2, vec_env_cls=vec_env_cls)
    assert sb3_sights(envs, 3, 60) == [gym_sights(3 + row, 60) for row in range(2)]


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_gymnasiums_vector_wrappers_work(mode):
    envs = gym.make_vec("ScatHand-v0", 8, autoreset_mode=mode)
    wrapped = gym.wrappers.vector.DictInfoToList(gym.wrappers.vector.RecordEpisodeStatistics(envs))
    wrapped.reset(seed=0)
    episodes = 0
    for _ in range(40):
        observations, rewards, ended, _, infos = wrapped.step(envs.action_masks().argmax(1))
        assert observations in envs.observation_space
        assert [info["episode"]["r"] for info in infos if "episode" in info] == rewards[ended].tolist()
        episodes += ended.sum()
    assert episodes
