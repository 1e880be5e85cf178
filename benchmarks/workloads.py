"""Random legal play, with an observation and a mask at every step: in our envs and in the peers."""

import functools
import random
from typing import Any

import gymnasium
import numba
import numpy as np
from timing import Workload

from scat_env import AllSeatsEnv
from scat_env.cards import MAX_CHOICES
from scat_env.surface import count_bits, lowest_bit, read_bits

STEPS = 500
BATCH_STEPS = 8


def _any_of(actions: Any) -> Any:
    return actions[int(random.random() * len(actions))]


@functools.cache
def _sampler(width: int) -> Any:
    """Picks a legal action from each mask of this width. It is compiled, as Pgx's sampler is."""

    @numba.njit(nogil=True)
    def any_legal(masks: Any, chances: Any) -> Any:
        actions = np.empty(len(masks), np.int64)
        for row in range(len(masks)):
            legal = read_bits(masks[row], 0, width, 1)
            place = int(chances[row] * count_bits(legal))
            for passed in range(MAX_CHOICES - 1):
                legal &= legal - (passed < place)
            actions[row] = lowest_bit(legal)
        return actions

    return any_legal


def aec(env: Any) -> Workload:
    env.reset(seed=0)

    def play() -> int:
        moves = 0
        while moves < STEPS:
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
            else:
                env.step(int(_any_of(observation["action_mask"].nonzero()[0])))
                moves += 1
        return moves

    return play


def gym(name: str, **options: Any) -> Workload:
    env = gymnasium.make(name, **options)
    always = np.ones(env.action_space.n, np.int8)  # type: ignore[attr-defined]
    env.reset(seed=0)

    def play() -> int:
        _, info = env.reset()
        for _ in range(STEPS):
            action = int(_any_of(info.get("action_mask", always).nonzero()[0]))
            _, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                _, info = env.reset()
        return STEPS

    return play


def vector(tables: int, name: str = "Scat-v1", **options: Any) -> Workload:
    """Counts the learner's moves alone: not the opponents', nor a step that only deals again."""
    env, rng = gymnasium.make_vec(name, tables, opponents="greedy", **options), np.random.default_rng(0)
    masks, ended = env.reset(seed=0)[1]["action_mask"], 0
    any_legal = _sampler(masks.shape[1])

    def play() -> int:
        nonlocal masks, ended
        moves = 0
        for _ in range(BATCH_STEPS):
            _, _, terminated, _, info = env.step(any_legal(masks, rng.random(tables)))
            moves += tables - ended
            masks, ended = info["action_mask"], int(np.count_nonzero(terminated))
        return moves

    return play


def all_seats(tables: int) -> dict[str, Workload]:
    """A step of `AllSeatsEnv`, and what a researcher may do beside one, all at the same tables."""
    env, rng = AllSeatsEnv(tables, encoding="sorted"), np.random.default_rng(0)
    masks = env.reset(seed=0).masks
    any_legal = _sampler(masks.shape[1])

    def step() -> int:
        nonlocal masks
        masks = env.step(any_legal(masks, rng.random(tables))).masks
        return tables

    return {
        "a step": step,
        "`states()`": lambda: len(env.states()),
        "a snapshot and its restore": lambda: len(env.restore(env.snapshot()).masks),
    }


def pettingzoo_leduc() -> Workload:
    from pettingzoo.classic import leduc_holdem_v4

    return aec(leduc_holdem_v4.env())


def openspiel_gin_rummy() -> Workload:
    import pyspiel

    game = pyspiel.load_game("gin_rummy")
    state = game.new_initial_state()

    def play() -> int:
        nonlocal state
        moves = 0
        while moves < STEPS:
            if state.is_terminal():
                state = game.new_initial_state()
            if not state.is_chance_node():
                state.observation_tensor()
                moves += 1
            state.apply_action(_any_of(state.legal_actions()))
        return moves

    return play


def rlcard_leduc() -> Workload:
    import rlcard

    env = rlcard.make("leduc-holdem", {"seed": 0})

    def play() -> int:
        state, _ = env.reset()
        for _ in range(STEPS):
            state, _ = env.step(_any_of(list(state["legal_actions"])))
            if env.is_over():
                state, _ = env.reset()
        return STEPS

    return play


def pgx_leduc(tables: int) -> Workload:
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("leduc_holdem")

    @jax.jit
    def step(state: Any, key: Any) -> Any:
        key, for_moves, for_deals = jax.random.split(key, 3)
        actions = act_randomly(for_moves, state.legal_action_mask)
        return jax.vmap(auto_reset(env.step, env.init))(
            state, actions, jax.random.split(for_deals, tables)
        ), key

    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, tables))

    def play() -> int:
        nonlocal state, key
        for _ in range(BATCH_STEPS):
            state, key = step(state, key)
        state.observation.block_until_ready()
        return BATCH_STEPS * tables

    return play
