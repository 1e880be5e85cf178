"""Measures the shipped population and `adaptive`, and writes the figures into docs/adaptation.md."""

import itertools

import numpy as np
from pages import DOCS, publish, run_parts, table, with_margin

from scat_agents.benchmark.adaptation.presenting import figure_of, tables_of
from scat_agents.benchmark.adaptation.report import reference_rows, with_gaps
from scat_agents.benchmark.adaptation.track import HANDS, RULES
from scat_agents.benchmark.charts import styled
from scat_agents.evaluation import evaluate
from scat_agents.evaluation.statistics import student_interval
from scat_agents.reports.files import csv_text
from scat_agents.zoo.populations import FAMILIES
from scat_env.arrays import Array
from scat_env.runtime.threads import available_cores

PAGE, SEED = "adaptation.md", 31  # no choice was steered by these deals
CROSS_SERIES, SAFETY_SERIES = 100, 2_000
BAITS = (("greedy:knock_at=19", 3), ("greedy:knock_at=30", 5), ("cautious", 10), ("reckless", 10))


def _lives_a_hand(agent: str, rival: str, series: int) -> Array:
    return evaluate(agent, rival, RULES, games=series, seed=SEED, threads=available_cores()).returns / HANDS


def cross() -> None:
    members = list(itertools.chain(*FAMILIES.values()))
    means, rows = np.zeros((len(members), len(members))), []
    for (row, agent), (column, rival) in itertools.combinations(enumerate(members), 2):
        returns = _lives_a_hand(agent, rival, CROSS_SERIES)
        means[row, column], means[column, row] = returns.mean(), -returns.mean()
        figures = {"value": round(returns.mean(), 3), "ci95": np.round(student_interval(returns), 3).tolist()}  # type: ignore[arg-type]
        rows.append({"agent": agent, "against": rival, "series": CROSS_SERIES} | figures)
    columns = ("agent", "against", "series", "value", "low", "high")
    (DOCS / "cross-table.csv").write_text(csv_text(1, columns, rows), encoding="utf-8")
    places = {family: list(map(members.index, own)) for family, own in FAMILIES.items()}
    cells = [
        [family, *(f"{means[np.ix_(own, other)].mean():+z.2f}" for other in places.values())]
        for family, own in places.items()
    ]
    publish(PAGE, "cross", table(["", *places], cells))


def safety() -> None:
    rivals = {f"`{name}`": name for name in ("champion", "grandmaster")}
    for bait, hands in BAITS:
        spec = f"switcher:styles=['{bait}','grandmaster'],every=[{hands},{HANDS - hands}]"
        rivals[f"`{bait}` for {hands} hands, then `grandmaster`"] = spec
    won = {name: -_lives_a_hand("adaptive", spec, SAFETY_SERIES) for name, spec in rivals.items()}
    rows = [[name, with_margin(each.mean(), student_interval(each))] for name, each in won.items()]
    publish(PAGE, "safety", table(["rival", "what it wins from `adaptive`, in lives a hand"], rows))


def references() -> None:
    """From the package's frozen figures, with no play."""
    rows = list(map(with_gaps, reference_rows()))
    for name, (head, *cells) in zip(("whole", "late"), tables_of(rows).values(), strict=True):
        publish(PAGE, name, table(head, cells).replace(" (published)", "").replace("published, ", ""))
    with styled():
        figure_of(rows).savefig(DOCS / "images" / "adaptation.png", dpi=130)


if __name__ == "__main__":
    run_parts(__doc__, cross, safety, references)
