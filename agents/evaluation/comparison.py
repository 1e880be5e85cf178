"""Which of two agents is better, from the same deals."""

import math
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from scat_env import Rules
from scat_env.checks import flag, whole_number
from scat_env.runtime.seating import check_can_play

from ..utils.games import find_game
from ..utils.seeds import first_stream
from .aivat import LUCK, without_luck
from .arena import Duplicate
from .players import load_players
from .results import MAX_GAMES
from .statistics import RISK, Interval, known_interval, mean_interval, reward_limits, reward_trials

FIXED_GAMES, MOST_GAMES = 10_000, 1_000_000
_FIRST_LOOK = 100  # deals; each later look has twice as many
_LEAST_STRIDE = 16  # deals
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
    a: object,
    b: object,
    against: object = None,
    rules: Rules | str | None = None,
    *,
    games: int | None = None,
    until_decided: bool = False,
    margin: float = 0.0,
    reduce_variance: bool = False,
    seed: int = 0,
    threads: int = 1,
    purpose: str = "evaluation",
    on_look: Callable[[Comparison], object] | None = None,
) -> Comparison:
    """Return the mean reward of `a` less that of `b`, each at a table of `against`, on the same deals.

    With no `against` the rival is `b`, which wins 0 from itself, so only `a` has to play.
    Each plays `games` games. With `until_decided` that is the limit, and play stops at the first look whose
    interval leaves out 0 or lies within `margin` of it. `on_look` is given the figures at every look.
    If Ctrl-C or an error stops play before the first look, that look is taken at the finished deals.
    `rules`, `reduce_variance`, `seed`, `threads` and `purpose` are as in `evaluate`.
    """
    until_decided = flag("until_decided", until_decided)
    reduce_variance = flag("reduce_variance", reduce_variance)
    if not isinstance(margin, numbers.Real) or not 0 <= float(margin) < math.inf:
        raise ValueError(f"margin must be a number of at least 0, not {margin!r}")
    usual = MOST_GAMES if until_decided else FIXED_GAMES
    games = whole_number("games", usual if games is None else games, 1, MAX_GAMES)
    first, second, rival = load_players([a, b, b if against is None else against])
    game = find_game([first.agent, second.agent, rival.agent], rules)
    for player in (first, second, rival):
        check_can_play(player.agent, game)
    most_deals, stream = -(-games // game.num_players), first_stream(purpose, seed)
    rivals = [rival] * (game.num_players - 1)
    # By the sign with which each counts. By symmetry, nobody gains from playing itself.
    sides = {
        sign: Duplicate([player, *rivals], game, most_deals, stream, threads, None, reduce_variance)
        for sign, player in ((1, first), (-1, second))
        if player is not rival
    }
    (least, most), figures = reward_limits(game), ("reward", *(LUCK if reduce_variance else ()))
    ends = [sorted((sign * least, sign * most)) for sign in sides] or [[least, most]]
    limits = sum(low for low, _ in ends), sum(high for _, high in ends)

    def look(deals: int, risk: float, looks: int) -> Comparison:
        paired = np.zeros((deals, len(figures)))
        for sign, side in sides.items():
            tallies = side.tallies()
            paired += sign * np.stack([tallies[name][:deals] for name in figures], axis=1)
        gaps = without_luck(paired[:, 0], paired[:, 1:]) if reduce_variance else paired[:, 0]
        known = known_interval(gaps, 0.0) if first is second else None
        ci95 = known or mean_interval(gaps, limits, reward_trials(deals, game), risk)
        comparison = Comparison(
            a=first.name,
            b=second.name,
            against=rival.name,
            games=deals * game.num_players,
            deals=deals,
            difference=float(gaps.mean().clip(*limits)),
            ci95=ci95,
            verdict=_verdict(ci95, margin),
            looks=looks,
            until_decided=until_decided,
            margin=float(margin),
            reduce_variance=reduce_variance,
            seed=int(seed),
            rules=game,
        )
        if on_look:
            on_look(comparison)
        return comparison

    for looks, (deals, risk) in enumerate(_looks(most_deals, until_decided), 1):
        try:
            _play_abreast(list(sides.values()), deals)
        except BaseException:
            # A later look than the first would spend more of the risk, so then the latest one stands.
            if looks == 1 and (finished := min((side.finished for side in sides.values()), default=0)):
                look(finished, risk, looks)
            raise
        if (comparison := look(deals, risk, looks)).verdict != "undecided":
            break
    return comparison


def _play_abreast(sides: list[Duplicate], deals: int) -> None:
    """Only the deals that both have played count, so neither gets far ahead."""
    while len(sides) == 2 and (finished := sides[1].finished) < deals:
        for side in sides:
            side.play(min(deals, finished + max(_LEAST_STRIDE, finished // 2)))
    for side in sides:
        side.play(deals)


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
