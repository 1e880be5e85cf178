"""Results as a table for people and as JSON for programs."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from scat_env import Rules
from scat_env.render.text import counted

from ..reports.table import Cell, Column, Table
from ..reports.text import printable
from ..utils.games import variants
from .comparison import Comparison
from .results import Result
from .statistics import Interval

RESULTS_FORMAT = 1
COMPARISON_FORMAT = 1
_PARTS_OF_A_SERIES = 5
_COLUMNS = (
    Column("against"),
    Column("games", ","),
    Column("mean reward", "+.4f"),
    Column("95% interval"),
    *(Column(title, ".1%") for title in ("wins", "knocks", "safe knocks", "31s")),
)


def results_json(results: Sequence[Result], **more: float) -> str:
    """The text of a results file. Each entry also gets the keys in `more`."""
    entries = [
        asdict(result)
        | ({"reduce_variance": True} if result.reduce_variance else {})
        | ({"by_hand": result.by_hand} if result.by_hand else {})
        | more
        for result in results
    ]
    return json.dumps({"format": RESULTS_FORMAT, "results": entries}, indent=1) + "\n"


def reward_unit(rules: Rules) -> str:
    if rules.hands:
        return f"lives a series of {counted(rules.hands, 'hand', 'hands')}"
    return f"lives a {rules.episode}" if rules.reward == "lives" else "reward a match"


def results_table(results: Sequence[Result]) -> str:
    """One agent's results, all under the same rules."""
    rows = list(map(_row, results))
    table = Table(_COLUMNS, rows, f"{results[0].agent}: {_setting(results[0])}")
    return "\n".join([table.text(), *(_by_hand_text(result) for result in results if result.by_hand)])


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
    changed = [text for text in variants(rules) if not text.startswith("hands=")]
    game = ", ".join([f"{rules.num_players} players", *changed, reward_unit(rules)])
    return game + ", variance reduced" * result.reduce_variance


def _row(result: Result) -> list[Cell]:
    shares = (result.win_rate, result.knock_rate, result.knock_success, result.thirty_one_rate)
    return [result.against, result.games, result.mean_reward, _interval_text(result.ci95), *shares]


def _interval_text(interval: Interval) -> str:
    if interval[0] is None:
        return "-"
    low, high = interval
    return "exact" if math.isclose(low, high, abs_tol=1e-9) else f"{low:+.4f} to {high:+.4f}"
