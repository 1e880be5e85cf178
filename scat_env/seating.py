"""Who sits where, and how each kind of agent is asked for its moves."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .cards import NUM_ACTIONS, illegal_move_text, parse_action
from .engine.policies import POLICY
from .engine.state import CALLER, Array
from .rules import Rules
from .view import View, ViewBatch


class AgentError(ValueError):
    """A seated agent raised an error or chose an illegal move.

    Where that happened in a game, `agent` is its name, `seed` deals that game again, and `move` counts
    the game's actions from 1.
    """

    agent: str | None = None
    seed: int | None = None
    move: int | None = None


class SeatFault(Exception):
    """What an agent did wrong at one table. The tables know the game, and make an AgentError of it."""

    def __init__(self, agent: Any, row: int, what: str) -> None:
        super().__init__(what)
        self.agent, self.row, self.what = agent_name(agent), int(row), what


AGENT_FAULTS = (Exception, SystemExit)  # a call of exit() must not pass for a finished run


def agent_name(agent: Any) -> str:
    name = getattr(agent, "name", None)
    return name if isinstance(name, str) else type(agent).__name__


def resolve_agent(agent: Any) -> Any:
    """An agent as given, or the one that a name, a path or an SB3 model stands for."""
    if not isinstance(agent, type) and callable(getattr(agent, "act", None)):
        return agent
    from scat_agents import load  # on first use, as the agents build on this package

    return load(agent)


def check_can_play(agent: Any, rules: Rules) -> None:
    """Let an agent refuse rules that it cannot play under, before any game starts."""
    if not hasattr(agent, "check_rules"):
        return
    try:
        agent.check_rules(rules)
    except ValueError:
        raise
    except AGENT_FAULTS as error:
        raise AgentError(f"agent {agent_name(agent)!r} raised {error!r} in check_rules") from error


@dataclass(frozen=True)
class Seating:
    """`plan[table, seat]` is an index into `agents`, or CALLER. One row serves for all tables."""

    agents: Sequence[Any]
    plan: Array

    @classmethod
    def all_callers(cls, rules: Rules) -> "Seating":
        return cls([], np.full((1, rules.num_players), CALLER))

    @classmethod
    def around_learner(cls, rules: Rules, opponents: Any) -> "Seating":
        """The caller at seat 0, with one opponent in all the other seats or a list of one for each."""
        if isinstance(opponents, Seating):
            return opponents
        others = rules.num_players - 1
        if not isinstance(opponents, list | tuple):
            opponents = [opponents] * others
        if len(opponents) != others:
            raise ValueError(
                f"opponents lists {len(opponents)} agents, but num_players={rules.num_players} "
                f"needs {others}: one for each seat but the learner's"
            )
        # Seats that share an agent are decided in one batch.
        keys = [opponent if isinstance(opponent, str) else id(opponent) for opponent in opponents]
        distinct = dict(zip(keys, opponents, strict=True))
        plan = [CALLER, *map(list(distinct).index, keys)]
        return cls([resolve_agent(opponent) for opponent in distinct.values()], np.array([plan]))


def _offers(agent: Any, faster: str, *slower: str) -> bool:
    """Whether the agent has the faster method, and no subclass has since overridden a slower one."""
    for owner in (agent, *type(agent).__mro__):
        defined = getattr(owner, "__dict__", {})
        if faster in defined:
            return True
        if any(name in defined for name in slower):
            return False
    return False


def refused_move_text(action: int, view: View) -> str:
    if not 0 <= action < NUM_ACTIONS:
        return f"chose {action}, which is no action"
    return f"chose an {illegal_move_text(action, view.legal_actions)}"


def compiled_policies(agents: Sequence[Any]) -> Array:
    policies = np.zeros(len(agents), POLICY)
    for index, agent in enumerate(agents):
        if _offers(agent, "_policy", "act_batch", "act"):
            policies[index] = agent._policy()[0]
    return policies


class PythonSeats:
    """The seats of one agent that is not compiled.

    An agent with `act_batch` keeps no state and serves every table. Any other may, so each table
    and seat gets a copy of its own.
    """

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self.batched = _offers(agent, "act_batch", "act")
        self.recurrent = _offers(agent, "_act_together", "act")  # many states, one pass
        self.one_by_one = not (self.batched or self.recurrent)
        self.needs_reset = not self.batched and hasattr(agent, "reset")
        self._copies: dict[tuple[int, int], Any] = {}

    def _copy_for(self, row: int, seat: int) -> Any:
        if (row, seat) not in self._copies:
            try:
                self._copies[row, seat] = copy.deepcopy(self.agent)
            except Exception as error:
                raise AgentError(
                    f"agent {agent_name(self.agent)!r} cannot be copied for each seat ({error}); "
                    "give it a __deepcopy__ method"
                ) from error
        return self._copies[row, seat]

    def reset(self, row: int, seat: int, episode_key: int) -> None:
        agent = self._copy_for(row, seat)
        # Hashed, as a generator shows its seed, and every card follows from the key.
        seed = hashlib.blake2b(f"{episode_key} {seat}".encode(), digest_size=16).digest()
        try:
            agent.reset(np.random.default_rng(int.from_bytes(seed)))
        except AGENT_FAULTS as error:
            raise SeatFault(self.agent, row, f"raised {error!r} in reset") from error

    def choose(self, rows: Array, views: ViewBatch) -> Array:
        if self.batched:
            return self._choose_together(rows, views)
        if self.recurrent:
            seats = zip(rows.tolist(), views._records["seat"].tolist(), strict=True)
            copies = [self._copy_for(*seat) for seat in seats]
            try:
                return self.agent._act_together(copies, views)
            except AGENT_FAULTS as error:
                raise SeatFault(
                    self.agent, rows[0], f"raised {error!r} at a batch with {views[0]}"
                ) from error
        actions = np.empty(len(rows), np.int64)
        for place, view in enumerate(views):
            row = int(rows[place])
            agent = self._copy_for(row, view.seat)
            try:
                action = agent.act(view)
            except AGENT_FAULTS as error:
                raise SeatFault(self.agent, row, f"raised {error!r} at {view}") from error
            try:
                actions[place] = parse_action(action)
            except ValueError as error:
                raise SeatFault(self.agent, row, f"gave no action at {view}: {error}") from None
        return actions

    def _choose_together(self, rows: Array, views: ViewBatch) -> Array:
        try:
            actions = np.asarray(self.agent.act_batch(views))
        except AGENT_FAULTS as error:
            self._ask_one_by_one(rows, views)
            what = f"raised {error!r} at a batch of {len(views)} views that begins with {views[0]}"
            raise SeatFault(self.agent, rows[0], what) from error
        if actions.shape != (len(views),) or actions.dtype.kind not in "iu":
            what = f"gave {actions.dtype}{actions.shape} in place of {len(views)} whole numbers"
            raise SeatFault(self.agent, rows[0], what)
        return actions.astype(np.int64)

    def _ask_one_by_one(self, rows: Array, views: ViewBatch) -> None:
        """Find the table that made a batch fail."""
        for row, view in zip(rows, views, strict=True):
            try:
                self.agent.act_batch(ViewBatch.of([view]))
            except AGENT_FAULTS as error:
                raise SeatFault(self.agent, row, f"raised {error!r} at {view}") from error
