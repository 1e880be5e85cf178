"""Writes the adaptation track's references, and what baits win from `adaptive`, into the manual."""

import dataclasses
import tempfile
from pathlib import Path

from pages import DOCS, publish, run_parts

from scat_agents import load
from scat_agents.benchmark.adaptation import HANDS, RULES
from scat_agents.benchmark.charts import chart
from scat_agents.benchmark.figures import Comparison
from scat_agents.benchmark.suite import PLAIN, TASKS
from scat_agents.benchmark.tables import tables_of
from scat_agents.evaluation import evaluate
from scat_agents.exploiters import exploit
from scat_agents.reports.table import Column, Estimate, Table

SEED, SERIES = 31, 1_000  # no choice was steered by these deals
BAITS = (("greedy:knock_at=19", 3), ("greedy:knock_at=30", 5), ("cautious", 10), ("reckless", 10))
NO_RUNS = Comparison(tasks=[TASKS["series"]])


def safety() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        exploit("adaptive", RULES, method="train", games=100, threads=1, out=Path(scratch, "baiter"))
        rivals = {"a baiter, trained against it for 10 million steps": load(Path(scratch, "baiter"))}
    rivals |= {name: name for name in ("bluffer", "grandmaster")}
    for bait, hands in BAITS:
        spec = f"switcher:styles=['{bait}','grandmaster'],every=[{hands},{HANDS - hands}]"
        rivals[f"{bait} for {hands} hands, then grandmaster"] = spec
    rows = []
    for name, spec in rivals.items():
        result = evaluate("adaptive", spec, RULES, games=SERIES, seed=SEED)
        ends = [-end / HANDS for end in reversed(result.ci95) if end is not None]
        rows.append((name, Estimate.of(-result.mean_reward / HANDS, ends)))
    publish(
        "opponents.md", "safety", Table([Column("rival"), Column("what it wins", "+.3f")], rows).markdown()
    )


def results_text() -> str:
    """The figures over the whole series, and the share of the gap that is closed in its late hands."""
    whole, late = tables_of(NO_RUNS)
    columns = [*whole.columns[:3], *(Column(f"gap closed, {name}", ".2f") for name in ("test", "new"))]
    rows = [
        [*first[:3], *second[2::2]] for first, second in zip(whole.references, late.references, strict=True)
    ]
    return dataclasses.replace(whole, columns=columns, references=rows).markdown()


def references() -> None:
    publish("results.md", "references", results_text())
    (DOCS / "images" / "adaptation.png").write_bytes(chart(NO_RUNS, PLAIN, ["png"])["png"])


if __name__ == "__main__":
    run_parts(__doc__, safety, references)
