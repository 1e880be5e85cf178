"""The parts of docs/speed.md. Each is measured by one function, which returns its Markdown."""

import functools
import os
import statistics
from collections.abc import Iterable

import cores
import psutil
import workloads
from chart import draw_peers
from measuring import Comparison, Stopwatch, Workload, one_core
from pages import DOCS, table

from scat_agents.evaluation import evaluate
from scat_env import Rules, scat_v0
from scat_env.runtime.threads import available_cores
from scat_env.surface import TABLE, log_width

TABLES = 1_024
MANY_TABLES = 16_384
PGX_BATCHES = (256, 1_024, 4_096, 16_384)
LONG_RUN = 100_000_000
MIB = 2**20


def _rounded(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,.0f}"


def _ratio(row: Comparison) -> str:
    return f"**{row.ratio:.2f}** ({row.lowest_ratio:.2f} to {row.highest_ratio:.2f})"


def _comparisons(rows: Iterable[Comparison]) -> str:
    return table(
        ("ours", "steps/s", "beside", "steps/s", "ratio"),
        ((row.ours, _rounded(row.our_rate), row.peer, _rounded(row.peer_rate), _ratio(row)) for row in rows),
    )


def peers(watch: Stopwatch) -> str:
    with one_core():
        batches = {size: workloads.pgx_leduc(size) for size in PGX_BATCHES}
        rates = dict(zip(batches, map(statistics.median, watch.rates(*batches.values())), strict=True))
        best = max(rates, key=rates.__getitem__)
        env = "`scat_v0.env()`", workloads.aec(scat_v0.env())
        raw_env = "`scat_v0.raw_env()`", workloads.aec(scat_v0.raw_env())
        single = "`ScatHand-v0`", workloads.gym("ScatHand-v0")
        vector = f"vector env, {TABLES:,} tables", workloads.vector(TABLES)
        blackjack = "Gymnasium `Blackjack-v1`", workloads.gym("Blackjack-v1")
        rows = [
            watch.compare(*env, "PettingZoo `leduc_holdem_v4`", workloads.pettingzoo_leduc()),
            watch.compare(*raw_env, "OpenSpiel `gin_rummy`", workloads.openspiel_gin_rummy()),
            watch.compare(*raw_env, "RLCard `leduc-holdem`", workloads.rlcard_leduc()),
            watch.compare(*single, *blackjack),
            watch.compare(*vector, f"Pgx `leduc_holdem`, {best:,} tables", batches[best]),
        ]
        draw_peers(rows, DOCS / "images" / "speed.png")
        compact = "the same, `compact=True`", workloads.vector(TABLES, compact=True)
        rows.append(watch.compare(*compact, rows[-1].peer, batches[best]))
        rows.append(watch.compare(*vector, *blackjack))
        all_seats = f"`AllSeatsEnv`, {TABLES:,} tables", workloads.all_seats(TABLES, copy=False)
        rows.append(watch.compare(*all_seats, "`numpy.copyto` of its arrays", workloads.copying(TABLES)))
    return _comparisons(rows)


def _arena(games: int) -> Workload:
    return lambda: evaluate("expert", "greedy", games=games).games


def _gains(watch: Stopwatch, jobs: Iterable[tuple[str, cores.Job, int]]) -> str:
    pairs = (cores.compare(watch, *job) for job in jobs)
    return table(
        ("work", "steps/s", "ratio to one thread", "share of as many processes"),
        ((alone.ours, _rounded(alone.our_rate), _ratio(alone), _ratio(apart)) for alone, apart in pairs),
    )


def threads(watch: Stopwatch) -> str:
    jobs: dict[str, cores.Job] = {
        f"vector env, {count:,} tables": functools.partial(cores.vector, count)
        for count in (TABLES, MANY_TABLES)
    }
    jobs |= {"the arena, `champion` against `expert` (hands)": cores.arena, "`train.py`": cores.trainer}
    return _gains(watch, ((name, job, 2) for name, job in jobs.items()))


def many_threads(watch: Stopwatch) -> str:
    counts = [count for count in (2, 4, 8, 16) if count <= available_cores()]
    job = functools.partial(cores.vector, MANY_TABLES)
    return _gains(watch, ((f"{count} threads", job, count) for count in counts))


def scaling(watch: Stopwatch) -> str:
    shapes = [(1_000, 2), (10_000, 2), (100_000, 2), (1_000, 4), (1_000, 9)]
    with one_core():
        batches = (workloads.vector(tables, num_players=players, copy=False) for tables, players in shapes)
        costs = [1e9 / statistics.median(rates) for rates in watch.rates(*batches)]
        million = 1e6 / statistics.median(watch._replace(repeats=3).rates(_arena(1_000_000))[0])
    rows = [
        (f"{tables:,}", str(players), f"{cost:.0f}", f"{cost / costs[0]:.2f}")
        for (tables, players), cost in zip(shapes, costs, strict=True)
    ]
    costs_table = table(("tables", "players", "ns a step", "ratio to the first row"), rows)
    return f"{costs_table}\n\nA million duplicate hands of `expert` against `greedy` take {million:.1f} s."


def memory(watch: Stopwatch) -> str:
    play, process = workloads.vector(TABLES), psutil.Process(os.getpid())
    watch.rate(play)
    before, steps = process.memory_info().rss, 0
    while steps < LONG_RUN:
        steps += play()
    growth = (process.memory_info().rss - before) / MIB
    size = TABLE.itemsize + log_width(Rules(num_players=9))
    return (
        f"A nine-player table's state, with its log of moves, takes {size:,} bytes.\n"
        f"Over {LONG_RUN:,} steps of the vector env, resident memory changed by {growth:+.2f} MiB."
    )


def training(watch: Stopwatch) -> str:
    import learning

    with one_core():
        learning.trainer_rate(watch.seconds)
        network, longer = learning.network_alone(), watch._replace(seconds=3 * watch.seconds)
        rates = [(learning.trainer_rate(longer.seconds), longer.rate(network)) for _ in range(watch.repeats)]
        ours, limit = zip(*rates, strict=True)
        pace = Comparison.of("`train.py`", ours, "its network's passes in torch", limit)
        races = [learning.race_to_beat_greedy(seed) for seed in range(3)]
    race_table = table(("seed", "`train.py` beats `greedy` in", "SB3's defaults", "times sooner"), races)
    return f"{_comparisons([pace])}\n\n{race_table}"


SECTIONS = {
    section.__name__: section for section in (peers, threads, many_threads, scaling, memory, training)
}
