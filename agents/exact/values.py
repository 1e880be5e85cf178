"""Counterfactual values in a public tree: reach goes down it, and values come back up.

A hand's `reach` is the product of its own seat's action probabilities, summed over all the ways of coming
to hold it: nobody else can tell a drawn card from a dealt one. Its `value` is what it wins from all the
rival's hands that share no card with it, weighted by their reach and by chance.
A `policy` has a row for each view, with the probability of each legal action in turn.
"""

import numpy as np

from scat_env import DRAW_STOCK
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, MAX_CHOICES
from scat_env.surface import Struct, as_int, bit, count_bits, has, kernel, lowest_bit, rule, without_lowest

from .hands import PARTS_IN, members_below, with_gap
from .tree import NO_SHOWDOWN, PublicTree, Vectors, span

_PAIRS_PER_TALLY = 4  # about how many pairs of hands cost as much as one entry of the tally


class Walker:
    """The arrays that walks of one tree work in."""

    def __init__(self, tree: PublicTree) -> None:
        self.tree = tree
        self.reach, self.values = np.zeros((2, len(tree.vectors.standings)))
        self.action_values = np.zeros((tree.views, MAX_CHOICES))
        # A number for each part of a hand and each standing.
        self._tally = np.zeros((len(tree.vectors.order.signs), tree.vectors.payoffs.thirty_one + 1))
        root = tree.vectors.nodes[0]
        self._dealt = [
            slice(start, start + size) for start, size in zip(root["start"], root["size"], strict=True)
        ]
        for hands in self._dealt:
            self.reach[hands] = 1

    def spread(self, seat: int, policy: Array, nodes: tuple[int, int] | None = None) -> None:
        """Pass the seat's reach from these nodes, or all, to their children."""
        _spread(self.tree.vectors, seat, policy, self.reach, *(nodes or (0, len(self.tree.vectors.nodes))))

    def value(self, seat: int, policy: Array | None = None) -> float:
        """This tree's share of what the seat wins from the rival's reach, by `policy` or else at best.

        It leaves the value of each of the seat's actions in `action_values`.
        """
        best = policy is None
        policy = self.action_values if policy is None else policy
        _back_up(
            self.tree.vectors, seat, best, policy, self.reach, self.values, self.action_values, self._tally
        )
        return float(self.values[self._dealt[seat]].sum())


@rule
def _revealed(node: Struct, child: Struct) -> int:
    """The bit, in the node's patterns, of the hidden card that was discarded; or 0."""
    card = node.unseen & ~child.unseen
    return bit(members_below(node.unseen, lowest_bit(card))) if card else 0


@rule
def _share(vectors: Vectors, policy: Array, view: int, action: int) -> float:
    legal = vectors.legal[view]
    return policy[view, members_below(legal, action)] if has(legal, action) else 0.0


@rule
def _spread_own_move(vectors: Vectors, node: Struct, child: Struct, policy: Array, reach: Array) -> None:
    seat, action, gap = as_int(node.mover), as_int(child.action), _revealed(node, child)
    before, after = reach[span(node, seat)], reach[span(child, seat)]
    patterns, places = vectors.order.patterns[child.hidden[seat]], vectors.order.places
    for place in range(len(after)):
        pattern, total = as_int(patterns[place]), 0.0
        if action == DRAW_STOCK:
            rest = pattern
            while rest:  # any of the hidden cards may be the one drawn
                source = as_int(places[pattern & ~bit(lowest_bit(rest))])
                total += before[source] * _share(vectors, policy, node.first_view + source, action)
                rest = without_lowest(rest)
        else:
            source = as_int(places[with_gap(pattern, gap) | gap])
            total = before[source] * _share(vectors, policy, node.first_view + source, action)
        after[place] = total


@rule
def _spread_rivals_move(vectors: Vectors, node: Struct, child: Struct, seat: int, reach: Array) -> None:
    before, after, gap = reach[span(node, seat)], reach[span(child, seat)], _revealed(node, child)
    patterns, standings = vectors.order.patterns[child.hidden[seat]], vectors.standings[span(child, seat)]
    for place in range(len(after)):
        source = vectors.order.places[with_gap(as_int(patterns[place]), gap)]
        after[place] = 0.0 if standings[place] == vectors.payoffs.thirty_one else before[source]


@kernel
def _spread(vectors: Vectors, seat: int, policy: Array, reach: Array, first: int, stop: int) -> None:
    for node in vectors.nodes[first:stop]:
        for child in vectors.nodes[node.first_child : node.first_child + count_bits(node.moves)]:
            if node.mover == seat:
                _spread_own_move(vectors, node, child, policy, reach)
            else:
                _spread_rivals_move(vectors, node, child, seat, reach)


@rule
def _gather_own_move(vectors: Vectors, node: Struct, child: Struct, values: Array, by_action: Array) -> None:
    seat, action, gap = as_int(node.mover), as_int(child.action), _revealed(node, child)
    after = values[span(child, seat)]
    patterns, places = vectors.order.patterns[child.hidden[seat]], vectors.order.places
    for place in range(len(after)):
        pattern = as_int(patterns[place])
        if action == DRAW_STOCK:
            rest = pattern
            while rest:
                view = node.first_view + places[pattern & ~bit(lowest_bit(rest))]
                by_action[view, members_below(vectors.legal[view], action)] += after[place]
                rest = without_lowest(rest)
        else:
            view = node.first_view + places[with_gap(pattern, gap) | gap]
            if has(vectors.legal[view], action):
                by_action[view, members_below(vectors.legal[view], action)] = after[place]


@rule
def _gather_rivals_move(vectors: Vectors, node: Struct, child: Struct, seat: int, values: Array) -> None:
    before, after, gap = values[span(node, seat)], values[span(child, seat)], _revealed(node, child)
    patterns, standings = vectors.order.patterns[child.hidden[seat]], vectors.standings[span(child, seat)]
    for place in range(len(after)):
        source = vectors.order.places[with_gap(as_int(patterns[place]), gap)]
        before[source] += 0.0 if standings[place] == vectors.payoffs.thirty_one else after[place]


@rule
def _choose(vectors: Vectors, node: Struct, best: bool, policy: Array, by_action: Array, own: Array) -> None:
    for place in range(len(own)):
        view = node.first_view + place
        value = by_action[view, 0] if best and vectors.legal[view] else 0.0
        for slot in range(count_bits(vectors.legal[view])):
            worth = by_action[view, slot]
            value = max(value, worth) if best else value + policy[view, slot] * worth
        own[place] = value


@kernel
def _back_up(
    vectors: Vectors,
    seat: int,
    best: bool,
    policy: Array,
    reach: Array,
    values: Array,
    by_action: Array,
    tally: Array,
) -> None:
    for number in range(len(vectors.nodes) - 1, -1, -1):
        node = vectors.nodes[number]
        own = values[span(node, seat)]
        children = vectors.nodes[node.first_child : node.first_child + count_bits(node.moves)]
        if node.mover == seat:
            by_action[node.first_view : node.first_view + len(own)] = 0.0
            for child in children:
                _gather_own_move(vectors, node, child, values, by_action)
            _choose(vectors, node, best, policy, by_action, own)
        else:
            own[:] = 0.0
            for child in children:
                _gather_rivals_move(vectors, node, child, seat, values)
        if node.ending != NO_SHOWDOWN:
            _add_showdown(vectors, node, seat, reach, own, tally)


@rule
def _add_by_pairs(vectors: Vectors, node: Struct, seat: int, rivals_reach: Array, own: Array) -> None:
    rival, rewards = 1 - seat, vectors.payoffs.rewards[node.ending, node.knocker, seat]
    patterns, standings = vectors.order.patterns[node.hidden[seat]], vectors.standings[span(node, seat)]
    for held in range(len(rivals_reach)):
        if rivals_reach[held]:
            weight, taken = node.chance * rivals_reach[held], vectors.order.patterns[node.hidden[rival], held]
            pays = rewards[vectors.standings[node.start[rival] + held]]
            for place in range(len(own)):
                own[place] += weight * pays[standings[place]] * (patterns[place] & taken == 0)


@rule
def _tally_reach(vectors: Vectors, node: Struct, rival: int, reach: Array, tally: Array) -> None:
    """The reach of the rival's hands that hold each part, by their standing."""
    standings, parts = vectors.standings[span(node, rival)], vectors.order.parts[node.hidden[rival]]
    count = PARTS_IN[node.hidden[rival]]
    for place in range(len(reach)):
        weight, standing = reach[place], standings[place]
        if weight:
            for which in range(count):
                tally[parts[place, which], standing] += weight


@rule
def _to_winnings(row: Array, rewards: Array, factor: float) -> None:
    """From the rival's reach at each standing to what each standing wins from all of that reach.

    Short of 31, a reward depends only on whether the rival is lower, level or higher.
    """
    top = len(row) - 1
    lower, higher, thirty_ones = 0.0, 0.0, row[top]
    for own in range(top):
        higher += row[own]
    if higher == 0 and thirty_ones == 0:
        return
    for own in range(top):
        level = row[own]
        higher -= level
        won = lower * rewards[0, own] + level * rewards[own, own] + higher * rewards[own + 1, own]
        row[own] = factor * (won + thirty_ones * rewards[top, own])
        lower += level
    row[top] = factor * (lower * rewards[0, top] + thirty_ones * rewards[top, top])


@rule
def _add_by_parts(
    vectors: Vectors, node: Struct, seat: int, rivals_reach: Array, own: Array, tally: Array
) -> None:
    rival, rewards = 1 - seat, vectors.payoffs.rewards[node.ending, node.knocker, seat]
    all_parts = PARTS_IN[count_bits(node.unseen)]
    tally[:all_parts] = 0.0
    _tally_reach(vectors, node, rival, rivals_reach, tally)
    for part in range(all_parts):
        _to_winnings(tally[part], rewards, node.chance * vectors.order.signs[part])
    standings, parts = vectors.standings[span(node, seat)], vectors.order.parts[node.hidden[seat]]
    count = PARTS_IN[node.hidden[seat]]
    may_share_three = node.hidden[seat] == node.hidden[rival] == HAND_SIZE
    for place in range(len(own)):
        standing = standings[place]
        won = -node.chance * rivals_reach[place] * rewards[standing, standing] if may_share_three else 0.0
        for which in range(count):
            won += tally[parts[place, which], standing]
        own[place] += won


@rule
def _add_showdown(vectors: Vectors, node: Struct, seat: int, reach: Array, own: Array, tally: Array) -> None:
    """Add to `own` what each hand wins here from the rival's hands that share no card with it.

    Where hands are few, each pair is tried. Otherwise inclusion and exclusion take linear time: all the
    rival's hands, less those with each of its cards, plus those with each pair, less the one with all three.
    """
    rivals_reach, possible = reach[span(node, 1 - seat)], 0
    for place in range(len(rivals_reach)):
        possible += rivals_reach[place] != 0
    if possible * len(own) < _PAIRS_PER_TALLY * PARTS_IN[count_bits(node.unseen)] * tally.shape[1]:
        _add_by_pairs(vectors, node, seat, rivals_reach, own)
    else:
        _add_by_parts(vectors, node, seat, rivals_reach, own, tally)
