"""Those who choose the moves at a terminal game. Each is given its own seat's view and no more."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from scat_env import PASS, AgentError, Population, Rules, View, ViewBatch
from scat_env.runtime.policy_queries import seats_for
from scat_env.runtime.seating import SeatFault, agent_name, check_can_play, refused_move_text

from ...evaluation.review.judge import HINT_BUDGET, Judge, model_of, reason_lines
from ...registry import load
from .replies import HELP, HINT, QUIT, understand
from .screen import Screen

_ONLY_TABLE = np.zeros(1, np.int64)


class Quit(Exception):
    """The person has left the game."""


class Bot:
    """An agent in one seat, asked as the arena would ask it."""

    def __init__(self, agent: Any, rules: Rules, seat: int, seed: int) -> None:
        check_can_play(agent, rules)
        self.name, self._seats = agent_name(agent), seats_for(agent)
        try:
            if self._seats.needs_reset:
                self._seats.reset(0, seat, seed)
        except SeatFault as fault:
            raise self._error(fault.what) from fault.__cause__

    def choose(self, view: View) -> int:
        try:
            action = int(self._seats.choose(_ONLY_TABLE, ViewBatch.of([view]))[0])
        except SeatFault as fault:
            raise self._error(fault.what) from fault.__cause__
        if action not in view.legal_actions:
            raise self._error(refused_move_text(action, view))
        return action

    def _error(self, what: str) -> AgentError:
        return AgentError(f"agent {self.name!r} {what}")


class Coach:
    """An agent that looks over the person's shoulder. It is loaded when first needed, as that can be slow."""

    def __init__(self, spec: str, rules: Rules, seat: int, seed: int, rivals: Sequence[str]) -> None:
        self._spec, self._place, self._rivals = spec, (rules, seat, seed), rivals

    @functools.cached_property
    def judge(self) -> Judge:
        rules, _, seed = self._place
        return Judge(rules, model_of(self._rivals, rules), HINT_BUDGET, seed)

    @functools.cached_property
    def bot(self) -> Bot:
        agent = load(self._spec)
        if isinstance(agent, Population):
            raise ValueError(f"the coach must be one agent, and {self._spec} is a population")
        return Bot(agent, *self._place)


class Person:
    def __init__(self, screen: Screen, coach: Coach, always_hint: bool) -> None:
        self._screen, self._coach, self._always_hint = screen, coach, always_hint

    def choose(self, view: View) -> int:
        self._screen.position(view)
        if view.phase == "show":  # a dealt 31 leaves no choice
            return PASS
        if self._always_hint:
            self._hint(view)
        while True:
            reply = self._reply(view)
            if isinstance(reply, int):
                return reply
            if reply == QUIT:
                raise Quit
            if reply == HINT:
                self._hint(view)
            elif reply == HELP:
                self._screen.help()

    def _reply(self, view: View) -> int | str | None:
        try:
            typed = self._screen.ask(view)
        except EOFError:
            self._screen.say()
            return QUIT
        try:
            return understand(typed, view) if typed.strip() else None
        except ValueError as mistake:
            self._screen.say(str(mistake), style="red")
            return None

    def _hint(self, view: View) -> None:
        try:
            self._screen.hint(self._coach.bot.name, self._coach.bot.choose(view))
            for line in reason_lines(self._coach.judge, view):
                self._screen.say(line, style="cyan")
        except ValueError as error:  # the match is worth more than the hint
            self._screen.say(f"No hint: {error}", style="red")
