"""How the adaptation track measures an agent: in series against rivals that training never met."""

import functools
import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, mode
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from scat_env.arrays import Array

from ..evaluation.arena import Duplicate
from ..evaluation.statistics import mean_interval, reward_limits, student_interval
from ..registry import load
from ..reports.table import Estimate
from ..utils.files import require_format
from ..utils.seeds import first_stream
from ..zoo.populations import MEMBERS
from .statistics import mean
from .suite import TASKS, Model

VERSION = 1  # a change to anything that is measured here must raise it
RULES = TASKS["series"].rules
HANDS, EARLY_HANDS = RULES.hands or 0, 10  # the early ones are for getting to know the rival
QUICK_SERIES = 20
TEST, NEW, TRAIN = "test", "new", "train"
UNSEEN = (TEST, NEW)
FIXED, TOLD = MARKS = ("best fixed network", "networks told their rival")
REFERENCES_FILE, REFERENCES_FORMAT = Path(__file__).with_name("adaptation.json"), 1

_EVERYONE = tuple(member for name in (*UNSEEN, TRAIN) for member in MEMBERS[name])
_SUSPECTS, _SECOND_LOOK = 3, 2  # the members that seem to win most, and how many times the series they get
_MOST_SERIES = 10_000


class Adaptation(Model):
    """An agent's figures on the track, in lives a hand.

    Attributes:
        series: Played against each member.
        mean_return: Over the whole series, against `population:test`.
        late: The same after the early hands, for `test` and for `new`.
        by_hand: The return in each hand, for `test` and for `new`.
        members: The return against each member.
        most_won: What the member that does best wins from the agent, on deals that did not pick it.
        most_won_by: That member.
        difference: `mean_return` less `most_won`.
    """

    series: Annotated[int, Field(ge=2, le=_MOST_SERIES)]
    mean_return: Estimate
    late: dict[str, Estimate]
    by_hand: dict[str, Annotated[list[float], Field(min_length=HANDS, max_length=HANDS)]]
    members: dict[str, float]
    most_won: Estimate | None = None
    most_won_by: str | None = None
    difference: Estimate | None = None

    @model_validator(mode="after")
    def _check_populations(self) -> Self:
        if not self.late.keys() == self.by_hand.keys() == set(UNSEEN):
            raise ValueError(f"late and by_hand must each have {' and '.join(UNSEEN)}")
        return self

    def gap_closed(self, population: str) -> Estimate:
        """`late`, from 0 at the lower mark to 1 at the upper. The marks are frozen, so count as exact."""
        low, high = (references()[mark].late[population].value for mark in MARKS)
        late = self.late[population]
        value, *ends = ((each - low) / (high - low) for each in (late.value, *(late.ci95 or ())))
        return Estimate.of(value, ends or None)


@functools.cache
def references() -> dict[str, Adaptation]:
    """The frozen figures of the marks and of known agents, by name, the best first."""
    stored = json.loads(REFERENCES_FILE.read_bytes())
    require_format(REFERENCES_FILE, stored["format"], REFERENCES_FORMAT)
    known = {name: Adaptation.model_validate(figures) for name, figures in stored["references"].items()}
    return dict(sorted(known.items(), key=lambda entry: -entry[1].mean_return.value))


def rewards_by_hand(agent: object, member: str, series: int, seed: int, purpose: str, look: int = 0) -> Array:
    """`[deal, hand]`, each the mean over the two seats. Every member and `look` has deals of its own."""
    stream = first_stream(purpose, seed, _EVERYONE.index(member), look)
    played = Duplicate([agent, load(member)], RULES, -(-series // 2), stream, each_hand=True).play()
    return played["each_hand"]


def returns_of(
    agent_for: Callable[[str], object], series: int, seed: int = 0, purpose: str = "evaluation"
) -> Adaptation:
    """The figures against the members that training never meets. `agent_for` gives the agent for each."""
    played = {
        member: rewards_by_hand(agent_for(member), member, series, seed, purpose)
        for name in UNSEEN
        for member in MEMBERS[name]
    }
    stacked = {name: np.array([played[member] for member in MEMBERS[name]]) for name in UNSEEN}
    return Adaptation(
        series=2 * stacked[TEST].shape[1],
        mean_return=_over_deals(stacked[TEST]),
        late={name: _over_deals(rewards[..., EARLY_HANDS:]) for name, rewards in stacked.items()},
        by_hand={name: rewards.mean(axis=(0, 1)).tolist() for name, rewards in stacked.items()},
        members={member: float(rewards.mean()) for member, rewards in played.items()},
    )


def measure(agent: object, series: int, seed: int = 0, purpose: str = "evaluation") -> Adaptation:
    """All of an agent's figures, with their intervals over the deals."""
    figures = returns_of(lambda member: agent, series, seed, purpose)

    def won_by(member: str, series: int, look: int) -> Array:
        return -rewards_by_hand(agent, member, series, seed, purpose, look)

    members = figures.members | {each: -float(won_by(each, series, 0).mean()) for each in MEMBERS[TRAIN]}
    # The highest of many noisy figures is too high, so the winner is picked and then measured anew.
    suspects = sorted(members, key=members.__getitem__)[:_SUSPECTS]
    winner = max(suspects, key=lambda member: won_by(member, series, 1).mean() - members[member])
    most_won = _over_deals(won_by(winner, _SECOND_LOOK * series, 2)[None])
    found = {"members": members, "most_won": most_won, "most_won_by": winner}
    return figures.model_copy(update=found | {"difference": _less(figures.mean_return, most_won)})


def over_seeds(runs: Sequence[Adaptation]) -> Adaptation:
    """The mean of each figure, with its interval over the seeds."""
    headlines = {
        name: mean([each.value for each in estimates])
        for name in ("mean_return", "most_won", "difference")
        if all(estimates := [getattr(run, name) for run in runs])
    }
    members = (name for name in runs[0].members if all(name in run.members for run in runs))
    return Adaptation(
        series=min(run.series for run in runs),
        late={name: mean([run.late[name].value for run in runs]) for name in UNSEEN},
        by_hand={name: np.mean([run.by_hand[name] for run in runs], axis=0).tolist() for name in UNSEEN},
        members={name: fmean(run.members[name] for run in runs) for name in members},
        most_won_by=mode(run.most_won_by for run in runs),
        **headlines,
    )


def _over_deals(rewards: Array) -> Estimate:
    """The mean of `[member, deal, hand]`."""
    least, most = reward_limits(RULES)
    deals = rewards.mean(axis=(0, 2))
    # On the ten deals of the quick budget, either interval alone can miss too often.
    both = (*mean_interval(deals, (least / HANDS, most / HANDS), rewards.size), *student_interval(deals))
    ends = [end for end in both if end is not None]
    return Estimate.of(rewards.mean(), (min(ends), max(ends)) if ends else None)


def _less(first: Estimate, second: Estimate) -> Estimate:
    """The difference of independent estimates, whose intervals need not be symmetric."""
    value = first.value - second.value
    if not (first.ci95 and second.ci95):
        return Estimate(value)
    down = math.hypot(first.value - first.ci95[0], second.ci95[1] - second.value)
    up = math.hypot(first.ci95[1] - first.value, second.value - second.ci95[0])
    return Estimate(value, (value - down, value + up))
