"""The one way in which the track scores an agent, and the work that it hands to its workers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from scat_env.arrays import Array

from ...evaluation.arena import play_duplicate
from ...registry import load
from ...training.folder import library_versions
from ...utils.files import require_format
from ...utils.jobs import JsonObject, Output
from ...utils.jobs.entrants import Entrant
from ...utils.seeds import first_stream
from ...zoo.populations import MEMBERS
from ..statistics import Estimate, mean_estimate
from ..suite2.measuring import train_and_score
from ..suite2.tasks import SUITE
from .track import EARLY_HANDS, RULES, TASK, TEST, TRAIN, UNSEEN, VERSION

_EVERYONE = tuple(member for name in (*UNSEEN, TRAIN) for member in MEMBERS[name])
_SUSPECTS, _SECOND_LOOK = 3, 2  # the members that seem to win most, and how many times the series they get


def rewards_by_hand(agent: Any, member: str, series: int, seed: int, purpose: str, look: int = 0) -> Array:
    """`[deal, hand]`, each the mean over the two seats. Every member and `look` has deals of its own."""
    stream = first_stream(purpose, seed, _EVERYONE.index(member), look)
    played = play_duplicate([agent, load(member)], RULES, -(-series // 2), stream, each_hand=True)
    return played["each_hand"]


def returns_of(
    agent_for: Callable[[str], Any], series: int, seed: int = 0, purpose: str = "evaluation"
) -> JsonObject:
    """The figures against the members that training never meets. `agent_for` gives the agent for each."""
    played = {
        member: rewards_by_hand(agent_for(member), member, series, seed, purpose)
        for name in UNSEEN
        for member in MEMBERS[name]
    }
    means = {name: np.mean([played[member] for member in MEMBERS[name]], axis=0) for name in UNSEEN}
    return {
        "series": 2 * len(means[TEST]),
        "mean_return": mean_estimate(means[TEST].mean(axis=1)),
        "late": {name: mean_estimate(mean[:, EARLY_HANDS:].mean(axis=1)) for name, mean in means.items()},
        "by_hand": {name: mean.mean(axis=0).tolist() for name, mean in means.items()},
        "members": {member: float(rewards.mean()) for member, rewards in played.items()},
    }


def measure(agent: Any, series: int, seed: int = 0, purpose: str = "evaluation") -> JsonObject:
    """All of an agent's figures, in lives a hand."""
    figures = returns_of(lambda member: agent, series, seed, purpose)

    def won_by(member: str, series: int, look: int) -> Array:
        return -rewards_by_hand(agent, member, series, seed, purpose, look).mean(axis=1)

    members = figures["members"]
    members |= {member: -float(won_by(member, series, 0).mean()) for member in MEMBERS[TRAIN]}
    # The highest of many noisy figures is too high, so the winner is picked and then measured anew.
    suspects = sorted(members, key=members.get)[:_SUSPECTS]
    winner = max(suspects, key=lambda member: won_by(member, series, 1).mean() - members[member])
    most_won = mean_estimate(won_by(winner, _SECOND_LOOK * series, 2))
    return figures | {
        "most_won": most_won,
        "most_won_by": winner,
        "difference": _difference(figures["mean_return"], most_won),
    }


def _difference(first: Estimate, second: Estimate) -> Estimate:
    """Of independent estimates."""
    value = first["value"] - second["value"]
    if not (first["ci95"] and second["ci95"]):
        return {"value": value, "ci95": None}
    margin = float(np.hypot(*(each["ci95"][1] - each["value"] for each in (first, second))))
    return {"value": value, "ci95": [value - margin, value + margin]}


def measure_agent(settings: JsonObject, scratch: Path) -> Output:
    require_format("this sweep's adaptation track", settings["track_version"], VERSION)
    figures = measure(Entrant(**settings["agent"]).load(), settings["series"], settings.get("seed", 0))
    return Output(figures | {"versions": library_versions()})


def train_and_measure(settings: JsonObject, scratch: Path, device: str = "cpu") -> Output:
    require_format("this sweep's suite", settings["suite"], SUITE)  # a node may have another release
    require_format("this sweep's adaptation track", settings["track_version"], VERSION)

    def score(agent: Any, seed: int) -> JsonObject:
        return measure(agent, settings["series"], seed)

    return train_and_score(settings, scratch, TASK, score, device)
