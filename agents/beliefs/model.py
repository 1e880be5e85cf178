"""How likely a rival was to make its moves with each hand, carried forward one turn at a time.

Every order of the deck is as likely as any other. So a hand's weight is the chance of the moves that were
seen, summed over the ways to come to that hand. It needs only what is public; the viewer's own cards are
ruled out afterwards.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from scat_env import DRAW_STOCK, TAKE_DISCARD, Rules, View
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS, members
from scat_env.checks import real_number
from scat_env.rules import turn_order
from scat_env.runtime.seating import agent_name, resolve_agent
from scat_env.surface import NO_CARD, THIRTY_ONE, log_size

from .asking import Player, card_set, table_of
from .past import moves_played, public_past, score_all

NOISE = 0.02
_CACHE_BYTES = 1 << 28
_ENTRY_BYTES = 1_000  # beside its arrays


class Weighted(NamedTuple):
    hands: Array  # sets of cards
    weights: Array

    def where(self, kept: Array) -> "Weighted":
        return Weighted(self.hands[kept], self.weights[kept])

    def without(self, cards: int) -> "Weighted":
        return self.where(self.hands & cards == 0)


class RivalModel:
    """How the rivals are taken to play: as `agent` does, but for a share `noise` of moves made at random.

    `agent` is anything that `scat_agents.load` accepts, and its probabilities must follow from its view.
    The model remembers the hands that it has followed, so reuse it, and make a new one if the agent changes.
    """

    def __init__(self, agent: Any = "champion", noise: float = NOISE) -> None:
        self.noise: float = real_number("noise", noise, 0, 1)
        self.agent: Any = resolve_agent(agent)
        self.name: str = agent_name(self.agent)
        self._players: dict[Rules, Player] = {}
        self._cache: dict[Any, Weighted] = {}
        self._cached_bytes: int = 0

    def player(self, rules: Rules) -> Player:
        if rules not in self._players:
            self._players[rules] = Player(self.agent, rules)
        return self._players[rules]

    def weigh(self, view: View, seat: int) -> Weighted:
        """The hands that `seat` may hold as far as everybody knows, with weights on no fixed scale."""
        hand = _Hand(view, seat, self.player(view.rules), self.noise)
        key = view.rules, seat, hand.past[:1].tobytes(), hand.logs[0, log_size(view.rules) :].tobytes()
        state, done = None, 0
        for _, end in reversed(hand.turns):
            if state := self._cache.get((key, hand.actions[:end].tobytes())):
                done = end
                break
        state = state or hand.dealt()
        for start, end in hand.turns:
            if end > done:
                state = hand.after_turn(state.without(hand.thrown(done, start)), start, end)
                self._remember((key, hand.actions[:end].tobytes()), state)
                done = end
        return state.without(hand.thrown(done, len(hand.actions)))

    def _remember(self, key: Any, state: Weighted) -> None:
        if self._cached_bytes > _CACHE_BYTES:  # replaced and not changed, as other threads may be reading it
            entries = list(self._cache.items())
            self._cache = dict(entries[len(entries) // 2 :])
            self._cached_bytes = sum(_size(kept) for _, kept in entries[len(entries) // 2 :])
        self._cache[key] = state
        self._cached_bytes += _size(state)


def as_model(model: Any) -> RivalModel:
    return model if isinstance(model, RivalModel) else RivalModel(model)


def _size(state: Weighted) -> int:
    return _ENTRY_BYTES + state.hands.nbytes + state.weights.nbytes


class _Hand:
    """One seat's part in the public history of a hand. A moment is the count of actions before it."""

    def __init__(self, view: View, seat: int, player: Player, noise: float) -> None:
        self.view, self.seat, self.player, self.noise = view, seat, player, noise
        self.actions, self.past, self.logs = moves_played(view), public_past(view), table_of(view)[1]
        starts = np.flatnonzero((self.past["to_move"][:-1] == seat) & (self.actions >= NUM_CARDS))
        ends = starts + 1 + np.isin(self.actions[starts], (DRAW_STOCK, TAKE_DISCARD))
        self.turns = list(zip(starts.tolist(), ends.clip(max=len(self.actions)).tolist(), strict=True))

    def dealt(self) -> Weighted:
        view = self.view
        hands = _all_hands(view.rules.deck)
        state = Weighted(hands, np.ones(len(hands))).without(1 << view.upcard)
        order = turn_order(view.rules.num_players, view.dealer).index
        showing = view.phase == "show"
        if view.phase == "throw_down" or (showing and order(self.seat) > order(view.to_move or 0)):
            return state  # it has had no chance to show a 31
        return state.where(self._is_31(state.hands) == (showing and self.seat == view.to_move))

    def thrown(self, start: int, end: int) -> int:
        """The cards that were discarded between two moments."""
        return card_set(tuple({card for card in self.actions[start:end].tolist() if card < NUM_CARDS}))

    def after_turn(self, state: Weighted, start: int, end: int) -> Weighted:
        action, discard = self.actions[start], self.thrown(start, end)
        if action == TAKE_DISCARD:
            state = state.where(state.hands & discard == discard)
        state = self._after_choosing(state, start)
        if action == TAKE_DISCARD:
            state = Weighted(state.hands | 1 << int(self.past["top"][start]), state.weights)
        elif action == DRAW_STOCK:
            state = _after_drawing(state, self._possible_stock(start), discard)
        if discard:
            state = self._after_choosing(state, start + 1)
            state = Weighted(state.hands & ~discard, state.weights)
            state = state.where(~self._is_31(state.hands))  # or the hand would have ended
        return Weighted(state.hands, state.weights / state.weights.sum())

    def _after_choosing(self, state: Weighted, moment: int) -> Weighted:
        action, rows = int(self.actions[moment]), np.zeros(len(state.hands), np.int64)
        policy, legal = self.player.policy_with(self.past[moment:], self.logs, rows, state.hands)
        chosen = policy[np.arange(len(rows)), np.bitwise_count(legal & (1 << action) - 1)]
        chances = ((1 - self.noise) * chosen + self.noise / np.bitwise_count(legal)) * (legal >> action & 1)
        weights = state.weights * chances
        return Weighted(state.hands, weights).where(weights > 0)

    def _possible_stock(self, moment: int) -> int:
        """The cards not shown since the deal, or since a reshuffle put them in the stock."""
        reshuffles = np.flatnonzero(np.diff(self.past["stock_size"][: moment + 1]) > 0)
        if not len(reshuffles):
            return card_set(self.view.rules.deck) & ~(1 << self.view.upcard) & ~self.thrown(0, moment)
        last = int(reshuffles[-1])
        top = int(self.past["top"][last])
        pile = int(self.past["buried"][last]) | (0 if top == NO_CARD else 1 << top)
        return pile & ~(1 << int(self.past["top"][last + 1])) & ~self.thrown(last + 1, moment)

    def _is_31(self, hands: Array) -> Array:
        scores = np.empty_like(hands)
        score_all(self.past, hands, scores)
        return scores == THIRTY_ONE


@functools.lru_cache(maxsize=8)
def _all_hands(deck: tuple[int, ...]) -> Array:
    return (1 << np.array(list(itertools.combinations(deck, HAND_SIZE)), np.int64)).sum(axis=1)


def _after_drawing(state: Weighted, stock: int, discard: int) -> Weighted:
    """The hands of four cards that hold `discard`, which is a set of one card or of none."""
    held = state.hands & discard == discard
    free, forced = state.where(held), state.where(~held & bool(stock & discard))
    cards = 1 << np.array(members(stock), np.int64)
    rows, columns = np.nonzero(free.hands[:, None] & cards == 0)
    hands, places = np.unique(
        np.append(free.hands[rows] | cards[columns], forced.hands | discard), return_inverse=True
    )
    return Weighted(hands, np.bincount(places, np.append(free.weights[rows], forced.weights)).astype(float))
