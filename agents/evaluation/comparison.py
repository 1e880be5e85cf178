"""Which of two agents is better, from the same deals."""

import math
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from scat_env import Rules
from scat_env.arrays import Array
from scat_env.checks import flag, whole_number
from scat_env.runtime.seating import agent_name, check_can_play

from ..utils.games import find_game
from ..utils.seeds import first_stream
from .aivat import LUCK, without_luck
from .arena import play_duplicate
from .results import MAX_GAMES, each_loaded_once
from .statistics import RISK, Interval, known_interval, mean_interval, reward_limits, reward_trials

FIXED_GAMES, MOST_GAMES = 10_000, 1_000_000
_FIRST_LOOK = 100  # deals; each later look has twice as many
_RISK_SPENT = 0.15  # at each look, as a share of what is left


@dataclass(frozen=True)
class Comparison:
    """What `compare` found: the `difference` of `a` less `b` at a table of `against`, and its `ci95`.

    Each played `games` games on `deals` deals. The `verdict` is "a", "b", "even" or "undecided", after so
    many `looks`. `until_decided`, `margin`, `reduce_variance`, `seed` and `rules` are as they were asked.
    """

    a: str
    b: str
    against: str
    games: int
    deals: int
    difference: float
    ci95: Interval
    verdict: str
    looks: int
    until_decided: bool
    margin: float
    reduce_variance: bool
    seed: int
    rules: Rules


def compare(
    a: Any,
    b: Any,
    against: Any = None,
    rules: Rules | str | None = None,
    *,
    games: int | None = None,
    until_decided: bool = False,
    margin: float = 0.0,
    reduce_variance: bool = False,
    seed: int = 0,
    threads: int = 1,
    purpose: str = "evaluation",
    on_look: Callable[[Comparison], None] | None = None,
) -> Comparison:
    """Return the mean reward of `a` less that of `b`, each at a table of `against`, on the same deals.

    With no `against` the rival is `b`, which wins 0 from itself, so only `a` has to play.
    Each plays `games` games. With `until_decided` that is the limit, and play stops at the first look whose
    interval leaves out 0 or lies within `margin` of it. `on_look` is given the figures at every look.
    `rules`, `reduce_variance`, `seed`, `threads` and `purpose` are as in `evaluate`.
    """
    until_decided = flag("until_decided", until_decided)
    reduce_variance = flag("reduce_variance", reduce_variance)
    if not isinstance(margin, numbers.Real) or not 0 <= float(margin) < math.inf:
        raise ValueError(f"margin must be a number of at least 0, not {margin!r}")
    games = whole_number("games", _usual_games(until_decided) if games is None else games, 1, MAX_GAMES)
    a, b, rival = each_loaded_once([a, b, b if against is None else against])
    rules = find_game([a, b, rival], rules)
    for agent in (a, b, rival):
        check_can_play(agent, rules)
    stream, (least, most) = first_stream(purpose, seed), reward_limits(rules)
    limits = (least, most) if rival is a or rival is b else (least - most, most - least)
    limits = (-most, -least) if rival is a else limits
    figures = ("reward", *(LUCK if reduce_variance else ()))

    def play(agent: Any, first: int, stop: int) -> Array:
        if agent is rival:  # by symmetry, nobody gains from playing itself
            return np.zeros((stop - first, len(figures)))
        lineup = [agent] + [rival] * (rules.num_players - 1)
        tallies = play_duplicate(lineup, rules, stop - first, stream + first, threads, None, reduce_variance)
        return np.stack([tallies[name] for name in figures], axis=1)

    paired = np.zeros((0, len(figures)))
    for looks, (deals, risk) in enumerate(_looks(-(-games // rules.num_players), until_decided), 1):
        paired = np.concatenate([paired, play(a, len(paired), deals) - play(b, len(paired), deals)])
        gaps = without_luck(paired[:, 0], paired[:, 1:]) if reduce_variance else paired[:, 0]
        ci95 = mean_interval(gaps, limits, reward_trials(deals, rules), risk)
        if a is b:
            ci95 = known_interval(gaps, 0.0) or ci95
        comparison = Comparison(
            a=agent_name(a),
            b=agent_name(b),
            against=agent_name(rival),
            games=deals * rules.num_players,
            deals=deals,
            difference=float(gaps.mean().clip(*limits)),
            ci95=ci95,
            verdict=_verdict(ci95, margin),
            looks=looks,
            until_decided=until_decided,
            margin=float(margin),
            reduce_variance=reduce_variance,
            seed=int(seed),
            rules=rules,
        )
        if on_look:
            on_look(comparison)
        if comparison.verdict != "undecided":
            break
    return comparison


def _usual_games(until_decided: bool) -> int:
    return MOST_GAMES if until_decided else FIXED_GAMES


def _looks(most: int, until_decided: bool) -> Iterator[tuple[int, float]]:
    """The deals played by each look, and the chance that its interval may miss.

    The chances add up to less than RISK however many looks there are, so it is safe to stop at any.
    """
    deals, risk = (_FIRST_LOOK, RISK * _RISK_SPENT) if until_decided else (most, RISK)
    while deals < most:
        yield deals, risk
        deals, risk = 2 * deals, risk * (1 - _RISK_SPENT)
    yield most, risk


def _verdict(ci95: Interval, margin: float) -> str:
    if ci95[0] is None:
        return "undecided"
    low, high = ci95
    if low > 0 or high < 0:
        return "a" if low > 0 else "b"
    return "even" if -margin <= low and high <= margin else "undecided"
