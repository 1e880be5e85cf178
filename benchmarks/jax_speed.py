"""Times the JAX engine, in both encodings, beside Pgx's Leduc hold'em. On a CPU it keeps to one core.

Each timed call is `jit(vmap(auto_reset(env.step, env.init)))`, which gives observations and masks.
Random legal actions and keys are made between the calls, and are not timed.
"""

import argparse
import statistics
import time

from pages import publish, table
from timing import Comparison, one_core

with one_core():  # importing Pgx starts JAX's threads, which then stay on that core
    import jax
    import jax.numpy as jnp
    import pgx
    from pgx.experimental import auto_reset

    import scat_env.jax

TABLES = {"cpu": [4_096, 16_384], "accelerator": [4_096, 65_536]}
ENCODINGS = ("sorted", "cards")
WARM_UP_STEPS, ROUNDS, STEPS_IN_A_ROUND = 20, 9, 10


@jax.jit
def random_moves(key: jax.Array, masks: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The next key, a legal action for each table, and a key for each table."""
    key, for_actions, for_tables = jax.random.split(key, 3)
    places = jax.random.randint(for_actions, (len(masks), 1), 0, masks.sum(1, keepdims=True))
    actions = jnp.argmax(masks.cumsum(1) > places, axis=1)
    return key, actions, jax.random.split(for_tables, len(masks))


class Batch:
    """Tables of one env in random play."""

    def __init__(self, env: pgx.Env, tables: int) -> None:
        self.key, self.tables = jax.random.key(0), tables
        self.state = jax.jit(jax.vmap(env.init))(jax.random.split(self.key, tables))
        self.step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
        self.rate(WARM_UP_STEPS)

    def rate(self, steps: int) -> float:
        """Steps a second, all tables together. On a CPU the seconds are its own, without other programs'."""
        seconds, clock = 0.0, time.process_time if jax.default_backend() == "cpu" else time.perf_counter
        for _ in range(steps):
            self.key, *moves = jax.block_until_ready(random_moves(self.key, self.state.legal_action_mask))
            start = clock()
            self.state = jax.block_until_ready(self.step(self.state, *moves))
            seconds += clock() - start
        return steps * self.tables / seconds


def measured_row(tables: int, players: int) -> list[str]:
    envs = [scat_env.jax.make(num_players=players, encoding=encoding) for encoding in ENCODINGS]
    batches = [Batch(env, tables) for env in (pgx.make("leduc_holdem"), *envs)]
    rounds = [[batch.rate(STEPS_IN_A_ROUND) for batch in batches] for _ in range(ROUNDS)]
    leduc, *ours = zip(*rounds, strict=True)
    row = [f"{tables:,}", f"{statistics.median(leduc):,.0f}"]
    for encoding, rates in zip(ENCODINGS, ours, strict=True):
        pair = Comparison.of(encoding, rates, "Leduc", leduc)
        row.append(pair.ratio_text())
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, nargs="+", help=f"default: {TABLES}")
    parser.add_argument("--players", type=int, default=2, choices=range(2, 10), help="at each Scat table")
    options = parser.parse_args()
    if options.tables and min(options.tables) < 1:
        parser.error("--tables must be at least 1")
    with one_core():
        device = jax.devices()[0]
        print(f"{device.device_kind}, jax {jax.__version__}, pgx {pgx.__version__}\n", flush=True)
        sizes = options.tables or TABLES.get(device.platform, TABLES["accelerator"])
        header = ["tables", "Leduc, steps/s", *(f'`"{encoding}"` / Leduc' for encoding in ENCODINGS)]
        text = table(header, (measured_row(tables, options.players) for tables in sizes))
    if (sizes, options.players, device.platform) == (TABLES["cpu"], 2, "cpu"):
        publish("architecture.md", "jax", text)
    else:
        print(text)


if __name__ == "__main__":
    main()
