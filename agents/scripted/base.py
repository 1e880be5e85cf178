"""Agents whose choice is a compiled rule, and the habits of chance that they can be given."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from scat_env import DRAW_STOCK, KNOCK, TAKE_DISCARD, ViewBatch
from scat_env.arrays import Array
from scat_env.checks import real_number
from scat_env.surface import (
    DISCARDING,
    HALVES_PER_POINT,
    NOBODY,
    CompiledPolicy,
    RememberingPolicy,
    SeatView,
    as_int,
    best_score_after_discard,
    bit,
    card_points,
    count_bits,
    hand_score,
    has,
    logs_of,
    lowest_bit,
    nth_member,
    rule,
    shared_rule,
    structs_of,
    without_lowest,
)

from ..base import Agent, Stateful

STRONG_HAND = 20  # points, for a tell
_ANY, _MISTAKES, _BLUFF, _FEINT, _TELL = range(5)


class ScriptedAgent(Agent):
    """Seated at a table, it runs inside the engine's loop."""

    @abstractmethod
    def compiled_policy(self) -> CompiledPolicy:
        """The result of `make_policy` for this agent's rule and parameters."""

    def act_batch(self, views: ViewBatch) -> Array:
        return self.compiled_policy().act(structs_of(views), logs_of(views))


class RememberingAgent(Stateful):
    """A compiled agent with notes. Outside the loop they are its state, so it plays the same there."""

    notes = 0

    def initial_state(self, rng: np.random.Generator) -> Array:
        return np.zeros(self.notes, np.float32)

    def act_with_states(self, views: ViewBatch, states: list[Array]) -> tuple[Array, Sequence[Array]]:
        notes = np.array(states, np.float32).reshape(len(views), self.notes)
        return self.compiled_policy().act(structs_of(views), logs_of(views), notes), list(notes)

    @abstractmethod
    def compiled_policy(self) -> RememberingPolicy:
        """The result of `make_remembering_policy`, with as many notes as `notes` says."""


@rule
def _telling_discard(view: SeatView, card: int, honest: bool) -> int:
    """Of the discards that keep the same score, the highest from a strong hand and the lowest from a weak."""
    rules, rest = view.public.rules, view.legal
    score = hand_score(rules, view.hand & ~bit(card))
    sign = 1 if (score >= STRONG_HAND * HALVES_PER_POINT) == honest else -1
    while rest:
        other, rest = lowest_bit(rest), without_lowest(rest)
        keeps_as_much = hand_score(rules, view.hand & ~bit(other)) == score
        if keeps_as_much and sign * (card_points(other) - card_points(card)) > 0:
            card = other
    return card


@shared_rule
def _quirky(view: SeatView, quirks: Array, chance: float, action: int) -> int:
    public, mistakes, bluff = view.public, quirks[_MISTAKES], quirks[_BLUFF]
    if chance < mistakes:
        choices = count_bits(view.legal)
        return nth_member(view.legal, min(int(chance / mistakes * choices), choices - 1))
    chance = (chance - mistakes) / (1 - mistakes)
    if public.phase == DISCARDING:
        return _telling_discard(view, action, quirks[_TELL] > 0) if chance < abs(quirks[_TELL]) else action
    if action != DRAW_STOCK or public.knocker != NOBODY:
        return action
    if chance < bluff:
        return KNOCK if has(view.legal, as_int(KNOCK)) else action
    if chance < bluff + (1 - bluff) * quirks[_FEINT]:
        with_top = best_score_after_discard(public.rules, view.hand | bit(as_int(public.top)), view.hand)
        return TAKE_DISCARD if with_top >= hand_score(public.rules, view.hand) else action
    return action


@rule
def with_quirks(view: SeatView, quirks: Array, chance: float, action: int) -> int:
    """The move that is made in place of `action`. `quirks` begins with an agent's `quirk_parameters`."""
    return _quirky(view, quirks, chance, action) if quirks[_ANY] else action


class QuirkyAgent(ScriptedAgent):
    """An agent whose rule draws on chance only through `with_quirks`. docs/opponents.md defines each."""

    mistakes = bluff = feint = tell = 0.0

    def set_quirks(self, mistakes: float, bluff: float, feint: float, tell: float) -> None:
        self.mistakes = real_number("mistakes", mistakes, 0, 1)
        self.bluff = real_number("bluff", bluff, 0, 1)
        self.feint = real_number("feint", feint, 0, 1)
        self.tell = real_number("tell", tell, -1, 1)

    @property
    def quirk_parameters(self) -> list[float]:
        quirks = [self.mistakes, self.bluff, self.feint, self.tell]
        return [any(quirks), *quirks]

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        """Exact: mistakes apart, the move is the same all over each of a few ranges of its chance."""
        if not self.quirk_parameters[_ANY]:
            return super().action_probabilities_batch(views)
        masks, rows = views.masks(), np.arange(len(views))
        probabilities = self.mistakes * masks / masks.sum(axis=1, keepdims=True)
        asked = ViewBatch(views.rules, structs_of(views).copy(), logs_of(views))
        edges = {0.0, self.bluff, self.bluff + (1 - self.bluff) * self.feint, abs(self.tell), 1.0}
        for low, high in pairwise(sorted(edges) if self.mistakes < 1 else []):
            asked.chances[:] = self.mistakes + (1 - self.mistakes) * (low + high) / 2
            probabilities[rows, self.act_batch(asked)] += (1 - self.mistakes) * (high - low)
        return probabilities
