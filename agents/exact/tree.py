"""The public tree under one dealer and one upcard, grown by the engine's own moves; and its size.

A node is a public history. It has a vector over hands for each seat, and all the vectors lie end to end
in one array. A "view" is a node and a hand of the seat to move there: an information state.
"""

from collections import defaultdict
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from scat_env import DRAW_STOCK, Game, Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS, parse_card
from scat_env.runtime.view import views_at
from scat_env.surface import (
    DISCARDING,
    DRAWING,
    NOBODY,
    OVER,
    TABLE,
    THIRTY_ONE,
    VIEW,
    Struct,
    as_int,
    bit,
    count_bits,
    hand_score,
    kernel,
    legal_moves,
    logs_of,
    lowest_bit,
    play,
    rule,
    struct,
    structs_of,
    tables_of,
    unseen_cards,
    without_lowest,
)

from .hands import (
    BEST_HAND,
    CHOOSE,
    PLAYERS,
    UNLESS_THIRTY_ONE,
    HandOrder,
    Payoffs,
    cards_of,
    hand_order,
    payoffs_of,
)

MAX_INFORMATION_STATES = 100_000_000
MAX_CARDS = 24  # one table has an entry for every set of cards
_BEYOND_COUNTING = 1e200
NO_SHOWDOWN = -1
NODE = struct(
    chance="f8",  # of the deal and the draws, for any one way in which the hands came about
    unseen="i8",
    known=("i8", PLAYERS),  # by seat, the cards that all know it holds
    moves="i8",  # the actions that some hand can play; there is a child for each, in order
    start=("i8", PLAYERS),  # of each seat's vector
    first_view="i8",
    first_child="i8",
    size=("i4", PLAYERS),
    hidden=("i1", PLAYERS),
    action="i1",  # the one that led here
    mover="i1",
    ending="i1",
    knocker="i1",
)


def _hand(*cards: str) -> int:
    return sum(1 << parse_card(card) for card in cards)


# The engine needs cards in each hand to make a move. Only a 31 would change what the public sees.
_STAND_IN, _OTHER_STAND_IN = _hand("2S", "3H", "4D"), _hand("2H", "3D", "4S")


class Vectors(NamedTuple):
    """What the compiled walks read."""

    nodes: Array  # parents before children, level by level
    standings: Array  # laid out as the vectors; 0 for four cards
    legal: Array  # by view; 0 where the hand is 31, and the game is over
    payoffs: Payoffs
    order: HandOrder


@rule
def span(node: Struct, seat: int) -> slice:
    """Where this seat's vector lies."""
    return slice(node.start[seat], node.start[seat] + node.size[seat])


class PublicTree:
    def __init__(self, rules: Rules, dealer: int, upcard: int) -> None:
        self.rules = rules
        levels, decisions = _grow(rules, dealer, upcard)
        nodes = _joined(levels)
        self.levels = list(pairwise(np.cumsum([0, *map(len, levels)]).tolist()))
        self._decisions = _joined([structs_of(views) for views in decisions])
        self._logs = np.concatenate([logs_of(views) for views in decisions])
        length, self.views = _lay_out(nodes)
        standings, legal = np.zeros(length, np.uint8), np.empty(self.views, np.int64)
        self.vectors = Vectors(nodes, standings, legal, payoffs_of(rules), hand_order(len(rules.deck) - 1))
        # By view: its hand, its place in the vectors, and its row of `_decisions`.
        self._hands, self.places, self._rows = np.empty((3, self.views), np.int64)
        _list_hands(self.vectors, self._decisions, self._hands, self.places, self._rows)

    def views_in(self, first: int, stop: int) -> slice:
        """The numbers of the views at these nodes."""
        starts = self.vectors.nodes["first_view"]
        return slice(starts[first], starts[stop] if stop < len(starts) else self.views)

    def view_batch(self, numbers: Array) -> ViewBatch:
        """These views, just as a table would show them to an agent."""
        rows = self._rows[numbers]
        structs = _as_bytes(self._decisions)[rows].reshape(-1).view(VIEW)
        structs["hand"], structs["legal"] = self._hands[numbers], self.vectors.legal[numbers]
        return ViewBatch(self.rules, structs, self._logs[rows])


def _as_bytes(structs: Array) -> Array:
    """NumPy copies bytes far faster than structs."""
    return structs.view(np.uint8).reshape(len(structs), structs.itemsize)


def _joined(parts: list[Array]) -> Array:
    return np.concatenate([_as_bytes(part) for part in parts]).reshape(-1).view(parts[0].dtype)


def _grow(rules: Rules, dealer: int, upcard: int) -> tuple[list[Array], list[ViewBatch]]:
    """Each level's nodes, and the mover's view, as yet without a hand, at each node where play goes on."""
    others = [card for card in rules.deck if card != upcard]
    game = Game(rules, 0, {"dealer": dealer, "deck": [*others[: PLAYERS * HAND_SIZE], upcard]})
    tables, logs = tables_of(game)
    tables["public"]["phase"], tables["public"]["to_move"] = DRAWING, 1 - dealer  # even if it dealt a 31
    nodes = np.zeros(1, NODE)
    deals = len(rules.deck) * comb(len(others), HAND_SIZE) * comb(len(others) - HAND_SIZE, HAND_SIZE)
    nodes["chance"] = 1 / deals
    _describe_root(tables, nodes)
    levels, decisions = [nodes], []
    while len(tables):
        movers = tables["public"]["to_move"].astype(np.int64)
        decisions.append(views_at(rules, tables, logs, np.arange(len(tables)), movers))
        count = int(np.bitwise_count(nodes["moves"]).sum())
        children, next_tables = np.zeros(count, NODE), np.empty(count, TABLE)
        next_logs = np.zeros((count, logs.shape[1]), np.int8)
        going_on = _play_all(nodes, tables, logs, children, next_tables, next_logs)
        nodes, tables, logs = children, next_tables[:going_on], next_logs[:going_on]
        levels.append(nodes)
    return levels, decisions


@rule
def _describe(public: Struct, node: Struct, hands_are_new: bool) -> None:
    node.unseen, node.mover, node.knocker = unseen_cards(public, 0), public.to_move, public.knocker
    for seat in range(PLAYERS):
        held = HAND_SIZE + (public.phase == DISCARDING and seat == public.to_move)
        node.known[seat] = public.seats[seat].took
        node.hidden[seat] = held - count_bits(node.known[seat])
        node.size[seat] = CHOOSE[count_bits(node.unseen), node.hidden[seat]]
    if public.phase == OVER:
        node.ending = public.last_ending
        return
    node.ending = UNLESS_THIRTY_ONE if hands_are_new else NO_SHOWDOWN
    may_hold = node.known[node.mover] | (node.unseen if node.hidden[node.mover] else 0)
    node.moves = legal_moves(public, may_hold if public.phase == DISCARDING else BEST_HAND)


@kernel
def _describe_root(tables: Array, nodes: Array) -> None:
    _describe(tables[0].public, nodes[0], True)


@rule
def _play_publicly(table: Struct, log: Array, action: int) -> None:
    discard = bit(action) if action < NUM_CARDS else 0
    for seat in range(PLAYERS):
        table.seats[seat].hand = _OTHER_STAND_IN if _STAND_IN & discard else _STAND_IN
    table.seats[table.public.to_move].hand |= discard
    play(table, log, action)


@kernel
def _play_all(
    nodes: Array, tables: Array, logs: Array, children: Array, next_tables: Array, next_logs: Array
) -> int:
    """Make every move at every node. Only nodes where play goes on have a table; returns how many do."""
    row = born = going_on = 0
    for node in nodes:
        moves = node.moves
        while moves:
            action, child = lowest_bit(moves), children[born]
            next_tables[going_on] = tables[row]
            for place in range(logs.shape[1]):
                next_logs[going_on, place] = logs[row, place]
            _play_publicly(next_tables[going_on], next_logs[going_on], action)
            _describe(next_tables[going_on].public, child, action < NUM_CARDS)
            child.action = action
            child.chance = node.chance / (tables[row].public.stock_size if action == DRAW_STOCK else 1)
            born += 1
            going_on += child.mover != NOBODY
            moves = without_lowest(moves)
        row += node.mover != NOBODY
    return going_on


@kernel
def _lay_out(nodes: Array) -> tuple[int, int]:
    """Number the vectors, views and children. Returns the length of all the vectors, and how many views."""
    length, views, children = 0, 0, 1
    for seat in range(PLAYERS):  # a walk serves one seat, so keep that seat's vectors together
        for node in nodes:
            node.start[seat] = length
            length += node.size[seat]
    for node in nodes:
        node.first_view, node.first_child = views, children
        views += 0 if node.mover == NOBODY else node.size[node.mover]
        children += count_bits(node.moves)
    return length, views


@kernel
def _list_hands(vectors: Vectors, decisions: Array, hands: Array, places: Array, rows: Array) -> None:
    rules, row = decisions[0].public.rules, 0
    for node in vectors.nodes:
        for seat in range(PLAYERS):
            patterns = vectors.order.patterns[node.hidden[seat]]
            for place in range(node.size[seat]):
                hand = node.known[seat] | cards_of(as_int(patterns[place]), node.unseen)
                score = hand_score(rules, hand) if count_bits(hand) == HAND_SIZE else 0
                vectors.standings[node.start[seat] + place] = vectors.payoffs.standings[score]
                if seat == node.mover:
                    view = node.first_view + place
                    hands[view], places[view], rows[view] = hand, node.start[seat] + place, row
                    vectors.legal[view] = (
                        0 if score == THIRTY_ONE else legal_moves(decisions[row].public, hand)
                    )
        row += node.mover != NOBODY


def count_information_states(rules: Rules) -> float:
    """The pairs of a public history and a hand for the seat to move, in one heads-up hand with one dealer.

    It counts without building the tree, so it includes the few pairs that a 31 or `min_knock` rules out.
    """
    cards, total = len(rules.deck), 0.0
    # Histories by the stock's size, and how many cards the mover and the other are known to hold.
    histories = {(cards - PLAYERS * HAND_SIZE - 1, 0, 0): float(cards)}
    for _ in range(rules.max_turns):
        later: dict[tuple[int, int, int], float] = defaultdict(float)
        for (stock, own, other), count in histories.items():
            unseen = stock + PLAYERS * HAND_SIZE - own - other
            for known in (own, other):  # this turn, and the other's last one after a knock
                total += count * (2 * comb(unseen, HAND_SIZE - known) + comb(unseen, HAND_SIZE + 1 - known))
            for left, taken in ((stock - 1, 0), (stock, 1)):
                if left and own + taken <= HAND_SIZE:
                    later[left, other, own + taken] += count * unseen
                if left and own:
                    later[left, other, own + taken - 1] += count * own
        histories = later
        if total > _BEYOND_COUNTING:
            break
    return total


def require_solvable(rules: Rules) -> None:
    """Refuse, at once, a game that the exact method cannot do."""
    obstacle = _obstacle(rules)
    if obstacle:
        raise ValueError(f"{obstacle}; `scat exploit AGENT` gives a lower bound in any game")


def _obstacle(rules: Rules) -> str | None:
    states = count_information_states(rules)
    size = f"over {_BEYOND_COUNTING:.0e}" if states > _BEYOND_COUNTING else f"about {states:.1e}"
    if states > MAX_INFORMATION_STATES or len(rules.deck) > MAX_CARDS:
        return (
            f"this game is too large for the exact method: one heads-up hand has {size} information states "
            f"and {len(rules.deck)} cards, and the limits are {MAX_INFORMATION_STATES:.0e} and {MAX_CARDS} "
            "(the games tiny, small and medium fit)"
        )
    unsupported = {
        "num_players": rules.num_players != PLAYERS,
        "episode": rules.episode != "hand",
        "stock_out": rules.stock_out == "reshuffle",
        "throw_down": rules.throw_down,
    }
    named = [f"{name}={getattr(rules, name)!r}" for name, refused in unsupported.items() if refused]
    return f"the exact method does not support {' or '.join(named)}" if named else None
