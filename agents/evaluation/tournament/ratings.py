"""Ratings from a full cross table, and the results that no ranking explains."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.special import stdtrit

from scat_env.arrays import Array

_FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Margins:
    """`means[a, b]` is what a wins from b, so it is `-means[b, a]`. Different pairs are independent."""

    means: Array
    errors: Array  # from each mean down to the low end of its 95% interval; so `errors.T` leads up
    deals: int

    @classmethod
    def of(cls, means: Array, lows: Array, highs: Array, deals: int, mirrored: bool) -> "Margins":
        """From a cross table whose halves are mirror images, or else were played apart."""
        if mirrored:
            return cls(means, means - lows, deals)
        return cls((means - means.T) / 2, np.hypot(means - lows, (highs - means).T) / 2, deals)


def ratings(margins: Margins) -> tuple[Array, Array, Array]:
    """The least-squares fit of `means[a, b]` by `rating[a] - rating[b]`, and the ends of its 95% intervals.

    The distances to each end add in squares (the method of variance estimates recovery, or MOVER). That
    reaches no further than their sum, so a rating's interval holds only what its cells' intervals allow.
    """
    rated = margins.means.mean(axis=1)
    below, above = (np.linalg.norm(margins.errors, axis=axis) / len(rated) for axis in (1, 0))
    return rated, rated - below, rated + above


def clear_wins(margins: Margins) -> Array:
    """Whether a beats b. Bonferroni's correction keeps chance from making any one of the wins."""
    pairs = len(margins.means) * (len(margins.means) - 1) // 2
    freedom = margins.deals - 1
    stricter = stdtrit(freedom, 1 - _FALSE_ALARMS / (2 * pairs)) / stdtrit(freedom, 0.975)
    return margins.means > stricter * margins.errors


def cycles(wins: Array) -> list[list[int]]:
    """For each win that lies on a cycle, a shortest such cycle: each agent in it beats the next."""
    lengths, before = shortest_path(np.ascontiguousarray(wins), unweighted=True, return_predecessors=True)
    found = set()
    for winner, loser in np.argwhere(wins & np.isfinite(lengths.T)).tolist():
        backwards = [winner]
        while backwards[-1] != loser:
            backwards.append(int(before[loser, backwards[-1]]))
        cycle = backwards[::-1]
        first = cycle.index(min(cycle))
        found.add((*cycle[first:], *cycle[:first]))
    return sorted(map(list, found), key=lambda cycle: (len(cycle), cycle))


def upsets(wins: Array, rated: Array) -> list[tuple[int, int]]:
    """The pairs in which the winner has the lower rating."""
    pairs = itertools.permutations(range(len(rated)), 2)
    return [
        (winner, loser) for winner, loser in pairs if wins[winner, loser] and rated[winner] < rated[loser]
    ]
