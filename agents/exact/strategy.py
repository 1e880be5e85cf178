"""An agent that looks its move up: a row of weights for each public history and hand."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from scat_env import NUM_ACTIONS, SMALL_GAMES, Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import NUM_CARDS, NUM_RANKS
from scat_env.contracts import Promise
from scat_env.rules import single_hands
from scat_env.surface import (
    NOBODY,
    Struct,
    as_int,
    bit,
    count_bits,
    kernel,
    logs_of,
    lowest_bit,
    ranks_in,
    rule,
    structs_of,
    unseen_cards,
    without_lowest,
)

from ..base import Agent, sample_actions
from .hands import PLAYERS, members_below, place_of
from .tree import PublicTree

FULL_WEIGHT = np.iinfo(np.uint8).max
_MISSING = -1


class Book(NamedTuple):
    """The play in one public tree. Its nodes are those where play goes on, in the tree's order."""

    branches: Array  # by node, the actions after which play goes on
    sizes: Array  # by node, how many views
    weights: Array  # by view, a byte for each legal action in turn

    @classmethod
    def of(cls, tree: PublicTree, weights: Array) -> "Book":
        nodes = tree.vectors.nodes
        movers, going_on = nodes["mover"], nodes["mover"] != NOBODY
        leads_on = np.where(going_on, 1 << nodes["action"].astype(np.int64), 0)
        branches = np.bitwise_or.reduceat(leads_on, nodes["first_child"][going_on])
        return cls(branches, nodes["size"][going_on, movers[going_on]], weights)


class _Index(NamedTuple):
    """Many books as one."""

    roots: Array  # by dealer and upcard
    branches: Array
    first_child: Array
    first_view: Array
    weights: Array


class StrategyAgent(Agent):
    """Plays one game from `books`, by dealer and upcard.

    An upcard without a book is played as the spade of its rank, with the two suits exchanged.
    """

    promises = Promise.THREAD_SAFE

    def __init__(self, rules: Rules, books: Mapping[tuple[int, int], Book], name: str) -> None:
        self.trained_rules, self.name = rules, name
        self._index = _index(books)

    def check_rules(self, rules: Rules) -> None:
        if single_hands(rules) != self.trained_rules:
            raise ValueError(f"{self.name} {differences(self.trained_rules, single_hands(rules))}")

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        self.check_rules(views.rules)
        weights = np.zeros((len(views), NUM_ACTIONS))
        _look_up(self._index, structs_of(views), logs_of(views), weights)
        return weights

    def act_batch(self, views: ViewBatch) -> Array:
        return sample_actions(self.action_probabilities_batch(views), views.chances)


def differences(made_for: Rules, asked: Rules) -> str:
    """Word how a game differs from the one that a strategy is for."""
    own, other = asdict(made_for), asdict(asked)

    def settings(options: dict[str, object]) -> str:
        shown = options | {"ranks": " ".join(made_for.ranks if options is own else asked.ranks)}
        return ", ".join(f"{name}={shown[name]!r}" for name in own if own[name] != other[name])

    game = next((name for name, rules in SMALL_GAMES.items() if rules == made_for), "a game")
    return f"was made for {game}, with {settings(own)}, and cannot play with {settings(other)}"


def _index(books: Mapping[tuple[int, int], Book]) -> _Index:
    roots = np.full((PLAYERS, NUM_CARDS), _MISSING)
    distinct = {id(book): book for book in books.values()}
    starts = np.cumsum([0, *(len(book.sizes) for book in distinct.values())])
    root_of = dict(zip(distinct, starts[:-1], strict=True))
    for deal, book in books.items():
        roots[deal] = root_of[id(book)]
    first_child = [
        root_of[key] + 1 + _starts(np.bitwise_count(book.branches)) for key, book in distinct.items()
    ]
    branches, sizes, weights = map(np.concatenate, zip(*distinct.values(), strict=True))
    return _Index(roots, branches, np.concatenate(first_child), _starts(sizes), weights)


def _starts(counts: Array) -> Array:
    return np.cumsum(counts, dtype=np.int64) - counts


@rule
def _exchanged(members: int, suit: int) -> int:
    """A set of cards or actions, with spades and this suit exchanged."""
    unlike = ranks_in(members, 0) ^ ranks_in(members, suit)
    return members ^ (unlike | unlike << (NUM_RANKS * suit))


@rule
def _find_row(index: _Index, view: Struct, log: Array, suit: int) -> int:
    public = view.public
    node = index.roots[public.dealer, public.upcard - NUM_RANKS * suit]
    for logged in log[: public.logged]:
        action = lowest_bit(_exchanged(bit(as_int(logged)), suit))
        node = index.first_child[node] + members_below(index.branches[node], action)
    hand, unseen = _exchanged(view.hand, suit), _exchanged(unseen_cards(public, 0), suit)
    return index.first_view[node] + place_of(hand, unseen)


@kernel
def _look_up(index: _Index, views: Array, logs: Array, probabilities: Array) -> None:
    for row in range(len(views)):
        view, public = views[row], views[row].public
        if view.legal == 0:
            continue
        if count_bits(view.legal) == 1:  # a 31 to show, or a finished hand: neither is in the books
            probabilities[row, lowest_bit(view.legal)] = 1.0
            continue
        suit = public.upcard // NUM_RANKS if index.roots[public.dealer, public.upcard] == _MISSING else 0
        weights, legal = index.weights[_find_row(index, view, logs[row], suit)], _exchanged(view.legal, suit)
        total = 0
        for slot in range(count_bits(legal)):
            total += weights[slot]
        for slot in range(count_bits(legal)):
            probabilities[row, lowest_bit(_exchanged(bit(lowest_bit(legal)), suit))] = weights[slot] / total
            legal = without_lowest(legal)
