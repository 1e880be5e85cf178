"""The learning curve: its points, its file and its picture."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scat_env import Rules

from ..evaluation.statistics import Interval
from ..exact.tree import count_information_states, require_solvable
from ..reports.text import printable
from ..utils.files import write_atomically
from .config import Config, EvaluationConfig

CURVE_FORMAT = 1
BEST_RESPONSE = "best response"  # in the file and the picture: the negative of the exact exploitability
_SHORT_RUN_POINTS = 10
_SLOW_TO_MEASURE = 10_000_000  # information states; an exact exploitability then takes minutes


class Score(NamedTuple):
    """An agent's result against one rival: the `games` played, the `mean_reward` and its interval `ci95`."""

    games: int | None
    mean_reward: float
    ci95: Interval


@dataclass
class Point:
    """What was measured of the agent at one moment of a run.

    Attributes:
        steps (int): The learner's decisions so far.
        seconds (float): The time spent training so far.
        against (dict[str, Score]): By rival, the `games`, the `mean_reward` and its `ci95`.
        exploitability (float | None): The exact figure in lives a hand, if it was measured.
    """

    steps: int
    seconds: float
    against: dict[str, Score] = field(default_factory=dict)
    exploitability: float | None = None

    def figures(self) -> dict[str, float]:
        """The figures by name, for a tracker: `eval/exploitability`, and `eval/RIVAL` for each rival."""
        exact = {} if self.exploitability is None else {"eval/exploitability": self.exploitability}
        return exact | {f"eval/{rival}": score.mean_reward for rival, score in self.against.items()}

    def scores(self) -> dict[str, Score]:
        """`against`, after the result against a best response if that is known."""
        if self.exploitability is None:
            return self.against
        lost = -self.exploitability
        return {BEST_RESPONSE: Score(None, lost, (lost, lost))} | self.against


def is_quick_to_solve(rules: Rules) -> bool:
    """Whether an agent's exact exploitability in this game takes seconds at most."""
    try:
        require_solvable(rules)
    except ValueError:
        return False
    return count_information_states(rules) <= _SLOW_TO_MEASURE


def steps_between_points(config: Config) -> int:
    """`evaluation.every`, or less for a run that is too short to get a curve from that."""
    every = config.evaluation.every
    fewest = _SHORT_RUN_POINTS if every == EvaluationConfig().every else 2
    slow = config.evaluation.exploitability and not is_quick_to_solve(config.all_rules[0])
    return every if slow or config.steps >= fewest * every else max(config.steps // _SHORT_RUN_POINTS, 1)


def rows_of(curve: list[Point]) -> list[dict[str, Any]]:
    """As files hold a curve: a row for each point and rival."""
    return [
        {"steps": point.steps, "seconds": point.seconds, "against": rival, **score._asdict()}
        for point in curve
        for rival, score in point.scores().items()
    ]


def points_of(rows: list[dict[str, Any]]) -> list[Point]:
    points: dict[int, Point] = {}
    for row in rows:
        point = points.setdefault(row["steps"], Point(row["steps"], row["seconds"]))
        if row["against"] == BEST_RESPONSE:
            point.exploitability = -row["mean_reward"]
        else:
            point.against[row["against"]] = Score(row.get("games"), row["mean_reward"], tuple(row["ci95"]))
    return list(points.values())


def write_curve(folder: Path, curve: list[Point]) -> None:
    content = {"format": CURVE_FORMAT, "points": rows_of(curve)}
    write_atomically(folder / "curve.json", json.dumps(content, indent=1))


def read_curve(folder: Path) -> list[Point]:
    """No points, if the file is missing or damaged."""
    try:
        return points_of(json.loads((folder / "curve.json").read_bytes())["points"])
    except (OSError, ValueError, KeyError, TypeError):
        return []


def draw_curve(folder: Path, curve: list[Point], unit: str) -> None:
    from matplotlib.figure import Figure  # slow to import
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    rivals, lines = list(dict.fromkeys(rival for point in curve for rival in point.scores())), []
    for rival in rivals:
        own = {point.steps: point.scores()[rival] for point in curve if rival in point.scores()}
        lines += axes.plot(list(own), [score.mean_reward for score in own.values()], marker=".")
        lows, highs = zip(*(score.ci95 for score in own.values()), strict=True)
        if None not in lows:
            axes.fill_between(list(own), lows, highs, alpha=0.2)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="steps", ylabel=f"{unit} (95% interval)")
    for label in axes.legend(lines, [printable(f"against {rival}") for rival in rivals]).get_texts():
        label.set_parse_math(False)  # a name may hold dollar signs
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    write_atomically(folder / "curve.png", picture.getvalue())
