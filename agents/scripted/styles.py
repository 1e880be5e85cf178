"""Rivals that change their style in the course of a match or a series."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from scat_env import Rules, ViewBatch
from scat_env.arrays import Array
from scat_env.checks import real_number, whole_number
from scat_env.contracts import Promise, abilities
from scat_env.rules import MAX_HANDS
from scat_env.runtime.seating import agent_name, check_can_play, compiled_policy_of, resolve_agent
from scat_env.surface import (
    CompiledPolicy,
    Mind,
    RememberingPolicy,
    SeatView,
    ask_style,
    has_past,
    logs_of,
    make_remembering_policy,
    rule,
    structs_of,
    tally_of,
)

from .base import RememberingAgent, ScriptedAgent

MAX_STYLES = 64
_RATE, _BOUNDS = range(2)  # a Counter's parameters
_HANDS_SEEN, _KNOCKS_SEEN, _SHARE, _NOTES = range(4)


def _styles(given: Any) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"styles must be a list of agents, such as ['reckless', 'cautious'], not {given!r}")
    # Copies, as a network withdraws its compiled policy if its owner changes it.
    styles = [copy.copy(resolve_agent(style)) for style in given]
    whole_number("the number of styles", len(styles), 2, MAX_STYLES)
    _policies(styles)
    return styles


def _policies(styles: Sequence[Any]) -> list[CompiledPolicy]:
    policies = []
    for style in styles:
        policy = compiled_policy_of(style)
        if policy is None or isinstance(policy, RememberingPolicy):
            raise ValueError(
                "a style must be a scripted agent or a saved suit network that does not itself change "
                f"or read habits, and {agent_name(style)} is not"
            )
        policies.append(policy)
    return policies


class _Styled:
    styles: list[Any]

    @property
    def made_of(self) -> list[Any]:
        return self.styles

    def check_rules(self, rules: Rules) -> None:
        for style in self.styles:
            check_can_play(style, rules)


@rule
def choose_by_hand(view: SeatView, parameters: Array, chance: float, mind: Mind) -> int:
    """The parameters are the hands at which each style's turn ends."""
    hand, style = view.public.hands % int(parameters[len(mind.styles) - 1]), 0
    while hand >= parameters[style]:
        style += 1
    return ask_style(mind.styles[style], view, chance)


class SwitcherAgent(_Styled, ScriptedAgent):
    """Plays its styles in turn, by the number of the hand, and then begins again.

    Args:
        styles: Scripted agents or saved suit networks, or their names.
        every: How many hands each style lasts; or a list with a number for each.

    Raises:
        ValueError: If a style cannot run in the compiled loop, or a number is out of range.
    """

    name = "switcher"
    promises = Promise.NOTHING  # as much as its styles

    def __init__(
        self, styles: Iterable[Any] = ("reckless", "cautious"), every: int | Sequence[int] = 25
    ) -> None:
        self.styles = _styles(styles)
        lengths = list(every) if isinstance(every, list | tuple) else [every] * len(self.styles)
        if len(lengths) != len(self.styles):
            raise ValueError(f"every must be one number, or one for each of the {len(self.styles)} styles")
        self._ends = np.cumsum([whole_number("every", length, 1, MAX_HANDS) for length in lengths])
        self.promises = Promise.THREAD_SAFE | Promise.PURE
        for style in self.styles:
            self.promises &= abilities(style).promises

    def compiled_policy(self) -> CompiledPolicy:
        return make_remembering_policy(choose_by_hand, self._ends.tolist(), styles=_policies(self.styles))

    def action_probabilities_batch(self, views: ViewBatch) -> Array:
        structs, probabilities = structs_of(views), np.zeros(views.masks().shape)
        playing = self._ends.searchsorted(structs["public"]["hands"] % self._ends[-1], "right")
        for place in np.unique(playing).tolist():
            own = ViewBatch(views.rules, structs[playing == place], logs_of(views)[playing == place])
            probabilities[playing == place] = self.styles[place].action_probabilities_batch(own)
        return probabilities


@rule
def choose_by_rivals(view: SeatView, parameters: Array, chance: float, mind: Mind) -> int:
    public, notes = view.public, mind.notes
    new_hands = public.hands - notes[_HANDS_SEEN]  # some may have passed without a move of its own
    if new_hands and has_past(public, mind.log):
        knocks = 0
        for seat in range(public.rules.num_players):
            knocks += tally_of(public, mind.log, seat).knocks * (seat != view.seat)
        share = (knocks - notes[_KNOCKS_SEEN]) / new_hands * public.rules.num_players
        share /= 2 * (public.rules.num_players - 1)  # so that equal players come to a half at any table
        notes[_SHARE] += parameters[_RATE] * (share - 0.5 - notes[_SHARE])
        notes[_HANDS_SEEN], notes[_KNOCKS_SEEN] = public.hands, knocks
    style = 0
    while style < len(mind.styles) - 1 and notes[_SHARE] + 0.5 >= parameters[_BOUNDS + style]:
        style += 1
    return ask_style(mind.styles[style], view, chance)


class CounterAgent(_Styled, RememberingAgent):
    """Picks a style by how often its rivals have knocked of late.

    It keeps a moving average of the share of hands in which a rival knocked. That starts at a half, and is
    scaled so that equal players come to about a half at any table.

    Args:
        styles: Scripted agents or saved suit networks, or their names, from the one for the lowest share.
        bounds: The rising shares at which the second style and each later one take over.
        rate: How far each hand moves the average, from 0 to 1.

    Raises:
        ValueError: If a style cannot run in the compiled loop, or a number is out of range.
    """

    name = "counter"
    promises = Promise.THREAD_SAFE
    notes = _NOTES

    def __init__(
        self,
        styles: Iterable[Any] = ("expert", "cautious"),
        bounds: float | Sequence[float] = 0.65,
        rate: float = 0.15,
    ) -> None:
        self.styles, self.rate = _styles(styles), real_number("rate", rate, 0, 1)
        listed = bounds if isinstance(bounds, list | tuple) else [bounds]
        self.bounds = [real_number("each of bounds", bound, 0, 1) for bound in listed]
        if len(self.bounds) != len(self.styles) - 1 or self.bounds != sorted(set(self.bounds)):
            raise ValueError(
                f"{len(self.styles)} styles need {len(self.styles) - 1} rising bounds, not {bounds!r}"
            )

    def compiled_policy(self) -> RememberingPolicy:
        return make_remembering_policy(
            choose_by_rivals, [self.rate, *self.bounds], self.notes, _policies(self.styles)
        )
