"""The exact best response to an agent, and so its exploitability."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scat_env import Rules
from scat_env.cards import MAX_CHOICES
from scat_env.runtime.seating import check_can_play, resolve_agent
from scat_env.small_games import game_rules

from ..base import Mixture, for_measuring
from .hands import PLAYERS
from .queries import CheckedPolicy
from .strategy import Book, StrategyAgent
from .tree import PublicTree, require_solvable
from .values import Walker

_BATCH = 4_096
_SLOTS = np.arange(MAX_CHOICES)


class BestResponse(StrategyAgent):
    """An agent that wins `value` lives a hand from the one that it answers, the most that any can."""

    def __init__(self, rules: Rules, books: dict[tuple[int, int], Book], value: float) -> None:
        super().__init__(rules, books, "best response")
        self.value = value


def exploitability(agent: Any, rules: Rules | str) -> float:
    """Compute exactly how far an agent is from an equilibrium.

    Args:
        agent: Anything that `load` takes, if its moves follow from its current view alone.
        rules: A small game's name, or the `Rules` of another small two-player hand.

    Returns:
        The lives a hand that a best response wins from it, over both seats and both dealers.

    Raises:
        ValueError: If the game is too large, or the agent keeps state.
    """
    rules = game_rules(rules)
    return sum(
        walker.value(seat) * _weight(dealers)
        for walker, dealers, _ in _played_trees(agent, rules)
        for seat in range(PLAYERS)
    )


def estimated_exploitability(agent: Any, rules: Rules) -> float:
    """The same from the upcards of one suit, in that share of the time. It is exact if suits play alike."""
    return rules.suits * sum(
        walker.value(seat) * _weight(dealers)
        for walker, dealers, _ in _played_trees(agent, rules, len(rules.deck) // rules.suits)
        for seat in range(PLAYERS)
    )


def best_response(agent: Any, rules: Rules | str) -> BestResponse:
    """Return the agent that wins most from `agent` under these `rules`. Its `value` is the exploitability."""
    rules = game_rules(rules)
    books: dict[tuple[int, int], Book] = {}
    value = 0.0
    for walker, dealers, upcard in _played_trees(agent, rules):
        value += sum(walker.value(seat) * _weight(dealers) for seat in range(PLAYERS))
        legal = np.bitwise_count(walker.tree.vectors.legal)[:, None] > _SLOTS
        choices = np.where(legal, walker.action_values, -np.inf).argmax(1)
        book = Book.of(walker.tree, (choices[:, None] == _SLOTS).view(np.uint8))
        books |= {(dealer, upcard): book for dealer in dealers}
    return BestResponse(rules, books, value)


def _weight(dealers: tuple[int, ...]) -> float:
    return len(dealers) / (PLAYERS * PLAYERS)


def _played_trees(
    agent: Any, rules: Rules, upcards: int | None = None
) -> Iterator[tuple[Walker, tuple[int, ...], int]]:
    """Each tree with the agent's reach in both seats; the dealers that it stands for; and its upcard."""
    require_solvable(rules)
    agent = resolve_agent(agent)
    check_can_play(agent, rules)
    # A subclass may draw its members in another way, and is refused as any agent with state is.
    members, weights = (agent.members, agent.weights) if type(agent) is Mixture else ([agent], [1.0])
    policies = [CheckedPolicy(for_measuring(member), rules) for member in members]
    # An agent that reads `view.seat` may play otherwise when the other seat deals.
    for dealers in [(0, 1)] if all(each.trusted for each in policies) else [(0,), (1,)]:
        for upcard in rules.deck[:upcards]:
            tree = PublicTree(rules, dealers[0], upcard)
            # Only one member plays a hand, so it is their reach that mixes, and not their moves.
            walker = play_out(tree, policies[0])
            walker.reach *= weights[0]
            for checked, weight in zip(policies[1:], weights[1:], strict=True):
                walker.reach += weight * play_out(tree, checked).reach
            yield walker, dealers, upcard


def play_out(tree: PublicTree, checked: CheckedPolicy) -> Walker:
    """Go down level by level, so that the agent is asked only where its own play can lead."""
    walker, policy = Walker(tree), np.zeros((tree.views, MAX_CHOICES))
    for level in tree.levels:
        views = tree.views_in(*level)
        reached = (walker.reach[tree.places[views]] > 0) & (tree.vectors.legal[views] != 0)
        asked = views.start + np.flatnonzero(reached)
        for first in range(0, len(asked), _BATCH):
            batch = asked[first : first + _BATCH]
            policy[batch] = checked.policy(tree.view_batch(batch))
        for seat in range(PLAYERS):
            walker.spread(seat, policy, level)
    return walker
