"""Expectimax over all that can still happen in a heads-up hand, where that is little enough.

A node is what the searching seat would know: a table with its own cards. It carries the hands that the
rival may hold there, each weighted by the chance of coming to it. The seat has one move for all of them,
so it never plays as if it saw the rival's cards. The tree grows by one action at a time.
"""

from typing import NamedTuple

import numpy as np

from scat_env import DRAW_STOCK, View
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, MAX_CHOICES, NUM_ACTIONS, NUM_CARDS
from scat_env.surface import (
    DRAWING,
    NO_CARD,
    TABLE,
    as_int,
    bit,
    count_bits,
    kernel,
    legal_moves,
    lowest_bit,
    nth_member,
    play,
    stack_array,
    struct,
    without_lowest,
)

from .filter import Player, table_of
from .posterior import Belief
from .rollouts import lives_won, put_on_stock, stock_of

MOST_OUTCOMES = 300_000
_HANDS_TO_A_NODE = 20  # about what a node costs, however few it carries
# `choice` is the place of the searching seat's action among its legal ones, and 0 after a rival's.
_BRANCH = struct(parent="i8", choice="i8", action="i8")
_HOLDING = struct(node="i8", hand="i8", weight="f8")
_OUTCOMES = NUM_ACTIONS + NUM_CARDS  # an action, or a card that the searching seat draws


class Endgame(NamedTuple):
    """Each legal move's value in lives."""

    best: Array  # if the seat plays perfectly afterwards
    usual: Array  # if it plays by its policy afterwards


class _Level(NamedTuple):
    payoffs: Array  # [node, choice], from the hands that end at once
    policy: Array  # [node, choice]
    choices: Array  # by node, how many it has
    branches: Array  # for each node of the next level


def is_small(belief: Belief) -> bool:
    """Whether the hand has about MOST_OUTCOMES ways to go on, or fewer."""
    view = belief.view
    if not belief.exact or view.phase == "throw_down":
        return False
    draws = view.stock_size + (view.rules.stock_out == "reshuffle") * len(view.buried)
    own_turn, rivals_turn = MAX_CHOICES * (draws + 1), draws + HAND_SIZE  # it mostly has one move for a hand
    outcomes = max(len(belief.chances), _HANDS_TO_A_NODE) * (
        own_turn if view.phase == "draw" else MAX_CHOICES
    )
    for turn in range(1, view.rules.max_turns - view.turn if view.knocker is None else 0):
        outcomes *= rivals_turn if turn % 2 else own_turn
        if outcomes > MOST_OUTCOMES:
            break
    return outcomes <= MOST_OUTCOMES


def solve_endgame(belief: Belief, own: Player, rival: Player) -> Endgame:
    view: View = belief.view
    seat, other = view.seat, belief.rivals[0]
    tables, logs = table_of(view)
    holdings = np.zeros(len(belief.chances), _HOLDING)
    holdings["hand"], holdings["weight"] = belief.deals[:, other], belief.chances
    histories, levels = np.zeros(1, np.int64), []  # nodes with one public history have the same number
    while len(tables):
        publics = np.empty(len(tables), tables["public"].dtype)
        choices = np.ones(len(tables), np.int64)
        _describe(tables, seat, publics, choices)
        mine = publics["to_move"] == seat
        policy = np.zeros((len(tables), MAX_CHOICES))
        policy[:, 0] = 1
        nodes = np.flatnonzero(mine)
        policy[nodes] = own.policy_with(publics, logs, nodes, tables["seats"]["hand"][nodes, seat])

        chances = np.ones((len(holdings), MAX_CHOICES))
        asked = np.flatnonzero(~mine[holdings["node"]])
        nodes, hands = holdings["node"][asked], holdings["hand"][asked]
        firsts, places = _distinct(histories[nodes], hands)
        chances[asked] = rival.policy_with(publics, logs, nodes[firsts], hands[firsts])[places]

        # The most outcomes of one holding. Over all of a node's holdings, the rival's cards may come up too.
        widths = np.where(publics["phase"] == DRAWING, publics["stock_size"], 0) + MAX_CHOICES
        most_held = int(widths[holdings["node"]].sum())
        most_nodes = (
            min(int(publics["stock_size"].sum()) + (MAX_CHOICES + HAND_SIZE) * len(tables), most_held) + 1
        )
        children, branches = np.empty(most_nodes, TABLE), np.empty(most_nodes, _BRANCH)
        onward, payoffs = np.empty(most_held, _HOLDING), np.zeros_like(policy)
        grown, held = _grow(
            tables, logs[0].copy(), holdings, chances, seat, other, children, branches, onward, payoffs
        )
        tables, branches, onward = children[:grown], branches[:grown], onward[:held]
        levels.append(_Level(payoffs, policy, choices, branches))

        parents, actions = branches["parent"], branches["action"]
        logs = logs[parents]
        logs[np.arange(grown), publics["logged"][parents]] = actions
        histories = np.unique(histories[parents] * NUM_ACTIONS + actions, return_inverse=True)[1]
        firsts, places = _distinct(onward["node"], onward["hand"])
        holdings = onward[firsts]
        holdings["weight"] = np.bincount(places, onward["weight"])
    return _back_up(levels)


def _distinct(groups: Array, hands: Array) -> tuple[Array, Array]:
    """An index for each distinct pair, sorted by group, and each pair's place among those."""
    numbers = np.unique(hands, return_inverse=True)[1]
    return np.unique(groups * len(hands) + numbers, return_index=True, return_inverse=True)[1:]


def _back_up(levels: list[_Level]) -> Endgame:
    best = usual = np.zeros(0)
    for payoffs, policy, choices, branches in reversed(levels):
        places = branches["parent"] * MAX_CHOICES + branches["choice"]
        by_best, by_usual = (
            payoffs + np.bincount(places, below, payoffs.size).reshape(payoffs.shape)
            for below in (best, usual)
        )
        best = np.where(np.arange(MAX_CHOICES) < choices[:, None], by_best, -np.inf).max(axis=1)
        usual = (policy * by_usual).sum(axis=1)
    return Endgame(by_best[0, : choices[0]], by_usual[0, : choices[0]])


@kernel
def _describe(tables: Array, seat: int, publics: Array, choices: Array) -> None:
    """Each table's PUBLIC struct; and where `seat` is to move, how many moves it has."""
    for row in range(len(tables)):
        table = tables[row]
        publics[row] = table.public
        if table.public.to_move == seat:
            choices[row] = count_bits(legal_moves(table.public, table.seats[seat].hand))


@kernel
def _grow(
    tables: Array,
    log: Array,
    holdings: Array,
    chances: Array,
    seat: int,
    other: int,
    children: Array,
    branches: Array,
    onward: Array,
    payoffs: Array,
) -> tuple[int, int]:
    """Play every action and draw from every holding. Returns how many children and holdings that made."""
    child_by_outcome, grown, held, node = stack_array(_OUTCOMES, np.int64), 0, 0, -1
    for row in range(len(holdings)):
        holding = holdings[row]
        if holding.node != node:
            node = holding.node
            for outcome in range(_OUTCOMES):
                child_by_outcome[outcome] = -1
        parent = tables[node]
        parent.seats[other].hand = holding.hand
        public, mine = parent.public, parent.public.to_move == seat
        legal = legal_moves(public, parent.seats[public.to_move].hand)
        for place in range(count_bits(legal)):
            action, choice = nth_member(legal, place), place if mine else 0
            cards = stock_of(parent) if action == DRAW_STOCK else bit(as_int(0))
            weight = holding.weight * chances[row, place] / count_bits(cards)
            while cards and weight > 0:
                card = lowest_bit(cards) if action == DRAW_STOCK else NO_CARD
                cards = without_lowest(cards)
                children[grown] = parent  # the first free row serves as scratch, until it is kept
                table = children[grown]
                if card != NO_CARD:
                    put_on_stock(table, card)
                play(table, log, action)
                if table.public.hands != public.hands:
                    payoffs[node, choice] += weight * lives_won(table.public, seat, as_int(public.in_game))
                    continue
                outcome = NUM_ACTIONS + card if mine and card != NO_CARD else action
                if child_by_outcome[outcome] < 0:
                    child_by_outcome[outcome] = grown
                    branch = branches[grown]
                    branch.parent, branch.choice, branch.action = node, choice, action
                    grown += 1
                kept = onward[held]
                kept.node, kept.hand, kept.weight = child_by_outcome[outcome], table.seats[other].hand, weight
                held += 1
    return grown, held
