"""A seed names the same games in every front, batch size, thread count, process and copy."""

import copy
import multiprocessing
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from driving import (
    aec_sights,
    aec_step,
    aec_to_the_end,
    checksum,
    gym_sights,
    native_sights,
    pick,
    picks,
    sb3_sights,
    vector_sights,
)

import scat_agents
from scat_env import AllSeatsEnv, Game, Rules, scat_v0
from scat_env.sb3 import ScatVecEnv

SEED, TABLES, LENGTH = 7, 3, 90
GAMES = pytest.mark.parametrize(
    "options",
    [
        {},
        {"episode": "hand", "num_players": 9, "memory": False},
        {"num_players": 4, "lives": 1, "reward": "lives", "throw_down": True},
        {"num_players": 3, "lives": 2, "stand_pat": True, "min_knock": 17, "encoding": "sorted"},
        {"lives": 1, "ranks": "A 2 9 10 K", "suits": 2, "stock_out": "reshuffle"},
    ],
    ids=["match", "hand", "lives", "sorted", "small deck"],
)
DECK = {"deck": ["KH", "2S", "9H", "AS", "10S", "2H", "KS", "9S"], "dealer": 1}
SETUPS = pytest.mark.parametrize("setup", [None, DECK], ids=["seed", "deck"])
COPIERS = pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["deepcopy", "pickle"]
)


def singles(setup=None, **options):
    tables = [gym_sights(SEED + row, LENGTH, setup, **options) for row in range(TABLES)]
    assert any(sight.ended for sights in tables for sight in sights)
    assert tables[0] != tables[1]
    return tables


@GAMES
@SETUPS
def test_gymnasium_pays_and_shows_the_learner_what_aec_does_seat_0(options, setup):
    greedy = scat_agents.load("greedy")
    expected = [aec_sights(SEED + row, LENGTH, greedy, setup, **options) for row in range(TABLES)]
    assert singles(setup, **options) == expected


@GAMES
@pytest.mark.parametrize(("setup", "opponents"), [(None, "random"), (DECK, "greedy")], ids=["seed", "deck"])
def test_batches_carry_nothing_over_an_autoreset_and_match_single_envs(options, setup, opponents):
    options = options | {"opponents": opponents}
    expected = singles(setup, **options)
    for mode in gym.vector.AutoresetMode:
        own = {"autoreset_mode": mode, "copy": setup is None}
        assert native_sights(TABLES, SEED, LENGTH, setup, **own, **options) == expected
    assert sb3_sights(ScatVecEnv(TABLES, **options), SEED, LENGTH, setup) == expected


@GAMES
@SETUPS
def test_all_seats_env_plays_the_aec_game(options, setup):
    batch = AllSeatsEnv(TABLES, **options)
    turns = batch.reset(SEED, setup)
    envs = [scat_v0.raw_env(**options) for _ in range(TABLES)]
    for row, env in enumerate(envs):
        env.reset(SEED + row, setup)
    assert not turns.rewards.any() and not turns.terminated.any()
    endings = 0
    for step in range(2000):
        if step >= 80 and endings:
            break
        actions = picks(turns.observations)
        for row, env in enumerate(envs):
            seen = env.last()[0]
            assert env.agent_selection == f"player_{turns.seats[row]}"
            assert np.array_equal(seen["observation"], turns.observations[row])
            assert np.array_equal(seen["action_mask"], turns.masks[row])
            env.step(actions[row])
        turns = batch.step(actions)
        for row, env in enumerate(envs):
            assert turns.rewards[row].tolist() == list(env.rewards.values())
            assert turns.terminated[row] == env.terminations["player_0"]
            if turns.terminated[row]:
                env.reset()
                endings += 1
    assert endings


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_gymnasiums_own_vector_envs_play_the_same_games(mode):
    envs = gym.make_vec("scat_env:Scat-v0", TABLES, vectorization_mode=mode, opponents="random")
    assert vector_sights(envs, SEED, LENGTH) == singles(opponents="random")


@pytest.mark.parametrize("opponents", ["greedy", "random"])
@pytest.mark.parametrize(("num_envs", "threads"), [(17, 1), (17, 2), (17, 5), (TABLES, 8)])
def test_batch_size_and_threads_change_no_game(opponents, num_envs, threads):
    options = {"opponents": opponents, "num_players": 3, "lives": 1}
    expected = [gym_sights(SEED + row, 30, **options) for row in range(num_envs)]
    assert native_sights(num_envs, SEED, 30, threads=threads, **options) == expected
    assert sb3_sights(ScatVecEnv(num_envs, threads=threads, **options), SEED, 30) == expected


def test_threads_change_no_game_of_the_all_seats_env():
    def played(threads):
        env = AllSeatsEnv(50, threads=threads, episode="hand")
        turns = [env.reset(SEED)]
        for _ in range(20):
            turns.append(env.step(picks(turns[-1].observations)))
        return [list(map(checksum, arrays)) for arrays in turns]

    assert played(1) == played(3)


def test_a_list_of_seeds_gives_each_table_its_own():
    assert native_sights(TABLES, [SEED + 2, SEED + 1, SEED], LENGTH) == singles()[::-1]


def test_sb3_gives_each_table_its_own_reset_options():
    setups = [{"deck": np.roll(np.arange(52), 5 * row)} for row in range(TABLES)]
    expected = [gym_sights(SEED + row, 30, setup) for row, setup in enumerate(setups)]
    assert sb3_sights(ScatVecEnv(TABLES), SEED, 30, setups) == expected


def test_unseeded_envs_differ():
    assert gym_sights(None, 30) != gym_sights(None, 30)
    assert native_sights(1, None, 30) != native_sights(1, None, 30)


def test_seeding_again_starts_again():
    env = gym.make("Scat-v0", opponents="random")
    first, second, again = (checksum(env.reset(seed=seed)[0]) for seed in (SEED, None, SEED))
    assert first == again != second


def test_another_process_plays_the_same_games_and_loads_no_heavy_library():
    script = f"""
import sys, scat_env
from scat_env import scat_v0
print(sorted({{"torch", "stable_baselines3", "pygame", "scat_agents"}} & set(sys.modules)))
import driving, pickle
print(driving.gym_sights({SEED}, 40, opponents="random"))
env = pickle.load(sys.stdin.buffer)
print(driving.checksum(env.step(env.action_masks().argmax(1))[0]))
"""
    envs = gym.make_vec("Scat-v0", 20, opponents="random")
    envs.reset(seed=SEED)
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(envs),
        cwd=Path(__file__).parent,
        env=os.environ | {"PYTHONHASHSEED": "123"},
        capture_output=True,
    )
    after = checksum(envs.step(envs.action_masks().argmax(1))[0])
    expected = ["[]", str(gym_sights(SEED, 40, opponents="random")), str(after)]
    assert done.stdout.decode().splitlines() == expected, done.stderr.decode()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_work_after_a_fork():
    expected = native_sights(8, SEED, 10, threads=2)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(native_sights(8, SEED, 10, threads=2) != expected)
    )
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_games_neither_use_nor_disturb_the_global_generators():
    def played(global_seed):
        random.seed(global_seed)
        np.random.seed(global_seed)
        before = pickle.dumps((random.getstate(), np.random.get_state()))
        env = scat_v0.env()
        env.reset(SEED)
        games = [aec_to_the_end(env)]
        for seed in (None, SEED):
            games[1:] = [
                gym_sights(seed, 20, opponents="random"),
                native_sights(2, seed, 20, opponents="random"),
                sb3_sights(ScatVecEnv(2, opponents="random"), seed, 20),
            ]
        assert pickle.dumps((random.getstate(), np.random.get_state())) == before
        return games

    assert played(1) == played(2)


@COPIERS
@pytest.mark.parametrize("make", [scat_v0.env, scat_v0.raw_env])
def test_copied_aec_env_keeps_its_position(duplicate, make):
    env = make(num_players=3)
    env.reset(SEED)
    for _ in range(15):
        aec_step(env)
    twin = duplicate(env)
    assert aec_to_the_end(twin) == aec_to_the_end(env)
    twin.reset()
    env.reset()
    assert aec_to_the_end(twin) == aec_to_the_end(env)


@pytest.mark.parametrize(
    "duplicate", [Game.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_copied_game_keeps_its_position(duplicate):
    def views(game, moves):
        seen = []
        while game.to_move is not None and len(seen) < moves:
            seen.append(game.view(game.to_move))
            game.step(pick(seen[-1].observation()))
        return seen, game.returns

    game = Game(Rules(num_players=3), SEED)
    views(game, 15)
    assert views(duplicate(game), 999) == views(game, 999)


def step_single(env, observations):
    observation, _, ended, *_ = env.step(pick(observations))
    return env.reset()[0] if ended else observation


def step_batch(envs, observations):
    return envs.step(picks(observations))[0]


FRONTS = {
    "gymnasium": (
        lambda: gym.make("Scat-v0", opponents="random"),
        lambda env: env.reset(seed=1)[0],
        step_single,
    ),
    "vector": (lambda: gym.make_vec("Scat-v0", 3, threads=2), lambda env: env.reset(seed=1)[0], step_batch),
    "vector, reused arrays": (
        lambda: gym.make_vec("Scat-v0", 3, copy=False, autoreset_mode="same_step", opponents="random"),
        lambda env: env.reset(seed=1)[0],
        step_batch,
    ),
    "sb3": (
        lambda: ScatVecEnv(3, seed=1, opponents="random", encoding="sorted"),
        lambda env: env.reset(),
        step_batch,
    ),
    "all seats": (
        lambda: AllSeatsEnv(3, encoding="sorted"),
        lambda env: env.reset(1).observations,
        lambda env, observations: env.step(picks(observations)).observations,
    ),
}


@COPIERS
@pytest.mark.parametrize(("make", "reset", "step"), FRONTS.values(), ids=FRONTS)
def test_copied_env_keeps_its_position(duplicate, make, reset, step):
    def go_on(env, observations, steps):
        return [(observations := step(env, observations).copy()) for _ in range(steps)]

    env = make()
    observations = go_on(env, reset(env), 5)[-1]
    twin = duplicate(env)
    assert np.array_equal(go_on(twin, observations, 80), go_on(env, observations, 80))


@pytest.mark.parametrize(("make", "reset", "step"), FRONTS.values(), ids=FRONTS)
def test_env_unpickled_from_read_only_memory_plays_on_and_leaves_it_alone(make, reset, step):
    """As joblib and Ray hand it to a worker."""
    env, buffers = make(), []
    ours = theirs = step(env, reset(env)).copy()
    pickled = pickle.dumps(env, protocol=5, buffer_callback=buffers.append)
    before, shared = ([buffer.raw().tobytes() for buffer in buffers] for _ in range(2))
    twin = pickle.loads(pickled, buffers=shared)
    for _ in range(80):
        ours, theirs = step(env, ours), step(twin, theirs)
        assert np.array_equal(ours, theirs)
    assert shared and shared == before


class Holder:
    """A bot that holds the env at which it is seated."""

    def act_batch(self, views):
        return views.masks().argmax(axis=1)


@COPIERS
def test_an_env_whose_opponent_holds_it_can_be_copied(duplicate):
    bot = Holder()
    bot.env = env = gym.make_vec("Scat-v1", 3, opponents=bot)
    observations = env.reset(seed=0)[0]
    assert np.array_equal(step_batch(duplicate(env), observations), step_batch(env, observations))
