"""One episode in the terminal, and those who choose its moves. Each is given only its own view."""

import functools
from collections.abc import Sequence

import numpy as np

from scat_env import DRAW_STOCK, PASS, TAKE_DISCARD, AgentError, Game, Population, Rules, View, ViewBatch
from scat_env.cards import NUM_CARDS
from scat_env.runtime.policy_queries import seats_for
from scat_env.runtime.seating import SeatFault, agent_name, check_can_play, refused_move_text
from scat_env.runtime.view import Move

from ...evaluation.review.judge import HINT_BUDGET, Judge, model_of, reason_lines
from ...registry import load
from .replies import HELP, HINT, QUIT, understand
from .screen import Screen

PERSONS_SEAT = 0
_ONLY_TABLE = np.zeros(1, np.int64)


class Quit(Exception):
    """The person has left the game."""


class Bot:
    """An agent in one seat, asked as the arena would ask it."""

    def __init__(self, agent: object, rules: Rules, seat: int, seed: int) -> None:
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


def play_match(game: Game, players: Sequence[Person | Bot], screen: Screen, actions: list[int]) -> None:
    """Play to the end, with `actions` kept up to date for a caller who is left with half a game."""
    view = game.view(PERSONS_SEAT)
    screen.deal(view)
    while game.to_move is not None:
        seat, before = game.to_move, view
        action = players[seat].choose(game.view(seat))
        game.step(action)
        actions.append(action)
        view = game.view(PERSONS_SEAT)
        watching = before.in_game[PERSONS_SEAT]  # once out, the person is told only how the hands end
        if watching and before.phase != "show":
            screen.move(Move(seat, action, _card_seen(action, before, view)))
        if view.hands > before.hands:
            screen.showdown(view)
            if view.phase != "over" and view.in_game[PERSONS_SEAT]:
                screen.deal(view)


def _card_seen(action: int, before: View, after: View) -> int | None:
    if action == DRAW_STOCK:
        return next((card for card in after.hand if card not in before.hand), None)
    return action if action < NUM_CARDS else before.top if action == TAKE_DISCARD else None
