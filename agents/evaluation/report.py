"""Results as a table for people and as JSON for programs."""

import json
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from scat_env import Rules
from scat_env.render.words import counted

from ..reports.text import printable
from .comparison import Comparison
from .results import Result
from .statistics import Interval

RESULTS_FORMAT = 1
COMPARISON_FORMAT = 1
_PARTS_OF_A_SERIES = 5
_COLUMNS = ("against", "games", "mean reward", "95% interval", "wins", "knocks", "safe knocks", "31s")


def results_json(results: Sequence[Result]) -> str:
    entries = [
        asdict(result)
        | ({"reduce_variance": True} if result.reduce_variance else {})
        | ({"by_hand": result.by_hand} if result.by_hand else {})
        for result in results
    ]
    return json.dumps({"format": RESULTS_FORMAT, "results": entries}, indent=1) + "\n"


def reward_unit(rules: Rules) -> str:
    if rules.hands:
        return f"lives a series of {counted(rules.hands, 'hand', 'hands')}"
    return f"lives a {rules.episode}" if rules.reward == "lives" else "reward a match"


def results_table(results: Sequence[Result]) -> str:
    """One agent's results, all under the same rules."""
    rows = [_COLUMNS, *map(_row, results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    lines += [_by_hand_text(result) for result in results if result.by_hand]
    return "\n".join([f"{printable(results[0].agent)}: {_setting(results[0])}", *lines])


def _by_hand_text(result: Result) -> str:
    rewards = np.array(result.by_hand)
    parts = []
    for hands in np.array_split(np.arange(len(rewards)), min(len(rewards), _PARTS_OF_A_SERIES)):
        span = "-".join(dict.fromkeys(str(hand + 1) for hand in (hands[0], hands[-1])))
        parts.append(f"{span}: {rewards[hands].mean():+.3f}")
    return f"lives a hand against {printable(result.against)}, in hands {', '.join(parts)}"


def comparison_json(comparison: Comparison) -> str:
    return json.dumps({"format": COMPARISON_FORMAT, **asdict(comparison)}, indent=1) + "\n"


def look_text(comparison: Comparison) -> str:
    figures = f"{comparison.difference:+.4f} (95% interval {_interval_text(comparison.ci95)})"
    return f"{figures} from {comparison.games:,} games"


def comparison_text(comparison: Comparison) -> str:
    a, b, rival = map(printable, (comparison.a, comparison.b, comparison.against))
    verdicts = {
        "a": f"A ({a}) is better",
        "b": f"B ({b}) is better",
        "even": f"they are even, to within {comparison.margin:g}",
        "undecided": "undecided: "
        + ("one deal is too few" if None in comparison.ci95 else "the interval includes 0"),
    }
    heading = f"{a} less {b}, against {rival}: {_setting(comparison)}"
    return "\n".join([heading, look_text(comparison), verdicts[comparison.verdict]])


def _setting(result: Result | Comparison) -> str:
    rules = result.rules
    usual = asdict(Rules(num_players=rules.num_players, episode=rules.episode, hands=rules.hands))
    variants = [f"{name}={value}" for name, value in asdict(rules).items() if value != usual[name]]
    game = ", ".join([f"{rules.num_players} players", *variants, reward_unit(rules)])
    return game + ", variance reduced" * result.reduce_variance


def _row(result: Result) -> tuple[str, ...]:
    shares = (result.win_rate, result.knock_rate, result.knock_success, result.thirty_one_rate)
    return (
        printable(result.against),
        f"{result.games:,}",
        f"{result.mean_reward:+.4f}",
        _interval_text(result.ci95),
        *("-" if share is None else f"{share:.1%}" for share in shares),
    )


def _interval_text(interval: Interval) -> str:
    low, high = interval
    return "-" if low is None else f"{low:+.4f} to {high:+.4f}"
