"""The learning curve, as data and as a picture."""

import io
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ..exact.tree import count_information_states
from ..reports.text import printable
from ..utils.files import write_atomically
from .config import Config, EvaluationConfig

CURVE_FORMAT = 1
_SHORT_RUN_POINTS = 10
_SLOW_TO_MEASURE = 10_000_000  # information states; an exact exploitability then takes minutes


def steps_between_points(config: Config) -> int:
    """`evaluation.every`, or less for a run that is too short to get a curve from that."""
    every = config.evaluation.every
    fewest = _SHORT_RUN_POINTS if every == EvaluationConfig().every else 2
    if config.steps >= fewest * every:
        return every
    if config.evaluation.exploitability and count_information_states(config.all_rules[0]) > _SLOW_TO_MEASURE:
        return every
    return max(config.steps // _SHORT_RUN_POINTS, 1)


def write_curve(folder: Path, points: list[dict[str, Any]]) -> None:
    write_atomically(folder / "curve.json", json.dumps({"format": CURVE_FORMAT, "points": points}, indent=1))


def read_curve(folder: Path) -> list[dict[str, Any]]:
    """No points, if the file is missing or damaged."""
    try:
        return list(json.loads((folder / "curve.json").read_bytes())["points"])
    except (OSError, ValueError, KeyError, TypeError):
        return []


def draw_curve(folder: Path, points: list[dict[str, Any]], unit: str) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    rivals = list(dict.fromkeys(point["against"] for point in points))
    lines = []
    for rival in rivals:
        own = [point for point in points if point["against"] == rival]
        steps = [point["steps"] for point in own]
        lines += axes.plot(steps, [point["mean_reward"] for point in own], marker=".")
        if own[0]["ci95"][0] is not None:
            lows, highs = zip(*(point["ci95"] for point in own), strict=True)
            axes.fill_between(steps, lows, highs, alpha=0.2)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="steps", ylabel=f"{unit} (95% interval)")
    for label in axes.legend(lines, [printable(f"against {rival}") for rival in rivals]).get_texts():
        label.set_parse_math(False)  # a name may hold dollar signs
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    write_atomically(folder / "curve.png", picture.getvalue())
