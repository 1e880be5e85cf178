"""A tournament's figures, as report.json holds them."""

from collections import Counter
from dataclasses import asdict

import numpy as np

from ...reports.text import printable
from ...utils.jobs import Failure, JsonObject, Outcomes
from ..report import reward_unit
from .pairings import SIDES, Tournament
from .ratings import Margins, clear_wins, cycles, ratings, upsets

REPORT_FORMAT = 1


def build_report(tournament: Tournament, outcomes: Outcomes) -> JsonObject:
    results, failures = [], []
    for job in tournament.jobs():
        outcome, settings = outcomes[job.place], job.settings
        pairing = {side: settings[side]["name"] for side in SIDES} | {"seed": settings["seed"]}
        if isinstance(outcome, Failure):
            failures.append(pairing | {"at_fault": outcome.agent, "message": printable(outcome.message)})
        else:
            results.append(pairing | outcome)
    players = tournament.rules.num_players
    report = {
        "format": REPORT_FORMAT,
        "rules": asdict(tournament.rules),
        "unit": reward_unit(tournament.rules),
        "games": -(-tournament.games // players) * players,
        "seed": tournament.seed,
        "agents": [asdict(entrant) for entrant in sorted(tournament.entrants, key=lambda each: each.name)],
        "results": results,
        "failures": failures,
        "unrated": _unrated(failures),
    }
    return report | _standings(report)


def cross_table(report: JsonObject) -> dict[tuple[str, str], JsonObject]:
    """By agent and rival, with the mirror image of each heads-up result."""
    cells = {(result["agent"], result["against"]): result for result in report["results"]}
    if report["rules"]["num_players"] == 2:
        for (agent, rival), result in list(cells.items()):
            turned = {"value": 0 - result["value"], "ci95": [0 - end for end in reversed(result["ci95"])]}
            cells[rival, agent] = result | {"agent": rival, "against": agent} | turned
    return cells


def _unrated(failures: list[JsonObject]) -> list[str]:
    """Who must be left out for the table to be full: the agents at fault, then those most often there."""
    pairs = [{failure["agent"], failure["against"]} for failure in failures]
    left_out = {failure["at_fault"] for failure in failures} & set().union(*pairs)
    while counts := Counter(name for pair in pairs if not pair & left_out for name in pair):
        left_out |= {name for name, count in counts.items() if count == max(counts.values())}
    return sorted(left_out)


def _standings(report: JsonObject) -> JsonObject:
    names = [agent["name"] for agent in report["agents"] if agent["name"] not in report["unrated"]]
    if len(names) < 2:
        return {"ratings": [], "transitive": None, "cycles": [], "upsets": []}
    margins = _margins(report, names)
    (rated, lows, highs), wins = ratings(margins), clear_wins(margins)
    circles = cycles(wins)
    entries = [
        {"agent": name, "value": rating, "ci95": ends}
        for name, (rating, *ends) in zip(names, np.c_[rated, lows, highs].tolist(), strict=True)
    ]
    return {
        "ratings": sorted(entries, key=lambda entry: -entry["value"]),
        "transitive": not circles,
        "cycles": [[names[place] for place in cycle] for cycle in circles],
        "upsets": [{"winner": names[winner], "loser": names[loser]} for winner, loser in upsets(wins, rated)],
    }


def _margins(report: JsonObject, names: list[str]) -> Margins:
    means, lows, highs = np.zeros((3, len(names), len(names)))
    for (agent, rival), cell in cross_table(report).items():
        if agent in names and rival in names:
            place = names.index(agent), names.index(rival)
            means[place], (lows[place], highs[place]) = cell["value"], cell["ci95"]
    players = report["rules"]["num_players"]
    return Margins.of(means, lows, highs, report["games"] // players, mirrored=players == 2)
