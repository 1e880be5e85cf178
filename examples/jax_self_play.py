"""PPO self-play in JAX: the whole loop under `jit`, and several seeds at once under `vmap`.

    python examples/jax_self_play.py
    scat evaluate examples/jax_self_play.py:Agent:path=runs/jax/hand-0.npz

It needs the `jax` extra. docs/frameworks.md has its results.
"""

import argparse
import functools
import sys
import time
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from pgx.experimental import auto_reset

import scat_env.jax
from scat_agents import PolicyAgent
from scat_agents.evaluation import evaluate
from scat_agents.exact import exploitability
from scat_env import SMALL_GAMES, Rules, observation_layout

GAMES = {"hand": Rules(episode="hand"), **SMALL_GAMES}
MASK = observation_layout(num_players=2, encoding="sorted")["action_mask"]  # the end of each vector
INPUTS, WIDTH, ACTIONS = MASK.stop, 64, MASK.stop - MASK.start
LAYERS = {"first": (INPUTS, WIDTH), "second": (WIDTH, WIDTH), "moves": (WIDTH, ACTIONS), "value": (WIDTH, 1)}
ILLEGAL_LOGIT = -1e9
WEIGHTS_VERSION = 2

TABLES, ROLLOUT_STEPS = 128, 64
EPOCHS, MINIBATCHES, LEARNING_RATE = 2, 8, 0.004
GAE_LAMBDA, CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT = 0.8, 0.2, 0.5, 0.03

Weights = dict[str, Array]


def new_weights(key: Array) -> Weights:
    weights = {}
    for (name, shape), layer_key in zip(LAYERS.items(), jax.random.split(key, len(LAYERS)), strict=True):
        scale = 0.01 if name == "moves" else (2 / shape[0]) ** 0.5
        weights |= {name: scale * jax.random.normal(layer_key, shape), f"{name}_bias": jnp.zeros(shape[1])}
    return weights


def network(weights: Weights, vectors: Array) -> tuple[Array, Array]:
    """Masked logits and values for a batch of JAX or NumPy vectors."""
    xp = vectors.__array_namespace__()

    def layer(name: str, inputs: Array) -> Array:
        return inputs @ weights[name] + weights[f"{name}_bias"]

    hidden = xp.maximum(layer("second", xp.maximum(layer("first", vectors), 0)), 0)
    logits = xp.where(vectors[:, MASK] > 0, layer("moves", hidden), ILLEGAL_LOGIT)
    return logits, layer("value", hidden)[:, 0]


class Moves(NamedTuple):
    """Each field is indexed by step and table; `rewards` also by seat."""

    seats: Array
    vectors: Array
    actions: Array
    log_probs: Array
    values: Array
    rewards: Array
    ended: Array


def chosen(log_probs: Array, actions: Array) -> Array:
    return (log_probs * jax.nn.one_hot(actions, ACTIONS)).sum(axis=-1)


def advantages_by_seat(moves: Moves) -> tuple[Array, Array]:
    """GAE along each seat's own moves, and which moves have an outcome yet.

    A move earns all that its seat is paid before it moves again, whoever's move brought the payment.
    """

    def step_back(future: Array, move: Moves) -> tuple[Array, Array]:
        future = jnp.where(move.ended[:, None], 0, future) + move.rewards
        mover = jnp.arange(future.shape[1]) == move.seats[:, None]
        advantage = jnp.where(mover, future, 0).sum(axis=1) - move.values
        own_return = move.values + GAE_LAMBDA * jnp.nan_to_num(advantage)
        return jnp.where(mover, own_return[:, None], future), advantage

    unknown = jnp.full_like(moves.rewards[0], jnp.nan)  # each seat's λ-return after the last step
    advantages = jax.lax.scan(step_back, unknown, moves, reverse=True)[1]
    return jnp.nan_to_num(advantages), ~jnp.isnan(advantages)


def ppo_loss(weights: Weights, moves: Moves, advantages: Array, settled: Array) -> Array:
    logits, values = network(weights, moves.vectors)
    log_probs = jax.nn.log_softmax(logits)
    ratio = jnp.exp(chosen(log_probs, moves.actions) - moves.log_probs)
    scaled = advantages / (advantages.std(where=settled) + 1e-8)
    gain = jnp.minimum(ratio * scaled, ratio.clip(1 - CLIP, 1 + CLIP) * scaled)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    value_error = (values - moves.values - advantages) ** 2
    return (VALUE_WEIGHT * value_error - gain - ENTROPY_WEIGHT * entropy).mean(where=settled)


def train(rules: Rules, updates: int, seed: Array) -> Weights:
    """One seed's whole run, as a pure function."""
    env = scat_env.jax.make(rules=rules, encoding="sorted")
    step = jax.vmap(auto_reset(env.step, env.init))
    schedule = optax.linear_schedule(LEARNING_RATE, 0, updates * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule))

    def act(weights: Weights, state: scat_env.jax.State, key: Array) -> tuple[scat_env.jax.State, Moves]:
        for_actions, for_tables = jax.random.split(key)
        logits, values = network(weights, state.observation)
        actions = jax.random.categorical(for_actions, logits)
        after = step(state, actions, jax.random.split(for_tables, TABLES))
        decision = (state.current_player, state.observation, actions)
        log_probs = chosen(jax.nn.log_softmax(logits), actions)
        return after, Moves(*decision, log_probs, values, after.rewards, after.terminated)

    def update(carry: tuple, key: Array) -> tuple[tuple, None]:
        learner, state = carry
        for_play, for_order = jax.random.split(key)
        keys = jax.random.split(for_play, ROLLOUT_STEPS)
        state, moves = jax.lax.scan(functools.partial(act, learner[0]), state, keys)
        rollout = (moves, *advantages_by_seat(moves))

        def descend(learner: tuple, steps: Array) -> tuple[tuple, None]:
            weights, moments = learner
            batch = jax.tree.map(lambda field: jax.lax.collapse(field[steps], 0, 2), rollout)
            changes, moments = optimizer.update(jax.grad(ppo_loss)(weights, *batch), moments)
            return (optax.apply_updates(weights, changes), moments), None

        order = jnp.tile(jnp.arange(ROLLOUT_STEPS), (EPOCHS, 1))
        order = jax.random.permutation(for_order, order, axis=1, independent=True)
        learner, _ = jax.lax.scan(descend, learner, order.reshape(EPOCHS * MINIBATCHES, -1))
        return (learner, state), None

    for_weights, for_tables, for_updates = jax.random.split(jax.random.key(seed), 3)
    weights = new_weights(for_weights)
    start = ((weights, optimizer.init(weights)), jax.vmap(env.init)(jax.random.split(for_tables, TABLES)))
    ((weights, _), _), _ = jax.lax.scan(update, start, jax.random.split(for_updates, updates))
    return weights


class Agent(PolicyAgent):
    """Plays saved weights. It runs the network in NumPy, as JAX would compile it for each batch size."""

    def __init__(self, path: str | Path, temperature: float = 1.0) -> None:
        with np.load(path) as file:
            weights = dict(file)
        if weights.get("version") != WEIGHTS_VERSION:
            raise ValueError(f"{path} holds no weights that this version of the example saved")
        rules = GAMES[str(weights["game"])]
        super().__init__(
            lambda vectors: network(weights, vectors)[0], temperature, encoding="sorted", rules=rules
        )


def main(arguments: list[str] | None = None) -> None:
    """Trains, saves and measures. On the full deck, exits with status 1 unless every seed beats greedy."""
    parser = argparse.ArgumentParser(description="Train by self-play in JAX, and measure each seed.")
    parser.add_argument("--game", choices=GAMES, default="hand", help="a small one adds the exploitability")
    parser.add_argument("--steps", type=int, default=1_500_000, help="for each seed (default: %(default)s)")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="default: %(default)s")
    parser.add_argument("--games", type=int, default=20_000, help="against greedy (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/jax"), help="gets GAME-SEED.npz, overwritten")
    options = parser.parse_args(arguments)
    if options.steps < 1 or options.games < 4 or not all(0 <= seed < 2**31 for seed in options.seeds):
        parser.error("--steps must be at least 1, --games at least 4, and --seeds from 0 to 2**31 - 1")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"--out must be a folder that can be made: {error}")

    rules, updates = GAMES[options.game], -(-options.steps // (TABLES * ROLLOUT_STEPS))
    print(f"training for {updates * TABLES * ROLLOUT_STEPS:,} steps a seed", flush=True)
    start, train_all = time.perf_counter(), jax.jit(jax.vmap(functools.partial(train, rules, updates)))
    trained = jax.device_get(train_all(jnp.array(options.seeds)))
    print(f"compiled and trained in {time.perf_counter() - start:.0f} s on {jax.devices()[0].device_kind}")
    paths = [options.out / f"{options.game}-{seed}.npz" for seed in options.seeds]
    for row, path in enumerate(paths):
        weights = {name: by_seed[row] for name, by_seed in trained.items()}
        np.savez(path, version=WEIGHTS_VERSION, game=options.game, **weights)

    beaten = []
    for path in paths:
        result = evaluate(Agent(path), "greedy", rules, games=options.games)
        low, high = result.ci95
        beaten.append(low > 0)
        print(
            f"{path} against greedy: {result.mean_reward:+.3f} lives a hand "
            f"(95% interval {low:+.3f} to {high:+.3f}, {result.games:,} games)",
            flush=True,
        )
        if options.game in SMALL_GAMES:
            print(f"{path} exploitability: {exploitability(Agent(path), rules):.4f}", flush=True)
    if options.game not in SMALL_GAMES and not all(beaten):
        sys.exit("not learned: every seed must beat greedy")


if __name__ == "__main__":
    main()
