"""A review's figures, for report.json and for the terminal."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from scat_env import action_text, card_text
from scat_env.render.words import counted

from ...reports.text import aligned, estimate_text, game_text, printable
from ..statistics import interval
from .costs import KINDS, Decision
from .games import ReviewedGame, Subject

REVIEW_FORMAT = 1
BLUNDERS, _BLUNDERS_PRINTED = 20, 5


def review_report(subject: Subject, decisions: Sequence[Decision], seed: int) -> dict[str, Any]:
    """docs/review.md defines each key."""
    judges = list(dict.fromkeys(game.judge for game in subject.games))
    entries = [_entry(decision) for decision in decisions]
    mistakes = [entry for entry in entries if entry["cost"]]
    deals = {game.number: _deal_of(game) for game in subject.games}
    hands: dict[Any, int] = defaultdict(int)
    for game in subject.games:
        dealt = (bool(hand.cards[seat]) for hand in game.record.hands for seat in game.seats)
        hands[deals[game.number]] += sum(dealt)

    def totals(kinds: Sequence[str]) -> dict[str, Any]:
        costs = dict.fromkeys(hands, 0.0)
        own = [entry for entry in mistakes if entry["kind"] in kinds]
        for entry in own:
            costs[deals[entry["game"]]] += entry["cost"]
        return {"mistakes": len(own), **_per_hand(list(costs.values()), list(hands.values()), least=0.0)}

    behind = dict.fromkeys(hands, 0.0)
    for decision in decisions:
        behind[deals[decision.game.number]] += decision.behind_adviser
    searched = not any(judge.exact for judge in judges)

    return {
        "format": REVIEW_FORMAT,
        "report": "review",
        "player": subject.name,
        "games": len(subject.games),
        "hands": sum(hands.values()),
        "exact": all(judge.exact for judge in judges),
        "judges": [
            {
                "rules": asdict(judge.rules),
                "model": judge.model_name,
                "budget": None if judge.exact else judge.budget,
            }
            for judge in judges
        ],
        "seed": seed,
        **totals(KINDS),
        "behind_champion": _per_hand(list(behind.values()), list(hands.values())) if searched else None,
        "by_kind": {
            kind: {"decisions": sum(entry["kind"] == kind for entry in entries), **totals([kind])}
            for kind in KINDS
        },
        "blunders": sorted(mistakes, key=lambda entry: -entry["cost"])[:BLUNDERS],
        "decisions": entries,
    }


def _deal_of(game: ReviewedGame) -> Any:
    """Duplicate games share their first deal, and are not independent."""
    return game.record.hands[0][:3]


def _per_hand(costs: Sequence[float], hands: Sequence[int], least: float = -np.inf) -> dict[str, Any]:
    mean = sum(costs) / sum(hands)
    low, high = interval(mean + (np.array(costs) - mean * np.array(hands)) / np.mean(hands))
    ci95 = [None, None] if low is None else [max(low, least), high]
    return {"total_cost": sum(costs), "cost_per_hand": mean, "ci95": ci95}


def _entry(decision: Decision) -> dict[str, Any]:
    view = decision.view
    return {
        **dict(zip(("game", "hand", "move"), decision.place, strict=True)),
        "seat": view.seat,
        "kind": decision.kind,
        "cards": list(map(card_text, view.hand)),
        "top": None if view.top is None else card_text(view.top),
        "played": action_text(decision.action),
        "best": action_text(decision.best),
        "cost": decision.cost,
        "values": dict(
            zip(map(action_text, view.legal_actions), decision.values.lives.tolist(), strict=True)
        ),
    }


def report_json(report: Mapping[str, Any]) -> str:
    return json.dumps(report, indent=1, allow_nan=False) + "\n"


def method_lines(report: Mapping[str, Any]) -> list[str]:
    return [
        f"{game_text(judge['rules'])}: {'by search' if judge['budget'] else 'exact'}, "
        f"against rivals who play like {printable(judge['model'])}"
        for judge in report["judges"]
    ]


def cost_rows(report: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """A table with its heading."""
    overall = {**report, "decisions": len(report["decisions"])}
    rows = [("decision", "made", "not the best", "cost in lives a hand (95% interval)")]
    for kind, figures in {**report["by_kind"], "all": overall}.items():
        counts = f"{figures['decisions']:,}", f"{figures['mistakes']:,}"
        rows.append((kind.replace("_", " "), *counts, _cost_text(figures)))
    if report["behind_champion"]:
        rows.append(("against champion's moves", "", "", _cost_text(report["behind_champion"])))
    return list(rows)


def _cost_text(figures: Mapping[str, Any]) -> str:
    ci95 = None not in figures["ci95"] and figures["ci95"]
    return estimate_text({"value": figures["cost_per_hand"], "ci95": ci95}, ".4f")


def blunder_rows(blunders: Sequence[Mapping[str, Any]]) -> list[tuple[str, ...]]:
    """A table with its heading."""
    return [("cost", "game", "hand", "move", "held", "top", "played", "best")] + [
        (
            f"{entry['cost']:.3f}",
            *(str(entry[key]) for key in ("game", "hand", "move")),
            " ".join(entry["cards"]) or "-",
            entry["top"] or "-",
            entry["played"],
            entry["best"],
        )
        for entry in blunders
    ]


def summary_text(report: Mapping[str, Any]) -> str:
    played = f"{counted(report['hands'], 'hand', 'hands')} in {counted(report['games'], 'game', 'games')}"
    lines = [
        f"{printable(report['player'])}: {played}",
        *method_lines(report),
        "",
        aligned(cost_rows(report)),
    ]
    if report["blunders"]:
        lines += ["", "the worst blunders:", aligned(blunder_rows(report["blunders"][:_BLUNDERS_PRINTED]))]
    return "\n".join(lines)
