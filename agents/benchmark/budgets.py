"""Whether runs kept their budget. Whole rollouts may pass it a little, and a function may stop early."""

from collections.abc import Iterable

from ..utils.jobs import JsonObject

LEEWAY = 1.25  # a run is far from its budget if it took more than this many times the steps, or as many fewer


def is_over(steps: int, budget: int) -> bool:
    return steps > LEEWAY * budget


def steps_taken(runs: Iterable[JsonObject], budget: int) -> JsonObject:
    """The most steps that any of the runs took, and whether that is far over the budget."""
    most = max(run["steps"] for run in runs)
    return {"steps": most, "over_budget": is_over(most, budget)}


def budget_notes(runs: list[JsonObject], budget: int) -> Iterable[str]:
    fewest, most = min(run["steps"] for run in runs), max(run["steps"] for run in runs)
    if is_over(most, budget):
        yield (
            f"it took up to {most:,} steps a run, far over the budget of {budget:,}, so it is not ranked; "
            "raise --steps, or shorten its rollouts"
        )
    if is_over(budget, fewest):
        yield f"it took as few as {fewest:,} steps a run, of a budget of {budget:,}"
