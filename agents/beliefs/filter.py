"""The filter over hidden hands: how likely a seat was to make its moves with each, turn by turn.

Every order of the deck is as likely as any other. So a hand's weight is the chance of the moves that were
seen, summed over the ways to come to that hand. It needs only what is public; the viewer's own cards are
ruled out afterwards.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from scat_env import DRAW_STOCK, TAKE_DISCARD, Game, Rules, View, ViewBatch
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, MAX_CHOICES, NUM_CARDS, members
from scat_env.checks import real_number
from scat_env.contracts import Method, abilities
from scat_env.rules import turn_order
from scat_env.runtime.seating import agent_name, check_can_play, resolve_agent
from scat_env.surface import (
    DRAWING,
    NO_CARD,
    PUBLIC,
    THIRTY_ONE,
    VIEW,
    as_int,
    bit,
    clear_table,
    count_bits,
    hand_score,
    kernel,
    left_of,
    legal_moves,
    log_of,
    log_row_of,
    log_size,
    new_tables,
    nth_member,
    play,
    public_of,
    structs_of,
)

from ..base import sample_actions
from ..exact.queries import CheckedPolicy

NOISE = 0.02
_ENTRY_BYTES = 1_000  # of the cache, beside its arrays
_MOST_ROWS = 4_096
_MOST_LOG_BYTES = 1 << 26  # a log grows with max_turns


class Weighted(NamedTuple):
    hands: Array  # sets of cards
    weights: Array

    def where(self, kept: Array) -> "Weighted":
        return Weighted(self.hands[kept], self.weights[kept])

    def without(self, cards: int) -> "Weighted":
        return self.where(self.hands & cards == 0)


class Player(CheckedPolicy):
    """An agent under one set of rules, asked what it would do with cards that it may hold."""

    refusal, advice = "cannot serve as a model", ""

    def __init__(self, agent: Any, rules: Rules) -> None:
        check_can_play(agent, rules)
        super().__init__(agent, rules)
        self.agent, self.rules = agent, rules
        self.batch = min(_MOST_ROWS, _MOST_LOG_BYTES // new_tables(rules, 1)[1].size)
        self._batched = abilities(agent).moves_by is Method.BATCHED
        game = Game(rules, 0)
        self.policy_at(game.view(game.to_move or 0))  # rollouts alone would not show that it has no policy

    def policy_at(self, view: View) -> Array:
        return self.policy(ViewBatch.of([view]))[0, : len(view.legal_actions)]

    def policy_with(self, publics: Array, logs: Array, rows: Array, hands: Array) -> Array:
        """The policy of the seat to move at `publics[rows[i]]`, if it holds `hands[i]`."""
        policy = np.empty((len(hands), MAX_CHOICES))
        for first in range(0, len(hands), self.batch):
            part = slice(first, first + self.batch)
            structs = np.empty(len(hands[part]), VIEW)
            _fill_views(publics, rows[part], hands[part], structs)
            policy[part] = self.policy(ViewBatch(self.rules, structs, logs[rows[part]]))
        return policy

    def act(self, views: ViewBatch) -> Array:
        if self._batched:
            return np.asarray(self.agent.act_batch(views), np.int64)
        chances = views.chances.copy()  # asking overwrites them
        actions = sample_actions(self.policy(views), chances)
        _name_actions(structs_of(views), actions)
        return actions


class HandFilter:
    """Weighs a seat's hands by the rules alone: each legal move is as likely with one hand as another."""

    cache_bytes = 1 << 24
    advice = "raise the samples"  # for when no cards fit

    def __init__(self) -> None:
        self._cache: dict[Any, Weighted] = {}
        self._cached_bytes = 0

    def likelihoods(self, history: "_History", moment: int, hands: Array, legal: Array) -> Array:
        """For each of the hands, and its set of legal moves, the chance of the move that was made."""
        return np.ones(len(hands))

    def weigh(self, view: View, seat: int) -> Weighted:
        """The hands that `seat` may hold as far as everybody knows, with weights on no fixed scale."""
        history = _History(view, seat, self)
        actions = history.actions
        key = view.rules, seat, history.past[:1].tobytes(), history.logs[0, log_size(view.rules) :].tobytes()
        state, done = None, 0
        for _, end in reversed(history.turns):
            if state := self._cache.get((key, actions[:end].tobytes())):
                done = end
                break
        state = state or history.dealt()
        for start, end in history.turns:
            if end > done:
                state = history.after_turn(state.without(history.thrown(done, start)), start, end)
                self._remember((key, actions[:end].tobytes()), state)
                done = end
        return state.without(history.thrown(done, len(actions)))

    def _remember(self, key: Any, state: Weighted) -> None:
        if self._cached_bytes > self.cache_bytes:  # replaced, as other threads may be reading it
            self._cache, self._cached_bytes = {}, 0
        self._cache[key] = state
        self._cached_bytes += _ENTRY_BYTES + state.hands.nbytes + state.weights.nbytes


class RivalModel(HandFilter):
    """How the rivals are taken to play: as `agent` does, but for a share `noise` of moves made at random.

    `agent` is anything that `scat_agents.load` accepts, and its probabilities must follow from its view.
    The model remembers the hands that it has followed, so reuse it, and make a new one if the agent changes.
    """

    cache_bytes = 1 << 28

    def __init__(self, agent: Any = "grandmaster", noise: float = NOISE) -> None:
        super().__init__()
        self.noise: float = real_number("noise", noise, 0, 1)
        self.agent: Any = resolve_agent(agent)
        self.name: str = agent_name(self.agent)
        self.advice = f"raise the noise ({self.noise:g}) of the model, {self.name}, or the samples"
        self._players: dict[Rules, Player] = {}

    def player(self, rules: Rules) -> Player:
        """Return the agent's policy under these `rules`. Raises AgentError if that cannot be known."""
        if rules not in self._players:
            self._players[rules] = Player(self.agent, rules)
        return self._players[rules]

    def likelihoods(self, history: "_History", moment: int, hands: Array, legal: Array) -> Array:
        player, rows = self.player(history.view.rules), np.zeros(len(hands), np.int64)
        policy = player.policy_with(history.past[moment:], history.logs, rows, hands)
        places = np.bitwise_count(legal & (1 << int(history.actions[moment])) - 1)
        return (1 - self.noise) * policy[np.arange(len(hands)), places] + self.noise / np.bitwise_count(legal)

    def __getstate__(self) -> dict[str, Any]:
        return {"agent": self.agent, "noise": self.noise}

    def __setstate__(self, state: dict[str, Any]) -> None:
        RivalModel.__init__(self, state["agent"], state["noise"])


def as_model(model: Any) -> RivalModel:
    return model if isinstance(model, RivalModel) else RivalModel(model)


class _History:
    """One seat's part in the public history of a hand. A moment is the count of actions before it."""

    def __init__(self, view: View, seat: int, model: HandFilter) -> None:
        self.view, self.seat, self.model = view, seat, model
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
        legal = np.empty_like(state.hands)
        _find_legal_moves(self.past[moment:], state.hands, legal)
        allowed = legal >> int(self.actions[moment]) & 1 == 1
        hands, weights = state.where(allowed)
        weights = weights * self.model.likelihoods(self, moment, hands, legal[allowed])
        return Weighted(hands, weights).where(weights > 0)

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


def card_set(cards: tuple[int, ...]) -> int:
    return sum(1 << card for card in cards)


@kernel
def _fill_views(publics: Array, rows: Array, hands: Array, views: Array) -> None:
    for place in range(len(views)):
        view, public = views[place], publics[rows[place]]
        view.public = public
        view.seat, view.hand, view.chance = public.to_move, hands[place], 0.0
        view.legal = legal_moves(public, hands[place])


@kernel
def _name_actions(views: Array, places: Array) -> None:
    """From a place among the legal actions to the action."""
    for row in range(len(views)):
        places[row] = nth_member(views[row].legal, places[row])


def table_of(view: View) -> tuple[Array, Array]:
    """A batch of one table and its log, with the view's own cards and nobody else's."""
    tables, logs = new_tables(view.rules, 1)
    tables["public"] = public_of(view)
    tables["seats"]["hand"][0, view.seat] = card_set(view.hand)
    logs[0, : len(log_row_of(view))] = log_row_of(view)
    return tables, logs


def moves_played(view: View) -> Array:
    """This hand's actions since the players looked at their cards."""
    blind = sum(view.in_game) if view.rules.throw_down else 0
    return log_of(view)[blind:].astype(np.int64)


def public_past(view: View) -> Array:
    """What was common knowledge: the PUBLIC struct before each of those moves, and then the present one."""
    actions = moves_played(view)
    past = np.empty(len(actions) + 1, PUBLIC)
    _replay(*table_of(view), actions, past)
    past[-1] = public_of(view)
    return past


@kernel
def _replay(tables: Array, logs: Array, actions: Array, past: Array) -> None:
    table = tables[0]
    public, blind_moves = table.public, table.public.logged - len(actions)
    clear_table(table)
    public.logged, public.top, public.phase = blind_moves, public.upcard, DRAWING
    public.to_move = left_of(public, as_int(public.dealer))
    public.stock_size = count_bits(public.rules.deck) - HAND_SIZE * count_bits(public.in_game) - 1
    for move in range(len(actions)):
        past[move] = public
        # The hidden cards change nothing public until the hand ends, and this one has not.
        table.seats[public.to_move].hand = bit(actions[move]) if actions[move] < NUM_CARDS else 0
        play(table, logs[0], actions[move])


@kernel
def score_all(past: Array, hands: Array, scores: Array) -> None:
    for row in range(len(hands)):
        scores[row] = hand_score(past[0].rules, hands[row])


@kernel
def _find_legal_moves(past: Array, hands: Array, legal: Array) -> None:
    for row in range(len(hands)):
        legal[row] = legal_moves(past[0], hands[row])
