"""Measures `grandmaster` beside `master`, attacks it, and writes the figures into docs/opponents.md."""

import tempfile
from pathlib import Path
from typing import Any

from pages import publish, run_parts, table, with_margin

from scat_agents.evaluation import compare, evaluate
from scat_agents.exploiters import Attack, exploit
from scat_agents.reports.table import Estimate
from scat_env import Rules
from scat_env.runtime.threads import available_cores

SEED, HANDS = 31, 100_000  # no choice was steered by these deals
RIVALS = ("expert", "master", "champion", "bluffer", "greedy", "population:new")
VARIANTS: list[dict[str, Any]] = [
    {"three_of_a_kind": 30.5},
    {"straight_flush": True},
    {"min_knock": 21},
    {"knock_penalty": 1},
    {"knock_penalty": 3},
    {"stand_pat": True, "throw_down": True, "stock_out": "reshuffle"},
    *({"num_players": players} for players in (3, 4, 6, 9)),
]


def _row(rival: str, **options: Any) -> list[str]:
    rules = Rules(episode="hand", **options)
    play: dict[str, Any] = {
        "games": 2 * HANDS // rules.num_players,
        "seed": SEED,
        "threads": available_cores(),
    }
    result = evaluate("grandmaster", rival, rules, **play)
    gain = compare("grandmaster", "master", rival, rules, **play)
    game = ", ".join(f"`{key}={value!r}`" for key, value in options.items()) or "standard"
    figures = with_margin(result.mean_reward, result.ci95), with_margin(gain.difference, gain.ci95)
    return [f"`{rival}`", game, f"{result.games:,}", *figures]


def results() -> None:
    rows = [*map(_row, RIVALS), *(_row("expert", **options) for options in VARIANTS)]
    header = ["against", "game", "hands", "lives a hand", "more than `master`"]
    publish("opponents.md", "results", table(header, rows))


def attacks() -> None:
    """An hour of the whole measure heads-up, and the trained attack at larger tables."""

    def row(players: int, name: str, attack: Attack) -> list[str]:
        return [
            str(players),
            name,
            f"{attack.games:,}",
            f"{Estimate.of(attack.mean_reward, attack.ci95):+.3f}",
        ]

    with tempfile.TemporaryDirectory() as scratch:
        found = exploit("grandmaster", seconds=3600, seed=SEED, threads=1, out=Path(scratch, "2"))
        assert found.final
        rows = [row(2, f"`{each.attack}`", each) for each in found.attacks if each.attack != "mirror"]
        rows.append(row(2, "**the best, on fresh deals**", found.final))
        for players in (3, 4):
            rules, out = Rules(num_players=players, episode="hand"), Path(scratch, str(players))
            found = exploit("grandmaster", rules, method="train", seconds=150, seed=SEED, threads=1, out=out)
            rows.append(row(players, "`train`, for 150 seconds", found.attacks[0]))
    publish("opponents.md", "attacks", table(["players", "attack", "hands", "it wins"], rows))


if __name__ == "__main__":
    run_parts(__doc__, results, attacks)
