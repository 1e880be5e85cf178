"""Who sits where, and the errors of seated agents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..cards import NUM_ACTIONS, illegal_move_text
from ..contracts import ChecksRules, abilities, is_agent
from ..engine.policies import POLICY, CompiledPolicy
from ..engine.state import CALLER
from ..rules import Rules
from .view import View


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
    """An agent as given, or what `scat_agents.load` makes of anything else, which may be a Population."""
    if not isinstance(agent, type) and is_agent(agent):
        return agent
    from scat_agents import load  # on first use, as the agents build on this package

    return load(agent)


def check_can_play(agent: Any, rules: Rules) -> None:
    """Let an agent refuse rules that it cannot play under, before any game starts."""
    if not isinstance(agent, ChecksRules):
        return
    try:
        agent.check_rules(rules)
    except ValueError:
        raise
    except AGENT_FAULTS as error:
        raise AgentError(f"agent {agent_name(agent)!r} raised {error!r} in check_rules") from error


@dataclass(frozen=True)
class Seating:
    """`plan[table, seat]` is an index into `agents`, or CALLER. One row serves for all tables.

    A Population among the agents has a member drawn for each of its seats in each episode.
    """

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


def refused_move_text(action: int, view: View) -> str:
    if not 0 <= action < NUM_ACTIONS:
        return f"chose {action}, which is no action"
    return f"chose an {illegal_move_text(action, view.legal_actions)}"


def compiled_policy_of(agent: Any) -> CompiledPolicy | None:
    return agent.compiled_policy() if abilities(agent).compiled else None


def policy_structs(policies: Sequence[CompiledPolicy | None]) -> Array:
    """A POLICY struct for each. None stands for an agent that lives in Python."""
    structs = np.zeros(len(policies), POLICY)
    for index, policy in enumerate(policies):
        if policy:
            structs[index] = policy.struct[0]
    return structs
