"""Discounted counterfactual regret minimisation (Brown and Sandholm, 2019), with alternating updates."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from scat_env import Rules
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES, NUM_RANKS
from scat_env.checks import whole_number
from scat_env.small_games import game_rules
from scat_env.surface import count_bits, kernel

from .hands import PLAYERS
from .nash import DEALER, Solution
from .strategy import FULL_WEIGHT, Book
from .tree import PublicTree, Vectors, require_solvable
from .values import Walker

DEFAULT_TARGET = 0.0005
DEFAULT_ITERATIONS = 2_000
# The paper's alpha and gamma. Its beta of 0 halves the negative regrets.
_REGRET_POWER, _AVERAGE_POWER, _NEGATIVE_DISCOUNT = 1.5, 2, 0.5
_CHECK_EVERY = 10

# Told the upcard, the iterations spent on it so far, and the exploitability under it.
Watcher = Callable[[int, int, float], None]


def solve(
    game: Rules | str,
    target: float = DEFAULT_TARGET,
    iterations: int = DEFAULT_ITERATIONS,
    watch: Watcher | None = None,
    stop: threading.Event | None = None,
) -> Solution:
    """Find an equilibrium by discounted counterfactual regret minimisation.

    The upcard is public, so each is a game of its own; and as suits are alike, only spades are solved.

    Args:
        game: A small game's name, or the `Rules` of another small two-player hand.
        target: Stop once the strategy, as stored, is exploitable by at most this under every upcard.
        iterations: The most for each upcard.
        watch: Called now and then with the upcard, the iterations so far and the exploitability.
        stop: Once it is set, each upcard that is left gets one iteration, so that the strategy is whole.

    Returns:
        The strategy, with the game's value and its bounds.
    """
    rules = game_rules(game)
    require_solvable(rules)
    whole_number("iterations", iterations, 1)
    if isinstance(target, bool) or not isinstance(target, Real) or not float(target) >= 0:
        raise ValueError(f"target must be a number of at least 0, not {target!r}")
    stop = stop or threading.Event()
    books, lowest, highest, value, most_iterations = {}, 0.0, 0.0, 0.0, 0
    for upcard in (card for card in rules.deck if card < NUM_RANKS):
        solver = _Solver(PublicTree(rules, DEALER, upcard))
        while True:
            solver.iterate(1 if stop.is_set() else min(_CHECK_EVERY, iterations - solver.iterations))
            average = solver.average()
            gap = (average.highest - average.lowest) / PLAYERS * len(rules.deck)
            if watch:
                watch(upcard, solver.iterations, gap)
            if gap <= target or solver.iterations == iterations or stop.is_set():
                break
        books[upcard] = Book.of(solver.walker.tree, average.weights)
        lowest, highest = lowest + average.lowest * rules.suits, highest + average.highest * rules.suits
        value += average.value * rules.suits
        most_iterations = max(most_iterations, solver.iterations)
    return Solution(rules, books, value, (lowest, highest), most_iterations)


@dataclass
class _Average:
    """The average strategy in bytes, and its tree's share of the first player's reward."""

    weights: Array
    value: float  # in self-play
    lowest: float  # against a best response
    highest: float  # as a best response


class _Solver:
    def __init__(self, tree: PublicTree) -> None:
        self.walker, self.iterations = Walker(tree), 0
        self.regrets, self.totals = np.zeros((2, tree.views, MAX_CHOICES))
        choices = np.bitwise_count(tree.vectors.legal)[:, None]
        self.policy = (np.arange(MAX_CHOICES) < choices) / np.maximum(choices, 1)

    def iterate(self, count: int) -> None:
        walker = self.walker
        self._spread(self.policy)
        for _ in range(count):
            self.iterations += 1
            kept = 1 - 1 / (self.iterations**_REGRET_POWER + 1)
            for seat in range(PLAYERS):
                walker.value(seat, self.policy)
                _match_regrets(
                    walker.tree.vectors, seat, kept, walker.action_values, self.regrets, self.policy
                )
                walker.spread(seat, self.policy)
                weight = float(self.iterations**_AVERAGE_POWER)
                _add_to_average(walker.tree.vectors, seat, weight, walker.reach, self.policy, self.totals)

    def average(self) -> _Average:
        # Where its own play never leads, the strategy is the current one.
        totals = np.where(self.totals.any(axis=1, keepdims=True), self.totals, self.policy)
        weights = np.rint(_shares(totals) * FULL_WEIGHT).astype(np.uint8)
        policy, walker, first = _shares(weights), self.walker, 1 - DEALER
        self._spread(policy)
        return _Average(weights, walker.value(first, policy), -walker.value(DEALER), walker.value(first))

    def _spread(self, policy: Array) -> None:
        for seat in range(PLAYERS):
            self.walker.spread(seat, policy)


def _shares(weights: Array) -> Array:
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


@kernel
def _match_regrets(
    vectors: Vectors, seat: int, kept: float, by_action: Array, regrets: Array, policy: Array
) -> None:
    for node in vectors.nodes:
        if node.mover != seat:
            continue
        for view in range(node.first_view, node.first_view + node.size[seat]):
            choices, value, positive = count_bits(vectors.legal[view]), 0.0, 0.0
            for slot in range(choices):
                value += policy[view, slot] * by_action[view, slot]
            for slot in range(choices):
                regret = regrets[view, slot] + by_action[view, slot] - value
                regrets[view, slot] = regret * (kept if regret > 0 else _NEGATIVE_DISCOUNT)
                positive += max(regrets[view, slot], 0.0)
            if positive > 0:
                for slot in range(choices):
                    policy[view, slot] = max(regrets[view, slot], 0.0) / positive


@kernel
def _add_to_average(
    vectors: Vectors, seat: int, weight: float, reach: Array, policy: Array, totals: Array
) -> None:
    for node in vectors.nodes:
        if node.mover != seat:
            continue
        for place in range(node.size[seat]):
            view, share = node.first_view + place, weight * reach[node.start[seat] + place]
            if share:
                for slot in range(MAX_CHOICES):
                    totals[view, slot] += share * policy[view, slot]
