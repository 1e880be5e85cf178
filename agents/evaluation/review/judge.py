"""Values the moves of one game: exactly if it is small enough, and otherwise by search."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scat_env import Rules, View, ViewBatch, action_text
from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES, members
from scat_env.checks import whole_number
from scat_env.runtime.seating import agent_name
from scat_env.surface import log_of

from ...beliefs import MoveValues, RivalModel, belief, move_values
from ...beliefs.action_values import MAX_BUDGET
from ...exact.hands import PLAYERS
from ...exact.queries import CheckedPolicy
from ...exact.response import play_out
from ...exact.tree import PublicTree, require_solvable
from ...exact.values import Walker
from ...registry import load
from ...scripted import BY_NAME
from ...utils.seeds import first_stream

BUDGET, HINT_BUDGET = 500, 200  # for a hint, a person is waiting
ADVISER = "grandmaster:temperature=0"  # in a search, it plays on for the seat that is judged
# A search over a scripted rival's own policy finds tricks against it, which drown the ordinary mistakes.
STRONG_RIVAL = "grandmaster:temperature=1"
# A record's names are other people's text, so only these are ever loaded as agents.
_SHIPPED = (*BY_NAME, "champion", "master", "grandmaster", "bluffer", "nash")
# The adviser's own move stands, unless on a part of the budget another leads by so many standard errors.
_SCREENING, _LEAD = 5, 2.0
_TREMBLE = 1e-6  # explains a move that the model never makes, and changes no value that is shown


class Values(NamedTuple):
    """The arrays go by legal action in turn, and the numbers are places in them."""

    lives: Array  # the mean reward for this hand
    errors: Array  # standard errors
    best: int
    advised: int | None  # in a search, the ADVISER's move


def is_solvable(rules: Rules) -> bool:
    try:
        require_solvable(rules)
    except ValueError:
        return False
    return True


def first_able(rules: Rules, *names: str) -> object:
    """The first of these shipped agents that can play the game and be a model. The last must be one."""
    for name in names[:-1]:
        with contextlib.suppress(ValueError):
            RivalModel(agent := load(name)).player(rules)
            return agent
    return load(names[-1])


def model_of(rivals: Sequence[str], rules: Rules) -> object:
    """In a small game, the shipped agent that all these rivals are named after. Or else a strong one."""
    if not is_solvable(rules):
        return load(STRONG_RIVAL)
    named = [rivals[0]] if len(set(rivals)) == 1 and rivals[0] in _SHIPPED else []
    return first_able(rules, *named, "nash", "expert")


class Judge:
    """It takes the rivals to play like the agent `model`, and knows no more than the seat that it judges.

    Raises AgentError for a model whose probabilities do not follow from its view.
    """

    def __init__(self, rules: Rules, model: object, budget: int = BUDGET, seed: int = 0) -> None:
        self.rules, self.exact = rules, is_solvable(rules)
        self.budget, self._seed = whole_number("budget", budget, 2, MAX_BUDGET), whole_number("seed", seed, 0)
        self.model = RivalModel(model, _TREMBLE) if self.exact else RivalModel(model)
        self.model.player(rules)
        self.model_name = agent_name(model)
        self._solver = _ExactValues(model, rules) if self.exact else None
        self._adviser = load(ADVISER)
        self._own_play = RivalModel(self._adviser)
        self._searches = 0

    def values(self, views: Sequence[View], played: Sequence[int] = ()) -> Iterator[tuple[int, Values]]:
        """Each view's place and values, in any order. Knowing the actions `played` saves time."""
        if self._solver:
            for place, lives in self._solver.of(views):
                yield place, Values(lives, np.zeros(len(lives)), int(lives.argmax()), None)
        else:
            for place, view in enumerate(views):
                yield place, self._searched(view, played[place] if played else None)

    def _searched(self, view: View, played: int | None) -> Values:
        advised = view.legal_actions.index(self._adviser.act(view))
        if played == view.legal_actions[advised]:
            found = self._search(view, max(self.budget // _SCREENING, 2))
            if found.values.max() - found.values[advised] <= _LEAD * found.gap_errors[advised]:
                return Values(found.values, found.errors, advised, advised)
        # On new cards, so that the luck which made a move look bad is no part of its cost.
        found = self._search(view, self.budget)
        return Values(found.values, found.errors, int(found.values.argmax()), advised)

    def _search(self, view: View, budget: int) -> MoveValues:
        self._searches += 1
        seed = first_stream("evaluation", self._seed, self._searches)
        return move_values(view, self.model, self._own_play, budget=budget, seed=seed)


def reason_lines(judge: Judge, view: View) -> list[str]:
    """What each move is worth, best first, and how the rivals seem to stand."""
    ((_, values),) = judge.values([view])
    worth = sorted(zip(values.lives.tolist(), view.legal_actions, strict=True), key=lambda pair: -pair[0])
    moves = ", ".join(f"{action_text(action)} {lives:+.2f}" for lives, action in worth)
    margin = f" (each ± {2 * values.errors.max():.2f})" if values.errors.any() else ""
    held = belief(view, judge.model)
    means = [sum(score * chance for score, chance in held.scores(seat).items()) for seat in held.rivals]
    rivals = "Your rival" if len(means) == 1 else "The weakest rival"
    return [
        f"Lives to expect from this hand: {moves}{margin}.",
        f"{rivals} holds about {min(means):.0f} points.",
    ]


class _Trembling(CheckedPolicy):
    def policy(self, views: ViewBatch) -> Array:
        choices = views.masks().sum(axis=1, keepdims=True)
        return (1 - _TREMBLE) * super().policy(views) + _TREMBLE * (
            np.arange(MAX_CHOICES) < choices
        ) / choices


class _ExactValues:
    """The values in a small game, if the rival plays as `model` does and the seat responds best."""

    def __init__(self, model: object, rules: Rules) -> None:
        self._rules, self._questioners = rules, (CheckedPolicy(model, rules), _Trembling(model, rules))
        self._solved = functools.lru_cache(maxsize=len(self._questioners))(self._solve)

    def of(self, views: Sequence[View]) -> Iterator[tuple[int, Array]]:
        """Each view's place and the values of its legal moves, tree by tree."""
        deals = [(self._dealer(view), view.upcard) for view in views]
        for deal, places in itertools.groupby(
            sorted(range(len(views)), key=deals.__getitem__), deals.__getitem__
        ):
            for place in places:
                view = views[place]
                seat = view.seat ^ view.dealer ^ deal[0]
                found = (_look_up(self._solved(*deal, each), view, seat) for each in self._questioners)
                yield place, next(values for values in found if values is not None)

    def _dealer(self, view: View) -> int:
        """One tree serves both dealers, unless the model may read its seat's number."""
        return 0 if self._questioners[0].trusted else view.dealer

    def _solve(self, dealer: int, upcard: int, questioner: CheckedPolicy) -> Walker:
        walker = play_out(PublicTree(self._rules, dealer, upcard), questioner)
        for seat in range(PLAYERS):
            walker.value(seat)
        return walker


def _look_up(walker: Walker, view: View, seat: int) -> Array | None:
    """None if the model would never have played so."""
    vectors = walker.tree.vectors
    node = vectors.nodes[0]
    for action in log_of(view).tolist():
        node = vectors.nodes[node["first_child"] + (int(node["moves"]) & (1 << action) - 1).bit_count()]
    pattern = sum(1 << place for place, card in enumerate(members(int(node["unseen"]))) if card in view.hand)
    start, size, hidden = (int(node[field][1 - seat]) for field in ("start", "size", "hidden"))
    possible = vectors.order.patterns[hidden, :size] & pattern == 0
    possible &= vectors.standings[start : start + size] != vectors.payoffs.thirty_one
    # The walk's values are weighted by the chance of coming here.
    chance = node["chance"] * walker.reach[start : start + size][possible].sum()
    values = walker.action_values[node["first_view"] + int(vectors.order.places[pattern])]
    return values[: len(view.legal_actions)] / chance if chance else None
