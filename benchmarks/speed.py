"""Measures speed and memory beside the peers, and writes the figures into docs/architecture.md.

It needs the `peers` extra, and a machine that is doing nothing else.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"
os.environ["JAX_PLATFORMS"] = "cpu"

import functools
import statistics
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import psutil
import workloads
from pages import publish, run_parts, table
from timing import Comparison, Stopwatch, Workload, one_core

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_env import scat_v1

PAGE, WATCH = "architecture.md", Stopwatch(seconds=0.5, repeats=7)
TABLES, MANY_TABLES = 1_024, 16_384
PGX_BATCHES = (256, 1_024, 4_096, 16_384)
LONG_RUN = 100_000_000


def _publish(name: str, rows: Iterable[Comparison]) -> None:
    def rounded(rate: float) -> str:
        return f"{float(f'{rate:.3g}'):,.0f}"

    cells = (
        (row.ours, rounded(row.our_rate), row.peer, rounded(row.peer_rate), row.ratio_text()) for row in rows
    )
    publish(PAGE, name, table(("ours", "a second", "beside", "a second", "ratio"), cells))


def peers() -> None:
    with one_core():
        batches = {size: workloads.pgx_leduc(size) for size in PGX_BATCHES}
        rates = dict(zip(batches, map(statistics.median, WATCH.rates(*batches.values())), strict=True))
        best = max(rates, key=rates.__getitem__)
        pgx = f"Pgx `leduc_holdem`, {best:,} tables", batches[best]
        env = "`scat_v1.env()`", workloads.aec(scat_v1.env())
        raw_env = "`scat_v1.raw_env()`", workloads.aec(scat_v1.raw_env())
        single = "`ScatHand-v1`", workloads.gym("ScatHand-v1")
        rows = [
            WATCH.compare(*env, "PettingZoo `leduc_holdem_v4`", workloads.pettingzoo_leduc()),
            WATCH.compare(*raw_env, "OpenSpiel `gin_rummy`", workloads.openspiel_gin_rummy()),
            WATCH.compare(*raw_env, "RLCard `leduc-holdem`", workloads.rlcard_leduc()),
            WATCH.compare(*single, "Gymnasium `Blackjack-v1`", workloads.gym("Blackjack-v1")),
        ]
        for name in ("Scat-v1", "Scat-v0"):
            rows.append(WATCH.compare(f"`{name}`, {TABLES:,} tables", workloads.vector(TABLES, name), *pgx))
    _publish("peers", rows)


def scaling() -> None:
    shapes = {"16,384 tables": (MANY_TABLES, 2), "4 players": (TABLES, 4), "9 players": (TABLES, 9)}
    with one_core():
        usual = f"{TABLES:,} tables, 2 players", workloads.vector(TABLES, copy=False)
        rows = [
            WATCH.compare(name, workloads.vector(tables, num_players=players, copy=False), *usual)
            for name, (tables, players) in shapes.items()
        ]
        champion, expert = (workloads.gym("ScatHand-v1", opponents=name) for name in ("champion", "expert"))
        rows.append(WATCH.compare("one table against `champion`", champion, "against `expert`", expert))
        beside = workloads.all_seats(TABLES)
        step = "a step of `AllSeatsEnv`", beside.pop("a step")
        rows += [WATCH.compare(name, work, *step) for name, work in beside.items()]
    _publish("scaling", rows)


def _arena(threads: int) -> Workload:
    champion = load("champion")
    return lambda: evaluate(champion, "expert", games=32_768, threads=threads).games


def threads() -> None:
    jobs: dict[str, Callable[..., Workload]] = {
        f"{MANY_TABLES:,} tables": functools.partial(workloads.vector, MANY_TABLES, copy=False),
        "hands of `champion` against `expert`": _arena,
    }
    sides = ((f"{name}, 2 threads", job(threads=2), job(threads=1)) for name, job in jobs.items())
    _publish("threads", (WATCH.compare(name, two, "1 thread", one) for name, two, one in sides))


def _training_rate(config: str, **settings: Any) -> float:
    """Steps a second over some seconds of a run, without its first update and its evaluations."""
    from scat_agents.training.checkpoints import Progress
    from scat_agents.training.config import Source
    from scat_agents.training.run import train

    marks: list[tuple[int, float]] = []

    def watch(progress: Progress) -> bool:
        if progress.steps:
            marks.append((progress.steps, progress.seconds))
        return not marks or marks[-1][1] - marks[0][1] < 3 * WATCH.seconds

    with tempfile.TemporaryDirectory() as folder:
        train(Source.of(config).read({"threads": 1, **settings}), Path(folder, "run"), watch=watch)
    return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1])


def training() -> None:
    from stable_baselines3 import PPO

    runs: dict[str, Callable[[], float]] = {
        "`scat train`": lambda: _training_rate("default"),
        "`scat train mlp`": lambda: _training_rate("mlp"),
        'the same, `network.encoding="cards"`': lambda: _training_rate(
            "mlp", **{"network.encoding": "cards"}
        ),
    }
    stock = PPO("MlpPolicy", "ScatHand-v1", device="cpu")
    with one_core():
        sides = [*runs.values(), lambda: WATCH.rate(lambda: stock.learn(2048).num_timesteps)]
        rounds = [[side() for side in sides] for _ in range(1 + WATCH.repeats)]
    *ours, theirs = zip(*rounds[1:], strict=True)  # the first round warms up
    rows = zip(runs, ours, strict=True)
    _publish("training", (Comparison.of(name, rates, "SB3's default PPO", theirs) for name, rates in rows))


def memory() -> None:
    play, process = workloads.vector(TABLES), psutil.Process()
    WATCH.rate(play)
    before, steps = process.memory_info().rss, 0
    while steps < LONG_RUN:
        steps += play()
    growth = (process.memory_info().rss - before) / 2**20
    publish(PAGE, "memory", f"Over {LONG_RUN:,} steps, resident memory changed by {growth:+.2f} MiB.")


if __name__ == "__main__":
    run_parts(__doc__, peers, scaling, threads, training, memory)
