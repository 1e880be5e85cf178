"""Add the baselines' finished runs in a sweep of suite 2 to those that the package publishes.

    python tools/publish_baselines.py runs/benchmark-2-standard

Then run benchmarks/published.py, and commit the manual and agents/benchmark/suite2/published.json.
"""

import argparse
from pathlib import Path

from scat_agents.benchmark.suite2.results import PUBLISHED_FILE, publish, read_results, run_title
from scat_agents.benchmark.suite2.tasks import BUDGETS, FIRST_SEED
from scat_agents.utils.jobs import JsonObject


def publishable(sweep: Path) -> list[JsonObject]:
    """Raises ValueError unless every run is a baseline's, made as the manual says that they are."""
    report = read_results(sweep)
    if report.get("failures"):
        raise ValueError(f"{sweep} has failed runs, and the rest alone would flatter their algorithm")
    for run in report["runs"]:
        if run["trials"] is None:
            raise ValueError(f"{run_title(run)} is no baseline's run")
        if run["budget"] not in BUDGETS.values() or run["seed"] < FIRST_SEED:
            raise ValueError(f"{run_title(run)} needs a named budget, and a seed from {FIRST_SEED} on")
    return report["runs"]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sweeps", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--replace", action="store_true", help="drop earlier runs of the same algorithm and task"
    )
    arguments = parser.parse_args(argv)
    try:
        runs = [run for sweep in arguments.sweeps for run in publishable(sweep)]
        publish(runs, arguments.replace)
    except ValueError as error:
        parser.error(str(error))
    print(f"{len(runs)} runs are in {PUBLISHED_FILE}")


if __name__ == "__main__":
    main()
